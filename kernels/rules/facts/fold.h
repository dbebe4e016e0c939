// The merge of a function that is a fact table: a few primitives of the old value and the new one.
#pragma once

#include <optional>

#include "kernels/rules/rule.h"
#include "kernels/rules/run/arithmetic.h"

namespace knaster::rules {

// Tells that a new value would leave a function's row as it is.
struct Absorption {
  enum class Kind : uint8_t { kNever, kAlways, kIfEqual, kByPrimitive };

  KNASTER_HD bool AreEqual(uint64_t a, uint64_t b) const { return a == b || (is_float && (a | b) << 1 == 0); }

  KNASTER_HD bool Holds(uint64_t old_value, uint64_t value) const {
    if (kind != Kind::kByPrimitive)
      return kind == Kind::kAlways || (kind == Kind::kIfEqual && AreEqual(old_value, value));
    if (primitive == Primitive::kMin) return static_cast<int64_t>(old_value) <= static_cast<int64_t>(value);
    if (primitive == Primitive::kMax) return static_cast<int64_t>(old_value) >= static_cast<int64_t>(value);
    return AreEqual(Compute(primitive, old_value, value).bits, old_value);
  }

  Kind kind = Kind::kAlways;
  Primitive primitive = Primitive::kEqual;
  bool is_float = false;
};

struct Fold {
  static constexpr uint32_t kMostSteps = 6;

  // Step i computes value i + 2, from values before it. The first two are the old and the new one.
  struct Step {
    bool is_literal = false;
    Primitive primitive = Primitive::kEqual;
    uint8_t left = 0;
    uint8_t right = 0;
    uint32_t fault_point = 0;
    uint64_t bits = 0;
  };

  // False if it fails, at `fault_point`. That is kNone for a conflict.
  KNASTER_HD bool Merge(uint64_t& so_far, uint64_t value, uint32_t& fault_point) const {
    fault_point = kNone;
    if (!has_merge) return absorption.AreEqual(so_far, value);
    uint64_t values[kMostSteps + 2] = {so_far, value};
    for (uint32_t i = 0; i < count; ++i) {
      const Step& step = steps[i];
      const Computed computed =
          step.is_literal ? Computed{step.bits} : Compute(step.primitive, values[step.left], values[step.right]);
      fault_point = step.fault_point;
      if (!computed.defined) return false;
      values[i + 2] = computed.bits;
    }
    so_far = values[result];
    return true;
  }

  Step steps[kMostSteps];
  uint8_t count = 0;
  uint8_t result = 0;
  bool has_merge = false;
  // To merge a value twice is to merge it once. The result is then as narrow as the two were.
  bool is_idempotent = false;
  // Its values may be merged in any order.
  bool is_commutative = false;
  // Of values in order, only the first and the last matter.
  bool takes_ends = false;
  Absorption absorption;
};

// Empty for a function that must stay in rows: its value is a class, or its merge is long, calls a table or needs the
// host.
std::optional<Fold> FoldOf(const Function& function);

}  // namespace knaster::rules
