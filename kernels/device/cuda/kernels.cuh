// The kernels behind CudaDevice's launches. Blocks are whole warps, and every lane reaches the end of its kernel.
// Each kind of launch is a step, which strides over the x of its grid. So y is free for several tasks to share a
// launch.
#pragma once

#include <cstring>

#include "kernels/device/bitset.h"
#include "kernels/device/launch.h"

namespace knaster::gpu {

inline constexpr uint32_t kWarpSize = 32;
inline constexpr uint32_t kWholeWarp = ~0U;
// With one such block a multiprocessor, a thread may have 128 registers. With 64, the larger kernels spill.
inline constexpr uint32_t kLargestBlock = 512;

__device__ __forceinline__ uint32_t Lane() { return threadIdx.x % kWarpSize; }
__device__ __forceinline__ uint64_t ThreadInGrid() { return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ __forceinline__ uint64_t ThreadsInGrid() { return uint64_t{gridDim.x} * blockDim.x; }

// The `value` that another lane holds.
template <typename T>
__device__ __forceinline__ T FromLane(const T& value, uint32_t lane) {
  static_assert(sizeof(T) % sizeof(uint32_t) == 0);
  uint32_t words[sizeof(T) / sizeof(uint32_t)];
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (uint32_t& word : words) word = __shfl_sync(kWholeWarp, word, lane);
  T result;
  memcpy(&result, words, sizeof(T));
  return result;
}

// The sum of `value` over the lanes up to this one.
template <typename T>
__device__ __forceinline__ T RunningSum(T value) {
  for (uint32_t distance = 1; distance < kWarpSize; distance *= 2) {
    const T before = __shfl_up_sync(kWholeWarp, value, distance);
    if (Lane() >= distance) value += before;
  }
  return value;
}

// Folds in a register, and commits once a warp.
template <typename Sink>
struct Writer {
  KNASTER_HD void Put(uint64_t item) { value = Sink::Combine(value, item); }

  __device__ __forceinline__ void Flush() {
    if (!__any_sync(kWholeWarp, value != Sink::kIdentity)) return;
    for (uint32_t distance = kWarpSize / 2; distance > 0; distance /= 2) {
      Put(__shfl_xor_sync(kWholeWarp, value, distance));
    }
    if (Lane() == 0) sink.Commit(value);
  }

  Sink sink;
  uint64_t value = Sink::kIdentity;
};

// The lanes that put together share one atomic.
template <typename T>
struct Writer<Queue<T>> {
  KNASTER_HD void Put([[maybe_unused]] const T& item) {
#ifdef __CUDA_ARCH__
    const uint32_t peers = __activemask();
    const uint32_t leader = LowestBit(peers);
    uint64_t first = 0;
    if (Lane() == leader) first = atomic::Add(*queue.size, PopCount(peers));
    first = __shfl_sync(peers, first, leader);
    queue.items[first + PopCount(peers & (BitOf(Lane()) - 1))] = item;
#endif
  }

  __device__ __forceinline__ void Flush() {}

  Queue<T> queue;
};

template <>
struct Writer<SetBits> {
  KNASTER_HD void Put(uint32_t index) const { ClaimBit(sink.words, index); }

  __device__ __forceinline__ void Flush() {}

  SetBits sink;
};

// The lanes that put the same index as the first of them share one atomic.
template <>
struct Writer<Tally> {
  KNASTER_HD void Put([[maybe_unused]] uint32_t index) const {
#ifdef __CUDA_ARCH__
    const uint32_t peers = __activemask();
    const uint32_t leader = LowestBit(peers);
    const bool follows = __shfl_sync(peers, index, leader) == index;
    const uint32_t followers = __ballot_sync(peers, follows);
    if (!follows || Lane() == leader) atomic::Add(sink.counts[index], follows ? PopCount(followers) : 1);
#endif
  }

  __device__ __forceinline__ void Flush() {}

  Tally sink;
};

// Runs the items of [begin, end) that fall to this thread.
template <typename Body, typename... Writers>
__device__ __forceinline__ void RunItems(uint64_t begin, uint64_t end, const Body& body, Writers... writers) {
  for (uint64_t i = begin + ThreadInGrid(); i < end; i += ThreadsInGrid()) RunItem(body, i, writers...);
  (writers.Flush(), ...);
}

// A warp takes 32 segments and shares out their items evenly, each lane finding its item's segment by a binary search
// over the warp's running total. Segments longer than `longest` go to `defer(i, length)` instead.
template <typename SegmentOf, typename Body, typename Defer, typename... Writers>
__device__ __forceinline__ void RunSegments(uint64_t begin, uint64_t end, uint32_t longest, const SegmentOf& segment_of,
                                            const Body& body, const Defer& defer, Writers... writers) {
  for (uint64_t i = begin + ThreadInGrid(); i - Lane() < end; i += ThreadsInGrid()) {
    decltype(segment_of(i)) segment{};
    if (i < end) segment = segment_of(i);
    const bool is_long = segment.end - segment.begin > longest;
    if (is_long) defer(i, segment.end - segment.begin);
    const uint32_t length = is_long ? 0 : segment.end - segment.begin;

    const uint32_t running = RunningSum(length);
    const uint32_t total = __shfl_sync(kWholeWarp, running, kWarpSize - 1);
    for (uint32_t item = Lane(); item - Lane() < total; item += kWarpSize) {
      uint32_t owner = 0;
      for (uint32_t step = kWarpSize / 2; step > 0; step /= 2) {
        if (__shfl_sync(kWholeWarp, running, owner + step - 1) <= item) owner += step;
      }
      const auto owned = FromLane(segment, owner);
      const uint32_t first = __shfl_sync(kWholeWarp, running - length, owner);
      if (item < total) body(owned, owned.begin + (item - first), writers...);
    }
  }
  (writers.Flush(), ...);
}

struct ForEachStep {
  template <typename Body, typename... Sinks>
  static __device__ __forceinline__ void Run(Segment wave, Count count, const Body& body, Sinks... sinks) {
    RunItems(wave.begin, Min(wave.end, count.Get()), body, Writer<Sinks>{sinks}...);
  }
};

// A long segment is cut into pieces of this many items a thread, and a block runs each piece.
inline constexpr uint32_t kPieceItemsPerThread = 4;

struct Piece {
  uint64_t segment;
  uint64_t offset;
};

struct ShortSegmentsStep {
  template <typename SegmentOf, typename Body, typename... Sinks>
  static __device__ __forceinline__ void Run(Segment wave, Count count, Queue<Piece> pieces,
                                             const SegmentOf& segment_of, const Body& body, Sinks... sinks) {
    const auto cut = [&](uint64_t i, uint64_t length) {
      const uint64_t piece_length = blockDim.x * kPieceItemsPerThread;
      uint64_t at = atomic::Add(*pieces.size, DivideUp(length, piece_length));
      for (uint64_t offset = 0; offset < length; offset += piece_length) pieces.items[at++] = {i, offset};
    };
    RunSegments(wave.begin, Min(wave.end, count.Get()), blockDim.x, segment_of, body, cut, Writer<Sinks>{sinks}...);
  }
};

struct PiecesStep {
  template <typename SegmentOf, typename Body, typename... Sinks>
  static __device__ __forceinline__ void Run(Segment wave, Queue<Piece> pieces, const SegmentOf& segment_of,
                                             const Body& body, Sinks... sinks) {
    [&](auto... writers) {
      for (uint64_t i = wave.begin + blockIdx.x; i < Min(wave.end, *pieces.size); i += gridDim.x) {
        const Piece piece = pieces.items[i];
        const auto segment = segment_of(piece.segment);
        const uint64_t begin = segment.begin + piece.offset;
        const uint64_t end = Min(segment.end, begin + blockDim.x * kPieceItemsPerThread);
        for (uint64_t at = begin + threadIdx.x; at < end; at += blockDim.x) body(segment, at, writers...);
      }
      (writers.Flush(), ...);
    }(Writer<Sinks>{sinks}...);
  }
};

// A warp a word, and a lane a bit.
struct FilterBitsStep {
  template <typename Body, typename... Sinks>
  static __device__ __forceinline__ void Run(Segment wave, Count count, const Body& body, Sinks... sinks) {
    [&](auto... writers) {
      const uint64_t end = Min(wave.end, count.Get());
      for (uint64_t word = wave.begin + ThreadInGrid() / kWarpSize; word < end; word += ThreadsInGrid() / kWarpSize) {
        const bool candidate = body.Candidates(word) & BitOf(Lane());
        const uint32_t passed =
            __ballot_sync(kWholeWarp, candidate && body.Test(word * kWordBits + Lane(), writers...));
        if (Lane() == 0) body.Store(word, passed);
      }
      (writers.Flush(), ...);
    }(Writer<Sinks>{sinks}...);
  }
};

// The team of a Loop: one block. The barrier before each step lets every thread finish reading what the step changes.
struct Team {
  static constexpr bool kOneThread = false;

  template <typename Body, typename... Sinks>
  __device__ __forceinline__ void ForEach(Count count, const Body& body, Sinks... sinks) {
    const uint64_t end = count.Get();
    __syncthreads();
    [&](auto... writers) {
      for (uint64_t i = threadIdx.x; i < end; i += blockDim.x) RunItem(body, i, writers...);
      (writers.Flush(), ...);
    }(Writer<Sinks>{sinks}...);
    __syncthreads();
  }

  template <typename SegmentOf, typename Body, typename... Sinks>
  __device__ __forceinline__ void ForEachInSegments(Count count, uint64_t /*total*/, const SegmentOf& segment_of,
                                                    const Body& body, Sinks... sinks) {
    const uint64_t end = count.Get();
    __syncthreads();
    RunSegments(0, end, UINT32_MAX, segment_of, body, [](uint64_t, uint64_t) {}, Writer<Sinks>{sinks}...);
    __syncthreads();
  }

  template <typename Body>
  __device__ __forceinline__ void Once(const Body& body) {
    __syncthreads();
    if (threadIdx.x == 0) body();
    __syncthreads();
  }

  // In small_steps.cuh.
  __device__ __forceinline__ void Sort(uint64_t* keys, uint64_t count);
  __device__ __forceinline__ void ExclusiveScan(uint64_t* values, uint64_t count);

  template <typename T>
  __device__ __forceinline__ T* Borrow(const T* state) {
    __shared__ uint64_t words[DivideUp(sizeof(T), sizeof(uint64_t))];
    T* near = reinterpret_cast<T*>(words);
    Once([=] { *near = *state; });
    return near;
  }

  template <typename T>
  __device__ __forceinline__ void GiveBack(const T* near, T* state) {
    Once([=] { *state = *near; });
  }
};

struct OnceStep {
  template <typename Body>
  static __device__ __forceinline__ void Run(Segment, const Body& body) {
    body();
  }
};

struct LoopStep {
  template <typename Body>
  static __device__ __forceinline__ void Run(Segment, const Body& body) {
    Team team;
    body(team);
  }
};

struct WideLoopStep : LoopStep {};

struct TeamsStep {
  template <typename Body>
  static __device__ __forceinline__ void Run(Segment wave, const Body& body) {
    Team team;
    for (uint64_t i = wave.begin + blockIdx.x; i < wave.end; i += gridDim.x) body(team, i);
  }
};

template <typename Step>
inline constexpr uint32_t kMostThreads = std::is_same_v<Step, WideLoopStep> ? 2 * kLargestBlock : kLargestBlock;

// A Loop whose arguments are in memory needs registers for them too.
template <typename Step>
inline constexpr uint32_t kMostSharingThreads =
    std::is_same_v<Step, LoopStep> || std::is_same_v<Step, TeamsStep> ? kLargestBlock / 2 : kMostThreads<Step>;

template <typename Step, typename... Arguments>
__global__ void __launch_bounds__(kMostThreads<Step>, 1) Kernel(Arguments... arguments) {
  Step::Run(arguments...);
}

// A step's arguments, in memory. The first is at the start.
template <typename First, typename... Rest>
struct Task {
  static Task Of(const First& first, const Rest&... rest) { return {first, Task<Rest...>::Of(rest...)}; }

  template <typename Step, typename... Earlier>
  __device__ __forceinline__ void Run(const Earlier&... earlier) const {
    rest.template Run<Step>(earlier..., first);
  }

  First first;
  Task<Rest...> rest;
};

template <typename Last>
struct Task<Last> {
  static Task Of(const Last& last) { return {last}; }

  template <typename Step, typename... Earlier>
  __device__ __forceinline__ void Run(const Earlier&... earlier) const {
    Step::Run(earlier..., last);
  }

  Last last;
};

template <typename Step, typename... Arguments>
__global__ void __launch_bounds__(kMostSharingThreads<Step>, 1)
    SharedKernel(const Task<Arguments...>* __restrict__ tasks) {
  tasks[blockIdx.y].template Run<Step>();
}

}  // namespace knaster::gpu
