// The vocabulary of launches. A device (CpuDevice or CudaDevice) offers these beside the members of AnyDevice:
//
//   ForEach(count, body, sinks...)
//     Calls `body(i, writers...)` for each i below `count`, in any order. A Staged body runs its stages first.
//   ForEachInSegments(count, total, segment_of, body, sinks...)
//     Calls `body(segment, at, writers...)` for each `at` in [segment.begin, segment.end) of each `segment_of(i)`,
//     balanced however the lengths are skewed. `total` is at least the sum of the lengths. A body may also offer
//     `Walk(segment)`, which does the same for a whole segment, for a device that gives each to one thread.
//   FilterBits(count, body, sinks...)
//     For each word below `count`, calls `body.Test(index, writers...)` for each bit of `body.Candidates(word)`, and
//     then `body.Store(word, bits_that_passed)`.
//   Once(body)
//     Calls `body()` on the device, after the launches before it.
//   Loop(body)
//     Calls `body(team)` for work too narrow to be worth a launch a step. A team offers ForEach, ForEachInSegments,
//     Once, Sort and ExclusiveScan, each of which ends before the next begins. It is one thread on the CPU and one
//     block on a GPU, so the body must take the same path in every thread, and must bound its own work.
//     `team.Borrow(state)` gives the address of a copy that is quicker to reach, until `team.GiveBack(copy, state)`.
//     Devices and teams are both executors: see rounds.h.
//   Teams(count, body)
//     Calls `body(team, i)` for each i below `count`, side by side. Each is a Loop without segments, and its sinks are
//     its own: what teams share needs atomics, even where `kOneThread` holds.
//   SortByBits(keys, bits)
//     Is Sort, with less work, for keys of which the caller knows more.
//
// Each sink reaches the body as a writer with one member, `Put(value)`. Writers gather locally, so that threads do
// not contend for the sink.
#pragma once

#include <type_traits>

#include "kernels/device/atomic.h"

namespace knaster {

// A number of items that the host knows, or one that lives on the device and that the host can only bound.
struct Count {
  KNASTER_HD Count(uint64_t exact) : bound(exact) {}  // NOLINT(google-explicit-constructor)
  KNASTER_HD Count(uint64_t bound, const uint64_t* on_device) : bound(bound), on_device(on_device) {}

  // For items that each take as long as `weight` ordinary ones, so that a CPU's threads share out fewer at a time.
  KNASTER_HD static Count Heavy(uint64_t exact, uint32_t weight) {
    Count count(exact);
    count.weight = weight;
    return count;
  }

  // Only on the device.
  KNASTER_HD uint64_t Get() const { return on_device != nullptr ? *on_device : bound; }

  uint64_t bound;
  const uint64_t* on_device = nullptr;
  uint32_t weight = 1;
};

struct Segment {
  uint64_t begin;
  uint64_t end;
};

// No key has a bit from `end` on, and those that differ only below `begin` are in order already.
struct KeyBits {
  uint32_t begin;
  uint32_t end;
};

// A sink that appends, in no particular order. The caller guarantees the room.
template <typename T>
struct Queue {
  static_assert(std::has_unique_object_representations_v<T>, "a GPU leaves padding unwritten, and a copy reads it");

  T* items;
  uint64_t* size;
};

// A sink that sets bits. With `copies`, each of the CPU's threads has its own, `stride` words apart, and no atomics.
struct SetBits {
  uint32_t* words;
  uint32_t copies = 0;
  uint64_t stride = 0;
};

// A sink that counts how often each index is put. It is quickest when neighbouring items put the same.
struct Tally {
  uint64_t* counts;
};

// Sinks that fold values into a word on the device.
struct Sum {
  static constexpr uint64_t kIdentity = 0;
  KNASTER_HD static uint64_t Combine(uint64_t a, uint64_t b) { return a + b; }
  KNASTER_HD void Commit(uint64_t value) const { atomic::Add(*result, value); }
  uint64_t* result;
};

struct Greatest {
  static constexpr uint64_t kIdentity = 0;
  KNASTER_HD static uint64_t Combine(uint64_t a, uint64_t b) { return Max(a, b); }
  KNASTER_HD void Commit(uint64_t value) const { atomic::Max(*result, value); }
  uint64_t* result;
};

struct Least {
  static constexpr uint64_t kIdentity = UINT64_MAX;
  KNASTER_HD static uint64_t Combine(uint64_t a, uint64_t b) { return Min(a, b); }
  KNASTER_HD void Commit(uint64_t value) const { atomic::Min(*result, value); }
  uint64_t* result;
};

struct AnyBits {
  static constexpr uint64_t kIdentity = 0;
  KNASTER_HD static uint64_t Combine(uint64_t a, uint64_t b) { return a | b; }
  KNASTER_HD void Commit(uint64_t value) const { atomic::Or(*result, value); }
  uint64_t* result;
};

// A body whose work is a chain of dependent reads. Each item passes through `Prepare(stage, i, state)` for every
// stage, and then through `body(state, writers...)`. A stage prefetches what the next will read. The CPU takes a
// batch of items through one stage at a time, so that their cache misses overlap.
template <typename Body>
concept Staged = requires {
  typename Body::State;
  Body::kStages;
};

// The body of a Loop that needs few registers and has up to thousands of items a step. A GPU gives it a larger block.
template <typename Body>
concept WideLoop = Body::kWide;

// One item from start to end.
template <typename Body, typename... Writers>
KNASTER_HD void RunItem(const Body& body, uint64_t i, Writers&... writers) {
  if constexpr (Staged<Body>) {
    typename Body::State state{};
    for (int stage = 0; stage < Body::kStages; ++stage) body.Prepare(stage, i, state);
    body(state, writers...);
  } else {
    body(i, writers...);
  }
}

}  // namespace knaster
