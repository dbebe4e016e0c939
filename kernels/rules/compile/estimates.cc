#include "kernels/rules/compile/estimates.h"

#include <cmath>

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

uint32_t FanOutOf(AnyDevice& device, const egraph::EGraph& egraph, const egraph::TableLog& table, uint32_t column) {
  // Such a sample has about 32 equal pairs for each further row that shares a class.
  const auto stride = static_cast<uint32_t>(std::sqrt(table.live_rows()) / 8) + 1;
  const std::vector<egraph::ClassIndex> sample =
      On(device, [&](auto& own) { return SampleColumn(own, egraph, table, column, stride); });
  absl::flat_hash_map<egraph::ClassIndex, uint32_t> seen(sample.size());
  uint64_t pairs = 0;
  for (const egraph::ClassIndex value : sample) pairs += seen[value]++;
  return Min<uint64_t>(Estimate::kOneRow + 2 * pairs * Estimate::kOneRow * stride / (sample.size() + 1), kNone);
}

std::vector<uint32_t> FanOutsOf(AnyDevice& device, const egraph::EGraph& egraph, const egraph::TableLog& table,
                                uint32_t children) {
  if (table.live_rows() < kLeastSampledRows) return {};
  std::vector<uint32_t> fan_outs = {FanOutOf(device, egraph, table, kNone)};
  for (uint32_t child = 0; child < children; ++child) fan_outs.push_back(FanOutOf(device, egraph, table, child));
  return fan_outs;
}

uint32_t SampledChildrenOf(const Step& call) { return Min<size_t>(call.arguments.size(), kMostSampledChildren); }

}  // namespace

const std::shared_ptr<const Estimate>& UpdateEstimate(AnyDevice& device, const egraph::EGraph& egraph,
                                                      Database& database, const Step& call) {
  const egraph::TableLog& table = *FindTable(egraph, call.target);
  const auto known = database.estimates->find(call.target);
  if (known != database.estimates->end() && IsCurrent(*known->second, table.live_rows())) return known->second;
  return database.SetEstimate(call.target,
                              {table.live_rows(), FanOutsOf(device, egraph, table, SampledChildrenOf(call))});
}

Estimate PeekEstimate(AnyDevice& device, const egraph::EGraph& egraph, const Database& database, const Step& call) {
  egraph::TableLog& table = *FindTable(egraph, call.target);
  const auto known = database.estimates->find(call.target);
  if (known != database.estimates->end() && IsCurrent(*known->second, table.live_rows())) return *known->second;
  if (table.fan_outs.size() != SampledChildrenOf(call) + 1) {
    table.fan_outs = FanOutsOf(device, egraph, table, SampledChildrenOf(call));
  }
  if (!device.ok()) table.fan_outs.clear();
  return {table.live_rows(), table.fan_outs};
}

}  // namespace knaster::rules
