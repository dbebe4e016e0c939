// What kernel code needs in order to compile under both g++ and nvcc.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "absl/base/prefetch.h"

#ifdef __CUDACC__
// A function that kernels call.
#define KNASTER_HD __host__ __device__ __forceinline__
// One that only kernels call, so that it may use a team.
#define KNASTER_IN_KERNEL __device__ __forceinline__
// A lambda that the host hands to a launch.
#define KNASTER_KERNEL __device__
// Precedes a function template that takes either a device (on the host) or a team (inside a kernel).
#define KNASTER_EITHER_SIDE _Pragma("nv_exec_check_disable")
// Follows the parameters of a lambda that g++ would otherwise call from a hot loop.
#define KNASTER_INLINED
#else
#define KNASTER_HD [[gnu::always_inline]] inline
#define KNASTER_IN_KERNEL inline
#define KNASTER_KERNEL
#define KNASTER_EITHER_SIDE
#define KNASTER_INLINED __attribute__((always_inline))
#endif

namespace knaster {

#ifdef __CUDACC__
static constexpr bool kForGpu = true;
#else
static constexpr bool kForGpu = false;
#endif

inline constexpr uint32_t kNone = UINT32_MAX;

template <typename T>
KNASTER_HD constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
KNASTER_HD constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

KNASTER_HD constexpr uint64_t DivideUp(uint64_t a, uint64_t b) { return a / b + (a % b != 0); }

// Two ids as one sort key.
KNASTER_HD constexpr uint64_t Pack(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }
KNASTER_HD constexpr uint32_t High(uint64_t key) { return static_cast<uint32_t>(key >> 32); }
KNASTER_HD constexpr uint32_t Low(uint64_t key) { return static_cast<uint32_t>(key); }

KNASTER_HD uint32_t PopCount(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return std::popcount(word);
#endif
}

// `word` must not be zero.
KNASTER_HD uint32_t LowestBit(uint32_t word) {
#ifdef __CUDA_ARCH__
  return __ffs(word) - 1;
#else
  return __builtin_ctz(word);
#endif
}

// The bits that it takes to write `value`.
KNASTER_HD uint32_t BitWidth(uint64_t value) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(value);
#else
  return std::bit_width(value);
#endif
}

// The high word of the product.
KNASTER_HD uint64_t MultiplyHigh(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return __uint128_t{a} * b >> 64;
#endif
}

// A GPU hides latency with threads instead.
KNASTER_HD void Prefetch([[maybe_unused]] const void* address) {
#ifndef __CUDA_ARCH__
  __builtin_prefetch(address);
#endif
}

// Takes the line from the other cores too, for which an atomic would otherwise wait.
KNASTER_HD void PrefetchToWrite([[maybe_unused]] const void* address) {
#ifndef __CUDA_ARCH__
  absl::PrefetchToLocalCacheForWrite(address);
#endif
}

// The first index of the sorted `keys` whose key is not less than `key`.
KNASTER_HD uint64_t LowerBound(const uint64_t* keys, uint64_t size, uint64_t key) {
  uint64_t first = 0;
  while (size > 0) {
    const uint64_t half = size / 2;
    if (keys[first + half] < key) {
      first += half + 1;
      size -= half + 1;
    } else {
      size = half;
    }
  }
  return first;
}

}  // namespace knaster
