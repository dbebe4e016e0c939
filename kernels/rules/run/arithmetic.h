// The primitives that run on the device.
#pragma once

#include "kernels/egraph/store/literals.h"
#include "kernels/rules/primitive.h"
#include "kernels/rules/run/transcendental.h"

namespace knaster::rules {

struct Computed {
  uint64_t bits = 0;
  bool defined = true;
};

KNASTER_HD uint64_t Magnitude(uint64_t bits) { return bits >> 63 ? 0 - bits : bits; }

KNASTER_HD bool FloatLess(double a, double b) { return a < b || (a == a && b != b); }

KNASTER_HD int64_t SaturatedInteger(double value) {
  if (value != value) return 0;
  if (value >= 0x1p63) return INT64_MAX;
  return value <= -0x1p63 ? INT64_MIN : static_cast<int64_t>(value);
}

KNASTER_HD Computed ComputeFloat(Primitive primitive, double a, double b) {
  using egraph::BitsOf;
  switch (primitive) {
    case Primitive::kFloatAdd:
      return {BitsOf(a + b)};
    case Primitive::kFloatSubtract:
      return {BitsOf(a - b)};
    case Primitive::kFloatMultiply:
      return {BitsOf(a * b)};
    case Primitive::kFloatDivide:
      return {b == 0 ? 0 : BitsOf(a / b), b != 0};
    case Primitive::kFloatRemainder:
      return {b == 0 ? 0 : BitsOf(fmod(a, b)), b != 0};
    case Primitive::kFloatPow:
      return {BitsOf(Pow(a, b))};
    case Primitive::kFloatNegate:
      return {BitsOf(-a)};
    case Primitive::kFloatAbs:
      return {BitsOf(fabs(a))};
    case Primitive::kFloatExp:
      return {BitsOf(Exp(a))};
    case Primitive::kFloatLog:
      return {BitsOf(Log(a)), FloatLess(0, a)};
    case Primitive::kFloatSqrt:
      return {BitsOf(sqrt(a)), !FloatLess(a, 0)};
    case Primitive::kFloatLess:
      return {FloatLess(a, b)};
    case Primitive::kFloatMin:
      return {BitsOf(FloatLess(b, a) ? b : a)};
    case Primitive::kFloatMax:
      return {BitsOf(FloatLess(a, b) ? b : a)};
    default:
      return {static_cast<uint64_t>(SaturatedInteger(a))};
  }
}

// For a caller that knows the primitive when it is compiled.
KNASTER_HD Computed ComputeInline(Primitive primitive, uint64_t a, uint64_t b) {
  const auto left = static_cast<int64_t>(a);
  const auto right = static_cast<int64_t>(b);
  switch (primitive) {
    case Primitive::kEqual:
      return {a == b};
    case Primitive::kGuard:
      return {0, a != 0};
    case Primitive::kNot:
      return {a == 0};
    case Primitive::kAnd:
      return {a & b};
    case Primitive::kOr:
      return {a | b};
    case Primitive::kXor:
      return {a ^ b};
    case Primitive::kAdd:
      return {a + b, ((a ^ (a + b)) & (b ^ (a + b))) >> 63 == 0};
    case Primitive::kSubtract:
      return {a - b, ((a ^ b) & (a ^ (a - b))) >> 63 == 0};
    case Primitive::kMultiply:
      return {a * b, a == 0 || Magnitude(b) <= (uint64_t{INT64_MAX} + ((a ^ b) >> 63)) / Magnitude(a)};
    case Primitive::kDivide:
    case Primitive::kRemainder:
      if (right == 0 || (left == INT64_MIN && right == -1)) return {0, false};
      return {static_cast<uint64_t>(primitive == Primitive::kDivide ? left / right : left % right)};
    case Primitive::kShiftLeft:
      return {a << b % 64, b < 64};
    case Primitive::kShiftRight:
      return {static_cast<uint64_t>(left >> b % 64), b < 64};
    case Primitive::kComplement:
      return {~a};
    case Primitive::kLog2: {
      uint64_t log = 0;
      while (a >>= 1) ++log;
      return {log, left > 0};
    }
    case Primitive::kAbs:
      return {Magnitude(a), left != INT64_MIN};
    case Primitive::kLess:
      return {left < right};
    case Primitive::kMin:
    case Primitive::kOrderingMin:
      return {left < right ? a : b};
    case Primitive::kMax:
    case Primitive::kOrderingMax:
      return {left < right ? b : a};
    case Primitive::kToFloat:
      return {egraph::BitsOf(static_cast<double>(left))};
    default:
      return ComputeFloat(primitive, egraph::FloatOf(a), egraph::FloatOf(b));
  }
}

KNASTER_OUT_OF_LINE Computed Compute(Primitive primitive, uint64_t a, uint64_t b) {
  return ComputeInline(primitive, a, b);
}

}  // namespace knaster::rules
