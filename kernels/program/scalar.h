// The scalar operations of programs, none of which is undefined for any input.
//
// Both back ends run this text: g++ compiles it into the interpreter, and it heads each generated CUDA source. So it
// includes nothing, and has a guard where other headers have a pragma.
#ifndef KNASTER_KERNELS_PROGRAM_SCALAR_H_
#define KNASTER_KERNELS_PROGRAM_SCALAR_H_

#ifdef __CUDACC__
#define KNASTER_SCALAR __device__ __forceinline__
#else
#define KNASTER_SCALAR [[gnu::always_inline]] inline
#endif

// One line a function reads best here.
// clang-format off
namespace knaster::program::scalar {

using u8 = unsigned char;
using u32 = unsigned;
using i32 = int;
using u64 = unsigned long long;
using f32 = float;

#ifdef __CUDACC__
KNASTER_SCALAR u32 BitsOf(f32 a) { return __float_as_uint(a); }
KNASTER_SCALAR f32 FloatOf(u32 bits) { return __uint_as_float(bits); }
KNASTER_SCALAR u32 PopCount(u32 a) { return __popc(a); }
KNASTER_SCALAR u32 PopCount(u64 a) { return __popcll(a); }
KNASTER_SCALAR f32 Remainder(f32 a, f32 b) { return fmodf(a, b); }
#else
KNASTER_SCALAR u32 BitsOf(f32 a) { return __builtin_bit_cast(u32, a); }
KNASTER_SCALAR f32 FloatOf(u32 bits) { return __builtin_bit_cast(f32, bits); }
KNASTER_SCALAR u32 PopCount(u32 a) { return __builtin_popcount(a); }
KNASTER_SCALAR u32 PopCount(u64 a) { return __builtin_popcountll(a); }
KNASTER_SCALAR f32 Remainder(f32 a, f32 b) { return __builtin_fmodf(a, b); }
#endif
KNASTER_SCALAR u32 PopCount(i32 a) { return PopCount(u32(a)); }

template <typename T> KNASTER_SCALAR T Add(T a, T b) { return a + b; }
template <typename T> KNASTER_SCALAR T Subtract(T a, T b) { return a - b; }
template <typename T> KNASTER_SCALAR T Multiply(T a, T b) { return a * b; }
KNASTER_SCALAR i32 Add(i32 a, i32 b) { return i32(u32(a) + u32(b)); }
KNASTER_SCALAR i32 Subtract(i32 a, i32 b) { return i32(u32(a) - u32(b)); }
KNASTER_SCALAR i32 Multiply(i32 a, i32 b) { return i32(u32(a) * u32(b)); }

template <typename T> KNASTER_SCALAR T Divide(T a, T b) { return b == 0 ? ~T(0) : a / b; }
template <typename T> KNASTER_SCALAR T Remainder(T a, T b) { return b == 0 ? 0 : a % b; }
KNASTER_SCALAR i32 Divide(i32 a, i32 b) { return b == 0 ? 0 : b == -1 ? Subtract(0, a) : a / b; }
KNASTER_SCALAR i32 Remainder(i32 a, i32 b) { return b == 0 || b == -1 ? 0 : a % b; }
KNASTER_SCALAR f32 Divide(f32 a, f32 b) { return a / b; }

template <typename T> KNASTER_SCALAR T Min(T a, T b) { return b < a ? b : a; }
template <typename T> KNASTER_SCALAR T Max(T a, T b) { return a < b ? b : a; }
// A number wins over NaN, and -0 is less than +0.
KNASTER_SCALAR f32 Min(f32 a, f32 b) { return a == b ? FloatOf(BitsOf(a) | BitsOf(b)) : b < a || a != a ? b : a; }
KNASTER_SCALAR f32 Max(f32 a, f32 b) { return a == b ? FloatOf(BitsOf(a) & BitsOf(b)) : a < b || a != a ? b : a; }

template <typename T> KNASTER_SCALAR T And(T a, T b) { return a & b; }
template <typename T> KNASTER_SCALAR T Or(T a, T b) { return a | b; }
template <typename T> KNASTER_SCALAR T Xor(T a, T b) { return a ^ b; }
template <typename T> KNASTER_SCALAR T ShiftLeft(T a, T count) { return a << (count & (8 * sizeof(T) - 1)); }
template <typename T> KNASTER_SCALAR T ShiftRight(T a, T count) { return a >> (count & T(8 * sizeof(T) - 1)); }
KNASTER_SCALAR i32 ShiftLeft(i32 a, i32 count) { return i32(ShiftLeft(u32(a), u32(count))); }

// A truth value is a u32 of 0 or 1.
template <typename T> KNASTER_SCALAR u32 Equal(T a, T b) { return a == b; }
template <typename T> KNASTER_SCALAR u32 NotEqual(T a, T b) { return a != b; }
template <typename T> KNASTER_SCALAR u32 Less(T a, T b) { return a < b; }
template <typename T> KNASTER_SCALAR u32 LessEqual(T a, T b) { return a <= b; }
template <typename T> KNASTER_SCALAR T Select(u32 condition, T a, T b) { return condition ? a : b; }

template <typename T> KNASTER_SCALAR u32 ToU32(T a) { return u32(a); }
template <typename T> KNASTER_SCALAR i32 ToI32(T a) { return i32(a); }
template <typename T> KNASTER_SCALAR u64 ToU64(T a) { return u64(a); }
template <typename T> KNASTER_SCALAR f32 ToF32(T a) { return f32(a); }
KNASTER_SCALAR u32 ToU32(f32 a) { return a >= 0x1p32F ? ~0U : a > 0 ? u32(a) : 0; }
KNASTER_SCALAR u64 ToU64(f32 a) { return a >= 0x1p64F ? ~0ULL : a > 0 ? u64(a) : 0; }
KNASTER_SCALAR i32 ToI32(f32 a) { return a >= 0x1p31F ? 0x7FFFFFFF : a >= -0x1p31F ? i32(a) : a < 0 ? ~0x7FFFFFFF : 0; }

// What a loop from `begin` to `end` costs. A count past any budget is cut, so that the product cannot wrap.
template <typename T> KNASTER_SCALAR u64 LoopCost(T begin, T end, u32 cost_of_turn) {
  return begin < end ? Min(u64(end) - u64(begin), 1ULL << 31) * cost_of_turn : 0;
}

}  // namespace knaster::program::scalar
// clang-format on

#endif  // KNASTER_KERNELS_PROGRAM_SCALAR_H_
