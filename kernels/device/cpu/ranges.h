// What one CPU thread does with its share of a launch.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "kernels/device/bitset.h"
#include "kernels/device/cpu/threads.h"
#include "kernels/device/lone_team.h"

namespace knaster::cpu {

// Items between the stages of a Staged body: enough to cover a cache miss, and few enough to stay in L1.
inline constexpr uint64_t kStageBatch = 128;

template <typename Sink>
class Writer {
 public:
  explicit Writer(Sink sink) : sink_(sink) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    if (value_ != Sink::kIdentity) sink_.Commit(value_);
  }

  KNASTER_HD void Put(uint64_t value) { value_ = Sink::Combine(value_, value); }

 private:
  Sink sink_;
  uint64_t value_ = Sink::kIdentity;
};

template <typename T>
class Writer<Queue<T>> {
 public:
  explicit Writer(Queue<T> queue) : queue_(queue) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    if (size_ > 0) Flush();
  }

  KNASTER_HD void Put(const T& item) {
    items_[size_++] = item;
    if (size_ == items_.size()) [[unlikely]] {
      Flush();
    }
  }

 private:
  void Flush() {
    std::copy_n(items_.data(), size_, queue_.items + atomic::Add(*queue_.size, size_));
    size_ = 0;
  }

  Queue<T> queue_;
  size_t size_ = 0;
  std::array<T, 512> items_;
};

template <>
class Writer<SetBits> {
 public:
  explicit Writer(SetBits sink)
      : alone_(sink.copies > 0), words_(sink.words + (alone_ ? Threads::Slot() % sink.copies * sink.stride : 0)) {}

  KNASTER_HD void Put(uint32_t index) {
    if (alone_) {
      words_[index / kWordBits] |= BitOf(index);
    } else {
      ClaimBit(words_, index);
    }
  }

 private:
  const bool alone_;
  uint32_t* const words_;
};

template <>
class Writer<Tally> {
 public:
  explicit Writer(Tally sink) : counts_(sink.counts) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    for (Run& run : runs_) Flush(run);
  }

  KNASTER_HD void Put(uint32_t index, uint32_t times = 1) {
    Run& run = runs_[index % runs_.size()];
    if (run.index != index) [[unlikely]] {
      Flush(run);
      run.index = index;
    }
    run.length += times;
  }

 private:
  struct Run {
    uint32_t index = 0;
    uint64_t length = 0;
  };

  void Flush(Run& run) const {
    if (run.length > 0) atomic::Add(counts_[run.index], std::exchange(run.length, 0));
  }

  uint64_t* const counts_;
  std::array<Run, 16> runs_;
};

// Bodies come by value here and below, so that the compiler knows that stores through them leave them alone.
template <typename Body, typename... Writers>
void RunItems(uint64_t begin, uint64_t end, const Body body, Writers&&... writers) {
  if constexpr (Staged<Body>) {
    std::array<typename Body::State, kStageBatch> states;
    for (; begin < end; begin += kStageBatch) {
      const uint64_t size = std::min(kStageBatch, end - begin);
#pragma GCC unroll 8
      for (int stage = 0; stage < Body::kStages; ++stage) {
        for (uint64_t i = 0; i < size; ++i) body.Prepare(stage, begin + i, states[i]);
      }
      for (uint64_t i = 0; i < size; ++i) body(states[i], writers...);
    }
  } else {
    for (uint64_t i = begin; i < end; ++i) body(i, writers...);
  }
}

// Segments longer than `longest` go to `defer(i)` instead. `segment_of.Prefetch(stage, i)`, if there is one, is called
// for stages 0 and 1 some way ahead of the segment's turn.
template <typename SegmentOf, typename Body, typename Defer, typename... Writers>
void RunSegments(uint64_t begin, uint64_t end, uint64_t longest, const SegmentOf segment_of, const Body body,
                 const Defer& defer, Writers&&... writers) {
  constexpr uint64_t kAhead = 8;
  for (uint64_t i = begin; i < end; ++i) {
    if constexpr (requires { segment_of.Prefetch(0, i); }) {
      if (i + 2 * kAhead < end) segment_of.Prefetch(0, i + 2 * kAhead);
      if (i + kAhead < end) segment_of.Prefetch(1, i + kAhead);
    }
    const auto segment = segment_of(i);
    if (segment.end - segment.begin > longest) [[unlikely]] {
      defer(i);
      continue;
    }
    if constexpr (requires { body.Walk(segment); }) {
      body.Walk(segment);
    } else {
      for (uint64_t at = segment.begin; at < segment.end; ++at) body(segment, at, writers...);
    }
  }
}

// `body.Prefetch(index)`, if there is one, is called for each candidate some way ahead of its turn.
template <typename Body, typename... Writers>
void RunWords(uint64_t begin, uint64_t end, const Body body, Writers&&... writers) {
  [[maybe_unused]] uint64_t next_to_prefetch = begin;
  [[maybe_unused]] uint64_t prefetched = 0;
  for (uint64_t word = begin; word < end; ++word) {
    if constexpr (requires { body.Prefetch(word); }) {
      for (; next_to_prefetch < end && (next_to_prefetch <= word || prefetched < kStageBatch); ++next_to_prefetch) {
        const uint32_t ahead = body.Candidates(next_to_prefetch);
        ForEachBit(next_to_prefetch, ahead, [&](uint64_t index) { body.Prefetch(index); });
        prefetched += PopCount(ahead);
      }
      prefetched -= PopCount(body.Candidates(word));
    }
    uint32_t passed = 0;
    for (uint32_t bits = body.Candidates(word); bits != 0; bits &= bits - 1) {
      const uint32_t bit = LowestBit(bits);
      passed |= uint32_t{body.Test(word * kWordBits + bit, writers...)} << bit;
    }
    body.Store(word, passed);
  }
}

// The team of a Loop: the calling thread alone.
struct Team {
  static constexpr bool kOneThread = true;

  template <typename Body, typename... Sinks>
  void ForEach(Count count, const Body& body, Sinks... sinks) {
    RunItems(0, count.Get(), body, LoneWriter<Sinks>(sinks)...);
  }

  template <typename SegmentOf, typename Body, typename... Sinks>
  void ForEachInSegments(Count count, uint64_t /*total*/, const SegmentOf& segment_of, const Body& body,
                         Sinks... sinks) {
    RunSegments(0, count.Get(), UINT64_MAX, segment_of, body, [](uint64_t) {}, LoneWriter<Sinks>(sinks)...);
  }

  // As CpuDevice::ForEachRange.
  template <typename Work, typename... Sinks>
  void ForEachRange(Count count, const Work& work, Sinks... sinks) {
    work(0, count.Get(), LoneWriter<Sinks>(sinks)...);
  }

  template <typename Body>
  void Once(const Body& body) {
    body();
  }

  static void Sort(uint64_t* keys, uint64_t count);

  static void ExclusiveScan(uint64_t* values, uint64_t count) {
    std::exclusive_scan(values, values + count, values, uint64_t{0});
  }

  template <typename T>
  T* Borrow(T* state) {
    return state;
  }

  template <typename T>
  void GiveBack(const T* /*near*/, T* /*state*/) {}
};

}  // namespace knaster::cpu
