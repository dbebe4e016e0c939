#include "kernels/rules/facts/fold.h"

#include <algorithm>

namespace knaster::rules {
namespace {

// For a merge that is one primitive of both values.
void Classify(Primitive primitive, Fold& fold) {
  using enum Primitive;
  constexpr Primitive kSelections[] = {kMin, kMax, kFloatMin, kFloatMax, kOrderingMin, kOrderingMax};
  fold.takes_ends = std::ranges::count(kSelections, primitive) > 0;
  fold.is_idempotent = fold.is_commutative = fold.takes_ends || primitive == kAnd || primitive == kOr;
  if (!fold.is_idempotent) return;
  fold.absorption.kind = Absorption::Kind::kByPrimitive;
  fold.absorption.primitive = primitive;
}

}  // namespace

std::optional<Fold> FoldOf(const Function& function) {
  const Rule& merge = function.merge;
  if (function.value == Type::kClass || merge.actions.size() > Fold::kMostSteps) return std::nullopt;
  Fold fold{.has_merge = function.has_merge,
            .absorption = {.kind = Absorption::Kind::kNever, .is_float = function.value == Type::kF64}};
  if (!function.has_merge) {
    fold.is_idempotent = fold.is_commutative = fold.takes_ends = true;
    fold.absorption.kind = Absorption::Kind::kIfEqual;
    return fold;
  }
  std::vector<uint8_t> places(merge.variables.size());
  places[1] = 1;
  for (const Step& step : merge.actions) {
    Fold::Step& own = fold.steps[fold.count];
    if (step.kind == Step::Kind::kLiteral && merge.variables[step.result] != Type::kString) {
      own = {.is_literal = true, .bits = step.bits};
    } else if (step.kind == Step::Kind::kPrimitive && !NeedsHost(merge, step) && !ComparesFloats(merge, step)) {
      own = {false, static_cast<Primitive>(step.target), places[step.arguments.front()], places[step.arguments.back()],
             step.fault_point};
    } else {
      return std::nullopt;
    }
    places[step.result] = 2 + fold.count++;
  }
  fold.result = places[merge.outputs[0]];
  if (fold.count == 0) {
    fold.is_idempotent = fold.takes_ends = true;
    if (fold.result == 0) fold.absorption.kind = Absorption::Kind::kAlways;
  } else if (fold.count == 1 && fold.result == 2 && fold.steps[0].left != fold.steps[0].right) {
    Classify(fold.steps[0].primitive, fold);
  }
  return fold;
}

}  // namespace knaster::rules
