// Copies, fills, scans and sorts as steps of kernels.cuh, so that the small ones of many jobs can share a launch.
#pragma once

#include "kernels/device/cuda/kernels.cuh"

namespace knaster::gpu {

inline constexpr uint32_t kSmallStepThreads = 256;

struct Move {
  // Null for a fill.
  const void* source;
  void* target;
  uint64_t bytes;
  uint8_t fill;
};

struct MoveStep {
  static __device__ __forceinline__ void Run(const Move& move) {
    const uint64_t odd = reinterpret_cast<uint64_t>(move.source) | reinterpret_cast<uint64_t>(move.target) | move.bytes;
    odd % sizeof(uint32_t) == 0 ? RunAs<uint32_t>(move) : RunAs<uint8_t>(move);
  }

  template <typename T>
  static __device__ __forceinline__ void RunAs(const Move& move) {
    const auto* source = static_cast<const T*>(move.source);
    const auto fill = static_cast<T>(move.fill * 0x01010101U);
    for (uint64_t i = ThreadInGrid(); i < move.bytes / sizeof(T); i += ThreadsInGrid()) {
      static_cast<T*>(move.target)[i] = source != nullptr ? source[i] : fill;
    }
  }
};

// By one block, each of whose threads takes a run of the values.
struct ScanStep {
  static constexpr uint64_t kMostItems = 1 << 15;

  static __device__ __forceinline__ void Run(uint64_t* values, uint32_t count) {
    __shared__ uint64_t sums[kSmallStepThreads];
    const uint32_t length = DivideUp(count, kSmallStepThreads);
    const uint32_t begin = threadIdx.x * length;
    const uint32_t end = Min(count, begin + length);
    uint64_t sum = 0;
    for (uint32_t i = begin; i < end; ++i) sum += values[i];
    sums[threadIdx.x] = sum;
    __syncthreads();
    sum = 0;
    for (uint32_t before = 0; begin < end && before < threadIdx.x; ++before) sum += sums[before];
    for (uint32_t i = begin; i < end; ++i) {
      const uint64_t value = values[i];
      values[i] = sum;
      sum += value;
    }
  }
};

// A bitonic network in one block. Every comparator ascends, so the count need not be a power of two.
struct SortStep {
  static constexpr uint64_t kMostItems = 1 << 13;

  static __device__ __forceinline__ void Run(uint64_t* keys, uint32_t count) {
    for (uint32_t half = 1; half < count; half *= 2) {
      for (uint32_t distance = half; distance > 0; distance /= 2) {
        const uint32_t flipped = distance == half ? 2 * half - 1 : distance;
        for (uint32_t low = threadIdx.x; low < count; low += blockDim.x) {
          const uint32_t high = low ^ flipped;
          if (high < low || high >= count || keys[low] <= keys[high]) continue;
          const uint64_t greater = keys[low];
          keys[low] = keys[high];
          keys[high] = greater;
        }
        __syncthreads();
      }
    }
  }
};

}  // namespace knaster::gpu
