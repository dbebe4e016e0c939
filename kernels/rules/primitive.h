// The operations on values that rules can call. A comparison gives a bool, and kGuard turns a bool into a condition.
#pragma once

#include <cstdint>

namespace knaster::rules {

enum class Primitive : uint8_t {
  // Of any type. The order is arbitrary, but the same on every device.
  kEqual,
  kOrderingMin,
  kOrderingMax,

  // Of bools. kGuard gives Unit, and fails on false.
  kGuard,
  kNot,

  // Of i64s, and of bools.
  kAnd,
  kOr,
  kXor,

  // Of i64s. They fail on overflow, on division by zero and on a shift outside 0 to 63, and kLog2 below 1.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kShiftLeft,
  kShiftRight,
  kComplement,
  kLog2,
  kAbs,
  kLess,
  kMin,
  kMax,
  kToFloat,

  // Of f64s, in whose order NaN is greatest. Division and remainder fail on zero.
  kFloatAdd,
  kFloatSubtract,
  kFloatMultiply,
  kFloatDivide,
  kFloatRemainder,
  kFloatPow,
  kFloatNegate,
  kFloatAbs,
  kFloatExp,
  kFloatLog,
  kFloatSqrt,
  kFloatLess,
  kFloatMin,
  kFloatMax,
  kFloatToInteger,

  // These read or make strings, and run on the host.
  kConcatenate,
  kReplace,
  kCountMatches,
  kIntegerToString,
  kFloatToString,
  // kOrderingMin and kOrderingMax of strings.
  kStringMin,
  kStringMax,
};

inline constexpr Primitive kFirstHostPrimitive = Primitive::kConcatenate;

}  // namespace knaster::rules
