// The functions of scalar.h, over lanes. None can fail, so they may run on lanes that are off and hold garbage.
#include <bit>
#include <type_traits>

#include "kernels/program/cpu/vectorize.h"

namespace knaster::program::cpu {
namespace {

using scalar::f32;
using scalar::i32;
using scalar::u32;
using scalar::u64;

template <typename T>
using BitsFor = std::conditional_t<sizeof(T) == sizeof(u64), u64, u32>;

template <typename T>
KNASTER_SCALAR T FromBits(uint64_t bits) {
  return __builtin_bit_cast(T, static_cast<BitsFor<T>>(bits));
}

template <Op kOp, typename T>
KNASTER_SCALAR auto Apply(T a, [[maybe_unused]] T b) {
  // clang-format off
  if constexpr (kOp == Op::kPopCount) return scalar::PopCount(a);
  else if constexpr (kOp == Op::kToU32) return scalar::ToU32(a);
  else if constexpr (kOp == Op::kToI32) return scalar::ToI32(a);
  else if constexpr (kOp == Op::kToU64) return scalar::ToU64(a);
  else if constexpr (kOp == Op::kToF32) return scalar::ToF32(a);
  else if constexpr (kOp == Op::kAdd) return scalar::Add(a, b);
  else if constexpr (kOp == Op::kSubtract) return scalar::Subtract(a, b);
  else if constexpr (kOp == Op::kMultiply) return scalar::Multiply(a, b);
  else if constexpr (kOp == Op::kDivide) return scalar::Divide(a, b);
  else if constexpr (kOp == Op::kRemainder) return scalar::Remainder(a, b);
  else if constexpr (kOp == Op::kMin) return scalar::Min(a, b);
  else if constexpr (kOp == Op::kMax) return scalar::Max(a, b);
  else if constexpr (kOp == Op::kAnd) return scalar::And(a, b);
  else if constexpr (kOp == Op::kOr) return scalar::Or(a, b);
  else if constexpr (kOp == Op::kXor) return scalar::Xor(a, b);
  else if constexpr (kOp == Op::kShiftLeft) return scalar::ShiftLeft(a, b);
  else if constexpr (kOp == Op::kShiftRight) return scalar::ShiftRight(a, b);
  else if constexpr (kOp == Op::kEqual) return scalar::Equal(a, b);
  else if constexpr (kOp == Op::kNotEqual) return scalar::NotEqual(a, b);
  else if constexpr (kOp == Op::kLess) return scalar::Less(a, b);
  else return scalar::LessEqual(a, b);
  // clang-format on
}

template <Op kOp, typename T>
using Result = decltype(Apply<kOp>(T{}, T{}));

template <Op kOp, typename T>
KNASTER_WIDEST_VECTORS void LanesAndLanes(const Mask& mask, void* out, const void* a, const void* b) {
  KNASTER_EACH_LANE_OF_GROUPS(lane, mask) {
    static_cast<Result<kOp, T>*>(out)[lane] =
        Apply<kOp>(static_cast<const T*>(a)[lane], static_cast<const T*>(b)[lane]);
  }
}

template <Op kOp, typename T>
KNASTER_WIDEST_VECTORS void LanesAndOne(const Mask& mask, void* out, const void* a, uint64_t b) {
  KNASTER_EACH_LANE_OF_GROUPS(lane, mask) {
    static_cast<Result<kOp, T>*>(out)[lane] = Apply<kOp>(static_cast<const T*>(a)[lane], FromBits<T>(b));
  }
}

template <Op kOp, typename T>
uint64_t OneAndOne(uint64_t a, uint64_t b) {
  return std::bit_cast<BitsFor<Result<kOp, T>>>(Apply<kOp>(FromBits<T>(a), FromBits<T>(b)));
}

constexpr bool TakesOnlyIntegers(Op op) { return op == Op::kPopCount || (op >= Op::kAnd && op <= Op::kShiftRight); }

// Where the sign makes no difference to the bits, i32 shares the loops of u32.
constexpr bool IgnoresSign(Op op) {
  return op <= Op::kToI32 || (op >= Op::kAdd && op <= Op::kMultiply) || (op >= Op::kAnd && op <= Op::kShiftLeft) ||
         op == Op::kEqual || op == Op::kNotEqual;
}

template <Op kOp, typename T>
Function Forms() {
  if constexpr (std::is_same_v<T, f32> && TakesOnlyIntegers(kOp)) {
    return {};
  } else if constexpr (std::is_same_v<T, i32> && IgnoresSign(kOp)) {
    return Forms<kOp, u32>();
  } else if constexpr (kOp < Op::kAdd) {
    return {nullptr, LanesAndOne<kOp, T>, OneAndOne<kOp, T>};
  } else {
    return {LanesAndLanes<kOp, T>, LanesAndOne<kOp, T>, OneAndOne<kOp, T>};
  }
}

template <Op kFrom>
Function Find(Op op, Type type) {
  if (op == kFrom) return WithType(type, []<typename T>(T) { return Forms<kFrom, T>(); });
  constexpr auto kNext = static_cast<Op>(static_cast<int>(kFrom) + 1);
  if constexpr (IsFunction(kNext)) return Find<kNext>(op, type);
  return {};
}

}  // namespace

Function FunctionOf(Op op, Type type) { return Find<Op::kPopCount>(op, type); }

}  // namespace knaster::program::cpu
