#include "kernels/rules/database.h"

#include <algorithm>

#include "base/status_macros.h"

namespace knaster::rules {
namespace {

bool IsIdempotent(const Function& function) {
  if (!function.has_merge || function.skips_equal) return true;
  const Rule& merge = function.merge;
  if (merge.actions.empty()) return true;
  const Step& step = merge.actions[0];
  if (merge.actions.size() > 1 || step.kind != Step::Kind::kPrimitive) return false;
  using enum Primitive;
  constexpr Primitive kIdempotent[] = {kMin, kMax, kFloatMin, kFloatMax, kOrderingMin, kOrderingMax, kAnd, kOr};
  return std::ranges::count(kIdempotent, static_cast<Primitive>(step.target)) > 0;
}

}  // namespace

absl::StatusOr<Database> Database::Clone() const {
  Database copy(strings->budget());
  KNASTER_ASSIGN_OR_RETURN(copy.strings, strings->Clone());
  copy.estimates = estimates;
  copy.functions_ = functions_;
  copy.facts_ = facts_;
  return copy;
}

void Database::AddFunction(std::shared_ptr<const Function> function) {
  FunctionFacts facts{.number = static_cast<uint32_t>(functions_.size()), .idempotent = IsIdempotent(*function)};
  for (const Step& step : function->merge.actions) {
    const FunctionFacts* read = step.kind == Step::Kind::kRow ? FactsOf(step.target) : nullptr;
    if (read != nullptr) facts.stratum = Max(facts.stratum, read->stratum + 1);
  }
  facts_[function->op] = facts;
  functions_.push_back(std::move(function));
}

const FunctionFacts* Database::FactsOf(uint32_t op) const {
  const auto found = facts_.find(op);
  return found == facts_.end() ? nullptr : &found->second;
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
  for (const auto& function : undone.functions) facts_.erase(function->op);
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
