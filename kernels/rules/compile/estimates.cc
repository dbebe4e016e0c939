#include "kernels/rules/compile/estimates.h"

#include <cmath>

#include "kernels/egraph/facts/lookup.h"
#include "kernels/egraph/index/table_logs.h"

namespace knaster::rules {
namespace {

// Smaller tables are not worth a sample.
constexpr uint64_t kLeastSampledRows = 512;
constexpr uint32_t kMostSampledChildren = 8;

bool IsCurrent(const Estimate& estimate, uint64_t rows) {
  const uint64_t growth = rows < kLeastSampledRows ? 8 : 2;
  return rows < estimate.rows * growth && rows * 2 * growth > estimate.rows;
}

// Such a sample has about 32 equal pairs for each further row that shares a value.
uint32_t StrideFor(uint64_t rows) { return static_cast<uint32_t>(std::sqrt(rows) / 8) + 1; }

template <typename Value>
uint32_t FanOutOf(const std::vector<Value>& sample, uint32_t stride) {
  absl::flat_hash_map<Value, uint32_t> seen(sample.size());
  uint64_t pairs = 0;
  for (const Value value : sample) pairs += seen[value]++;
  return Min<uint64_t>(Estimate::kOneRow + 2 * pairs * Estimate::kOneRow * stride / (sample.size() + 1), kNone);
}

std::vector<uint32_t> FanOutsOf(AnyDevice& device, const egraph::EGraph& egraph, const egraph::TableLog& table,
                                uint32_t children) {
  if (table.live_rows() < kLeastSampledRows) return {};
  const uint32_t stride = StrideFor(table.live_rows());
  const auto fan_out_of = [&](uint32_t column) {
    return FanOutOf(On(device, [&](auto& own) { return SampleColumn(own, egraph, table, column, stride); }), stride);
  };
  std::vector<uint32_t> fan_outs = {fan_out_of(kNone)};
  for (uint32_t child = 0; child < children; ++child) fan_outs.push_back(fan_out_of(child));
  return fan_outs;
}

uint32_t SampledChildrenOf(const Step& call) { return Min<size_t>(call.arguments.size(), kMostSampledChildren); }

}  // namespace

Estimate SampleFacts(AnyDevice& device, const egraph::FactTable& table) {
  Estimate estimate{table.live()};
  if (table.live() < kLeastSampledRows) return estimate;
  const uint32_t stride = StrideFor(table.live());
  const uint32_t columns = table.schema.columns();
  const std::vector<uint64_t> sample = On(device, [&](auto& own) { return SampleTuples(own, table, stride); });
  const auto fan_out_of = [&](uint32_t column) {
    std::vector<uint64_t> values;
    for (size_t i = 0; i < sample.size(); i += columns + 1) {
      if (sample[i] != 0) values.push_back(sample[i + 1 + column]);
    }
    return FanOutOf(values, stride);
  };
  const uint32_t keys = table.schema.keys;
  estimate.fan_outs = {keys < columns ? fan_out_of(keys) : Estimate::kOneRow};
  for (uint32_t key = 0; key < Min(keys, kMostSampledChildren); ++key) estimate.fan_outs.push_back(fan_out_of(key));
  return estimate;
}

const std::shared_ptr<const Estimate>& UpdateEstimate(AnyDevice& device, const egraph::EGraph& egraph,
                                                      Database& database, const Step& call) {
  const egraph::FactTable* facts = egraph.facts.Find(call.target);
  const egraph::TableLog* log = facts == nullptr ? FindTable(egraph, call.target) : nullptr;
  const uint64_t rows = facts != nullptr ? facts->live() : log->live_rows();
  const auto known = database.estimates->find(call.target);
  if (known != database.estimates->end() && IsCurrent(*known->second, rows)) return known->second;
  return database.SetEstimate(
      call.target, facts != nullptr ? SampleFacts(device, *facts)
                                    : Estimate{rows, FanOutsOf(device, egraph, *log, SampledChildrenOf(call))});
}

Estimate PeekEstimate(AnyDevice& device, const egraph::EGraph& egraph, const Database& database, const Step& call) {
  const egraph::FactTable* facts = egraph.facts.Find(call.target);
  const uint64_t rows = facts != nullptr ? facts->live() : FindTable(egraph, call.target)->live_rows();
  const auto known = database.estimates->find(call.target);
  if (known != database.estimates->end() && IsCurrent(*known->second, rows)) return *known->second;
  if (facts != nullptr) return SampleFacts(device, *facts);
  egraph::TableLog& table = *FindTable(egraph, call.target);
  if (table.fan_outs.size() != SampledChildrenOf(call) + 1) {
    table.fan_outs = FanOutsOf(device, egraph, table, SampledChildrenOf(call));
  }
  if (!device.ok()) table.fan_outs.clear();
  return {table.live_rows(), table.fan_outs};
}

}  // namespace knaster::rules
