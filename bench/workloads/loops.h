// The three kernels of the dispatch row as plain C++, for the workloads' answers and for the compiled peers.
// bench/driver/program_operations.cc has them as programs.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define KNASTER_LOOP_BODY __host__ __device__ inline
#else
#define KNASTER_LOOP_BODY inline
#endif

namespace knaster::bench {

enum class Kernel : uint8_t { kSaxpy, kHash, kRowSums };

// A power of two, so that a fused multiply-add gives the same result.
inline constexpr float kSaxpyFactor = 2;
inline constexpr int kSamplesPerPass = 5;
inline constexpr uint32_t kHashRounds = 8;
inline constexpr uint32_t kHashFactor = 0x85EBCA6B;

// The columns of a workload. saxpy reads the bits of `x` and `y` as floats.
struct LoopColumns {
  const uint32_t* x;
  const uint32_t* offsets;
  const uint32_t* picks;
  uint32_t* y;
};

template <Kernel kKernel>
KNASTER_LOOP_BODY void RunElement(LoopColumns columns, uint32_t i) {
  if constexpr (kKernel == Kernel::kSaxpy) {
    const float sum = kSaxpyFactor * __builtin_bit_cast(float, columns.x[i]) + __builtin_bit_cast(float, columns.y[i]);
    columns.y[i] = __builtin_bit_cast(uint32_t, sum);
  } else if constexpr (kKernel == Kernel::kHash) {
    uint32_t hash = columns.x[i] ^ columns.y[i];
    for (uint32_t round = 0; round < kHashRounds; ++round) hash = (hash ^ hash >> 13) * kHashFactor + round;
    columns.y[i] = hash;
  } else {
    uint32_t sum = columns.y[i];
    for (uint32_t at = columns.offsets[i]; at < columns.offsets[i + 1]; ++at) sum += columns.x[columns.picks[at]];
    columns.y[i] = sum;
  }
}

template <Kernel kKernel>
void RunSerially(LoopColumns columns, uint32_t length) {
  for (uint32_t i = 0; i < length; ++i) RunElement<kKernel>(columns, i);
}

}  // namespace knaster::bench
