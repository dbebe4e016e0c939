#include "kernels/rules/database.h"

#include <algorithm>

#include "base/status_macros.h"
#include "kernels/rules/facts/fold.h"

namespace knaster::rules {
namespace {

bool AbsorbsRepeats(const Function& function) {
  if (!function.has_merge) return true;
  const Rule& merge = function.merge;
  if (merge.actions.empty()) return true;
  const Step& step = merge.actions[0];
  if (merge.actions.size() > 1 || step.kind != Step::Kind::kPrimitive) return false;
  using enum Primitive;
  constexpr Primitive kIdempotent[] = {kMin, kMax, kFloatMin, kFloatMax, kOrderingMin, kOrderingMax, kAnd, kOr};
  return std::ranges::count(kIdempotent, static_cast<Primitive>(step.target)) > 0;
}

// Under `new`, the value that a row has may come after another, and is then the one to keep.
bool IgnoresOwnValue(const Function& function) {
  const bool takes_last = function.has_merge && function.merge.actions.empty() && function.merge.outputs[0] == 1;
  return !takes_last && (function.skips_equal || AbsorbsRepeats(function));
}

}  // namespace

absl::StatusOr<Database> Database::Clone() const {
  Database copy(strings->budget());
  KNASTER_ASSIGN_OR_RETURN(copy.strings, strings->Clone());
  copy.estimates = estimates;
  copy.functions_ = functions_;
  copy.traits_ = traits_;
  return copy;
}

void Database::AddFunction(std::shared_ptr<const Function> function) {
  FunctionTraits traits{.number = static_cast<uint32_t>(functions_.size()),
                        .ignores_own_value = IgnoresOwnValue(*function),
                        .absorbs_repeats = AbsorbsRepeats(*function)};
  for (const Step& step : function->merge.actions) {
    const FunctionTraits* read = step.kind == Step::Kind::kRow ? TraitsOf(step.target) : nullptr;
    if (read != nullptr) traits.stratum = Max(traits.stratum, read->stratum + 1);
  }
  if (const std::optional<Fold> fold = FoldOf(*function)) traits.fold = std::make_shared<const Fold>(*fold);
  traits_[function->op] = std::move(traits);
  functions_.push_back(std::move(function));
}

const FunctionTraits* Database::TraitsOf(uint32_t op) const {
  const auto found = traits_.find(op);
  return found == traits_.end() ? nullptr : &found->second;
}

const std::shared_ptr<const Estimate>& Database::SetEstimate(uint32_t op, Estimate estimate) {
  if (estimates.use_count() > 1) estimates = std::make_shared<Estimates>(*estimates);
  // Orders the last reads of those who have let go before the write.
  std::atomic_thread_fence(std::memory_order_acquire);
  return (*estimates)[op] = std::make_shared<const Estimate>(std::move(estimate));
}

Database::Undone Database::Undo(const Mark& mark) {
  Undone undone{strings->Truncate(mark.strings),
                {functions_.begin() + static_cast<ptrdiff_t>(mark.functions), functions_.end()},
                std::exchange(estimates, mark.estimates)};
  for (const auto& function : undone.functions) traits_.erase(function->op);
  functions_.resize(mark.functions);
  return undone;
}

void Database::Redo(const Undone& undone) {
  for (const std::string& text : undone.strings) strings->Intern(text).IgnoreError();
  for (const auto& function : undone.functions) AddFunction(function);
  estimates = undone.estimates;
}

std::vector<uint64_t> InternStrings(AnyDevice& device, Strings& strings, const Rule& rule) {
  std::vector<uint64_t> numbers;
  numbers.reserve(rule.strings.size());
  for (const std::string& text : rule.strings) {
    const absl::StatusOr<uint64_t> number = strings.Intern(text);
    device.Fail(number.status());
    numbers.push_back(number.value_or(0));
  }
  return numbers;
}

}  // namespace knaster::rules
