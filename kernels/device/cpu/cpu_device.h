// The multicore device. Every launch has ended when it returns. See launch.h and device.h for the contract.
#pragma once

#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/device/cpu/ranges.h"
#include "kernels/device/cpu/threads.h"
#include "kernels/device/device.h"

namespace knaster {

class CpuDevice final : public AnyDevice {
 public:
  CpuDevice(Backend& backend, cpu::Threads& threads, StopCheck stop_check)
      : AnyDevice(backend, std::move(stop_check)), threads_(threads) {}

  template <typename Body, typename... Sinks>
  void ForEach(Count count, const Body& body, Sinks... sinks) {
    Launch(Resolve(count), DivideUp(traits().block_size, count.weight),
           [&](uint64_t begin, uint64_t end) { cpu::RunItems(begin, end, body, cpu::Writer<Sinks>(sinks)...); });
  }

  template <typename SegmentOf, typename Body, typename... Sinks>
  void ForEachInSegments(Count count, uint64_t total, const SegmentOf& segment_of, const Body& body, Sinks... sinks) {
    const uint64_t segments = Resolve(count);
    if (segments == 0) return;
    std::mutex mutex;
    std::vector<uint64_t> long_segments;
    const auto defer = [&](uint64_t i) {
      const std::lock_guard lock(mutex);
      long_segments.push_back(i);
    };
    Launch(segments, DivideUp(traits().block_size, total / segments + 1), [&](uint64_t begin, uint64_t end) {
      cpu::RunSegments(begin, end, traits().serial_limit, segment_of, body, defer, cpu::Writer<Sinks>(sinks)...);
    });
    for (const uint64_t i : long_segments) {
      if (!ok()) return;
      const auto segment = segment_of(i);
      ForEach(
          segment.end - segment.begin,
          [segment, body](uint64_t at, auto&... writers) { body(segment, segment.begin + at, writers...); }, sinks...);
    }
  }

  template <typename Body, typename... Sinks>
  void FilterBits(Count count, const Body& body, Sinks... sinks) {
    Launch(Resolve(count), WordsFor(traits().block_size),
           [&](uint64_t begin, uint64_t end) { cpu::RunWords(begin, end, body, cpu::Writer<Sinks>(sinks)...); });
  }

  template <typename Body>
  void Once(const Body& body) {
    Launch(1, 1, [&](uint64_t, uint64_t) { body(); });
  }

  template <typename Body>
  void Loop(const Body& body) {
    cpu::Team team;
    Once([&] { body(team); });
  }

  template <typename Body>
  void Teams(uint64_t count, const Body& body) {
    Launch(count, 1, [&](uint64_t begin, uint64_t end) {
      cpu::Team team;
      for (uint64_t i = begin; i < end; ++i) body(team, i);
    });
  }

  // Like ForEach, for `work(begin, end, writers...)` that takes a thread's items together.
  template <typename Work, typename... Sinks>
  void ForEachRange(Count count, const Work& work, Sinks... sinks) {
    Launch(Resolve(count), DivideUp(traits().block_size, count.weight),
           [&](uint64_t begin, uint64_t end) { work(begin, end, cpu::Writer<Sinks>(sinks)...); });
  }

  // Covers [0, count) with ranges of at least about `block` items, wave by wave.
  void Launch(uint64_t count, uint64_t block, cpu::RangeWork work);

  using AnyDevice::ExclusiveScan;
  using AnyDevice::Sort;
  void Sort(uint64_t* keys, uint64_t count) override;
  void SortByBits(Buffer<uint64_t>& keys, KeyBits bits);
  void ExclusiveScan(uint64_t* values, uint64_t count) override;

 private:
  uint64_t Resolve(Count count) const { return ok() ? count.Get() : 0; }

  void Synchronize() override {}
  void CopyToDevice(const void* source, size_t bytes, void* target) override;
  void CopyToHost(const void* source, size_t bytes, void* target) override;
  void CopyOnDevice(const void* source, size_t bytes, void* target) override;
  void FillOnDevice(void* target, size_t bytes, uint8_t byte) override;

  cpu::Threads& threads_;
};

}  // namespace knaster
