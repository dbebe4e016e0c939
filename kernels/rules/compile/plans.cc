#include "kernels/rules/compile/plans.h"

#include "base/status_macros.h"

namespace knaster::rules {
namespace {

// A rule is planned again when one of its tables has grown by such a factor.
constexpr uint64_t kGrowthToReplan = 2;
constexpr uint64_t kGrowthToReplanSmall = 8;
// What one more program costs for each of its calls, in rows examined.
constexpr uint64_t kOverheadPerCall = 4;

}  // namespace

Plans::Plans(std::shared_ptr<const Rule> rule, std::vector<uint64_t> strings, Index& index)
    : rule_(std::move(rule)), strings_(std::move(strings)) {
  for (uint32_t i = 0; i < rule_->query.size(); ++i) {
    const Step& step = rule_->query[i];
    if (step.kind == Step::Kind::kRow) calls_.push_back({i, index.TableOf(TableKey(step))});
    if (step.kind == Step::Kind::kGlobal) globals_.push_back(step.target);
  }
  planned_rows_.resize(calls_.size());
  programs_.resize(calls_.size() + 1);
}

absl::StatusOr<Plans::Choice> Plans::Choose(Epoch last_run, Index& index,
                                            const absl::flat_hash_map<uint32_t, FunctionFacts>& functions) {
  Choice choice{.since = rule_->naive ? 0 : last_run};
  for (const uint32_t global : globals_) {
    if (index.RootStamp(global) > choice.since) choice.since = 0;
  }
  std::vector<uint32_t> seeds;
  uint64_t seeded_work = 0;
  uint64_t most_rows = 0;
  bool outgrown = false;
  for (uint32_t i = 0; i < calls_.size(); ++i) {
    const uint64_t rows = index.Rows(calls_[i].table);
    if (rows == 0) return choice;
    most_rows = Max(most_rows, rows);
    outgrown |= rows >= planned_rows_[i] * (rows < kLeastSampledRows ? kGrowthToReplanSmall : kGrowthToReplan);
    if (const uint64_t changed = index.RowsChanged(calls_[i].table, choice.since); changed > 0) {
      seeds.push_back(i);
      seeded_work += changed + calls_.size() * kOverheadPerCall;
    }
  }
  if (choice.since > 0 && seeds.empty()) return choice;
  if (outgrown) {
    for (uint32_t i = 0; i < calls_.size(); ++i) planned_rows_[i] = index.Rows(calls_[i].table);
    std::ranges::fill(programs_, nullptr);
  }
  if (choice.since == 0 || (seeds.size() > 1 && seeded_work >= most_rows)) {
    choice.filters = choice.since > 0;
    seeds.assign(1, calls_.size());
  }

  const Scope scope{functions, strings_};
  const auto get_index = [&]() -> Index& { return index; };
  for (const uint32_t seed : seeds) {
    if (programs_[seed] == nullptr) {
      Emitter emitter(*rule_, scope);
      KNASTER_RETURN_IF_ERROR(EmitQuery(
          *rule_, scope, get_index, seed < calls_.size() ? std::optional(calls_[seed].step) : std::nullopt, emitter));
      programs_[seed] = std::make_unique<Program>(emitter.FinishWithActions());
    }
    choice.programs.push_back(programs_[seed].get());
  }
  return choice;
}

}  // namespace knaster::rules
