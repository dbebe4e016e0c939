#include "kernels/rules/compile/plans.h"

#include "base/status_macros.h"
#include "kernels/egraph/index/table_logs.h"
#include "kernels/rules/compile/planner.h"

namespace knaster::rules {
namespace {

// What one more program costs for each of its calls, in rows examined.
constexpr uint64_t kOverheadPerCall = 4;

}  // namespace

Plans::Plans(const Rule& rule) {
  for (uint32_t i = 0; i < rule.query.size(); ++i) {
    const Step& step = rule.query[i];
    if (step.kind == Step::Kind::kGlobal) globals_.push_back(step.target);
    if (step.kind != Step::Kind::kRow) continue;
    steps_.push_back(i);
    ops_.push_back(step.target);
  }
  logs_.resize(steps_.size());
  estimates_.resize(steps_.size());
  programs_.resize(steps_.size() + 1);
}

bool Plans::FindLogs(const egraph::EGraph& egraph) {
  const std::vector<egraph::TableLog>& tables = egraph.indexes->tables;
  for (size_t i = 0; i < ops_.size(); ++i) {
    if (logs_[i] < tables.size() && tables[logs_[i]].op == ops_[i] && tables[logs_[i]].built()) continue;
    const egraph::TableLog* table = FindTable(egraph, ops_[i]);
    if (table == nullptr) return false;
    logs_[i] = table - tables.data();
  }
  return true;
}

void Plans::Revise(AnyDevice& device, const egraph::EGraph& egraph, Database& database, const Rule& rule) {
  bool is_outdated = false;
  if (!database.strings->Are(strings_, rule.strings)) {
    strings_ = InternStrings(device, *database.strings, rule);
    is_outdated = true;
  }
  // One call leaves nothing to choose.
  for (size_t i = 0; i < steps_.size() && steps_.size() > 1; ++i) {
    const std::shared_ptr<const Estimate>& estimate = UpdateEstimate(device, egraph, database, rule.query[steps_[i]]);
    if (estimate == estimates_[i]) continue;
    estimates_[i] = estimate;
    is_outdated = true;
  }
  if (is_outdated) std::ranges::fill(programs_, nullptr);
}

absl::StatusOr<Plans::Choice> Plans::Choose(AnyDevice& device, const egraph::EGraph& egraph, Database& database,
                                            const Rule& rule, Epoch since) {
  Choice choice{.since = since};
  absl::InlinedVector<uint32_t, 8> seeds;
  uint64_t most_rows = 0;
  for (uint32_t i = 0; i < ops_.size(); ++i) {
    const egraph::TableLog& table = egraph.indexes->tables[logs_[i]];
    if (table.live_rows() == 0) return choice;
    most_rows = Max(most_rows, table.live_rows());
    if (since != egraph::kNever && PlaceAfter(table, since) < table.size()) seeds.push_back(i);
  }
  // Logs differ in their outdated entries, so only exact counts may decide.
  uint64_t seeded_work = 0;
  const auto is_unchanged = [&](uint32_t call) {
    const egraph::TableLog& table = egraph.indexes->tables[logs_[call]];
    const uint64_t changed = On(device, [&](auto& own) { return CountChangedRows(own, egraph, table, since); });
    if (changed > 0) seeded_work += changed + ops_.size() * kOverheadPerCall;
    choice.new_rows = Max(choice.new_rows, changed);
    return changed == 0;
  };
  seeds.erase(std::ranges::remove_if(seeds, is_unchanged).begin(), seeds.end());
  if (since != egraph::kNever && seeds.empty()) return choice;
  if (since == egraph::kNever) choice.new_rows = most_rows;
  if (since == egraph::kNever || (seeds.size() > 1 && seeded_work >= most_rows)) {
    choice.filters = since != egraph::kNever;
    seeds.assign(1, ops_.size());
  }
  Revise(device, egraph, database, rule);
  KNASTER_RETURN_IF_ERROR(device.status());
  const Context context{database, strings_};
  const auto estimate_of = [&](const Step& step) -> const Estimate& { return *database.estimates->at(step.target); };
  for (const uint32_t seed : seeds) {
    if (programs_[seed] == nullptr) {
      Emitter emitter(rule, context);
      KNASTER_RETURN_IF_ERROR(EmitQuery(rule, database, estimate_of,
                                        seed < steps_.size() ? std::optional(steps_[seed]) : std::nullopt, emitter));
      programs_[seed] = std::make_unique<Program>(emitter.FinishWithActions());
    }
    choice.programs.push_back(programs_[seed].get());
  }
  return choice;
}

}  // namespace knaster::rules
