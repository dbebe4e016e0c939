// Values in an e-graph. A literal is a row without children, alone in its class: its op says the type, and it has the
// bits in place of children.
#pragma once

#include <cstring>

#include "kernels/egraph/store/arrays.h"

namespace knaster::egraph {

struct Literal {
  Type type;
  // A string is its number in the image's table of them.
  uint64_t bits;
};

KNASTER_HD constexpr uint32_t OpOf(Type type) { return kNone - static_cast<uint32_t>(type); }

// For a row with the flag Row::kLiteral.
KNASTER_HD Literal LiteralOf(const Row& row) {
  return {static_cast<Type>(kNone - row.op), Pack(row.bits[1], row.bits[0])};
}

// All NaNs are one value.
KNASTER_HD uint64_t BitsOf(double value) {
  if (value != value) return 0x7FF8000000000000;
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// What identifies a row without children beside its op. The two zeros of an f64 are equal, so they share one row,
// which has the sign that came first.
KNASTER_HD uint64_t LeafKey(uint32_t op, uint64_t bits) {
  return bits == uint64_t{1} << 63 && op == OpOf(Type::kF64) ? 0 : bits;
}

KNASTER_HD double FloatOf(uint64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// In an e-graph of so many strings.
KNASTER_HD bool IsValue(Literal literal, uint64_t strings) {
  switch (literal.type) {
    case Type::kUnit:
      return literal.bits == 0;
    case Type::kBool:
      return literal.bits <= 1;
    case Type::kI64:
      return true;
    case Type::kF64:
      return BitsOf(FloatOf(literal.bits)) == literal.bits;
    case Type::kString:
      return literal.bits < strings;
    default:
      return false;
  }
}

}  // namespace knaster::egraph
