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

// Writes the sums of `value_of` before each index, in one block.
struct OffsetsStep {
  static constexpr uint32_t kItemsPerThread = 4;
  // Beyond this, several launches over many blocks end sooner.
  static constexpr uint64_t kMostItems = 1 << 13;

  static uint32_t ThreadsFor(uint64_t count) {
    return Min<uint64_t>(DivideUp(count, kItemsPerThread * kWarpSize) * kWarpSize, kLargestBlock);
  }

  template <typename ValueOf>
  static __device__ __forceinline__ void Run(uint64_t* sums, uint32_t count, const ValueOf& value_of) {
    __shared__ uint64_t warp_totals[kLargestBlock / kWarpSize];
    uint64_t before_tile = 0;
    for (uint32_t tile = 0; tile < count; tile += blockDim.x * kItemsPerThread) {
      const uint32_t first = tile + threadIdx.x * kItemsPerThread;
      uint64_t values[kItemsPerThread];
      uint64_t own = 0;
#pragma unroll
      for (uint32_t i = 0; i < kItemsPerThread; ++i) own += values[i] = first + i < count ? value_of(first + i) : 0;
      const uint64_t running = RunningSum(own);
      if (Lane() == kWarpSize - 1) warp_totals[threadIdx.x / kWarpSize] = running;
      __syncthreads();
      uint64_t sum = before_tile + running - own;
      for (uint32_t warp = 0; warp < blockDim.x / kWarpSize; ++warp) {
        if (warp < threadIdx.x / kWarpSize) sum += warp_totals[warp];
        before_tile += warp_totals[warp];
      }
#pragma unroll
      for (uint32_t i = 0; i < kItemsPerThread; ++i) {
        if (first + i < count) sums[first + i] = sum;
        sum += values[i];
      }
      __syncthreads();
    }
  }
};

struct ScanStep {
  static constexpr uint64_t kMostItems = 1 << 15;

  static __device__ __forceinline__ void Run(uint64_t* values, uint32_t count) {
    OffsetsStep::Run(values, count, [=](uint32_t i) { return values[i]; });
  }
};

// A bitonic network in one block. Every comparator ascends, so the count need not be a power of two.
struct SortStep {
  static constexpr uint64_t kMostItems = 1 << 13;
  static constexpr uint32_t kMostInSharedMemory = 1 << 12;

  static __device__ __forceinline__ void Run(uint64_t* keys, uint32_t count) {
    if (count > kMostInSharedMemory) return Compare(keys, count);
    __shared__ uint64_t near[kMostInSharedMemory];
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) near[i] = keys[i];
    __syncthreads();
    Compare(near, count);
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) keys[i] = near[i];
  }

  static __device__ __forceinline__ void Compare(uint64_t* keys, uint32_t count) {
    for (uint32_t half = 1; half < count; half *= 2) {
      for (uint32_t distance = half; distance > 0; distance /= 2) {
        const uint32_t flipped = distance == half ? 2 * half - 1 : distance;
        for (uint32_t pair = threadIdx.x, low = 0; (low = 2 * pair - (pair & (distance - 1))) < count;
             pair += blockDim.x) {
          const uint32_t high = low ^ flipped;
          if (high >= count || keys[low] <= keys[high]) continue;
          const uint64_t greater = keys[low];
          keys[low] = keys[high];
          keys[high] = greater;
        }
        __syncthreads();
      }
    }
  }
};

__device__ __forceinline__ void Team::Sort(uint64_t* keys, uint64_t count) {
  __syncthreads();
  SortStep::Run(keys, count);
  __syncthreads();
}

__device__ __forceinline__ void Team::ExclusiveScan(uint64_t* values, uint64_t count) {
  __syncthreads();
  ScanStep::Run(values, count);
}

}  // namespace knaster::gpu
