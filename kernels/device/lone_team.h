// A team of one thread, which needs no atomics. See launch.h for the contract.
#pragma once

#include "kernels/device/launch.h"

namespace knaster {

template <typename Sink>
class LoneWriter {
 public:
  KNASTER_HD explicit LoneWriter(Sink sink) : result_(sink.result) {}
  LoneWriter(const LoneWriter&) = delete;
  LoneWriter& operator=(const LoneWriter&) = delete;
  KNASTER_HD ~LoneWriter() { *result_ = Sink::Combine(*result_, value_); }

  KNASTER_HD void Put(uint64_t value) { value_ = Sink::Combine(value_, value); }

 private:
  uint64_t* const result_;
  uint64_t value_ = Sink::kIdentity;
};

template <typename T>
class LoneWriter<Queue<T>> {
 public:
  KNASTER_HD explicit LoneWriter(Queue<T> queue) : queue_(queue), size_(*queue.size) {}
  LoneWriter(const LoneWriter&) = delete;
  LoneWriter& operator=(const LoneWriter&) = delete;
  KNASTER_HD ~LoneWriter() { *queue_.size = size_; }

  KNASTER_HD void Put(const T& item) { queue_.items[size_++] = item; }

 private:
  const Queue<T> queue_;
  uint64_t size_;
};

template <>
class LoneWriter<Tally> {
 public:
  KNASTER_HD explicit LoneWriter(Tally sink) : counts_(sink.counts) {}

  KNASTER_HD void Put(uint32_t index, uint32_t times = 1) const { counts_[index] += times; }

 private:
  uint64_t* const counts_;
};

// For steps of a few items. It neither stages them nor offers segments.
struct LoneTeam {
  static constexpr bool kOneThread = true;

  template <typename Body, typename... Sinks>
  KNASTER_HD void ForEach(Count count, const Body& body, Sinks... sinks) {
    Run(count.Get(), body, LoneWriter<Sinks>(sinks)...);
  }

  template <typename Body>
  KNASTER_HD void Once(const Body& body) {
    body();
  }

 private:
  template <typename Body, typename... Writers>
  KNASTER_HD static void Run(uint64_t count, const Body& body, Writers&&... writers) {
    for (uint64_t i = 0; i < count; ++i) RunItem(body, i, writers...);
  }
};

}  // namespace knaster
