// Drives work that goes in rounds, each of which may be wide or narrow. A round is written once, against an executor.
// For a wide round that is the device, whose launches fill the grid. Narrow rounds run many at a time in a Loop, on
// one block of a GPU or one thread of a CPU, and the host does not wait between them.
//
// A `Round` is copied to the device, and has:
//
//   progress            a pointer to its counts, which live on the device. `now` is a copy from before a round.
//   HasWork(now)        whether there is another round.
//   IsNarrow(now)       whether a Loop may run it: it is small, and has the room that it needs.
//   Cost(now)           about how many accesses it makes one after the other.
//   Run(executor, now)  runs it. Only an executor's steps may write to the progress.
#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include "kernels/device/device.h"
#include "kernels/device/launch.h"

namespace knaster {

// A Loop returns to the host, which looks for a stop, after rounds of this cost: some tens of milliseconds on a GPU.
inline constexpr uint64_t kLoopBudget = 1 << 17;
// The cost of a round of a few steps whose items each take a few accesses, such as a level of a search.
inline constexpr uint64_t kPlainRoundCost = 64;

// What the host says before a round.
enum class NextRound : uint8_t {
  kRun,
  // The host has done a round in a way of its own, or changed the progress.
  kDone,
  kStop,
};

template <typename Round>
struct NarrowRounds {
  static constexpr bool kWide = WideLoop<Round>;

  KNASTER_EITHER_SIDE
  template <typename Team>
  KNASTER_HD void operator()(Team& team) const {
    Round near = round;
    near.progress = team.Borrow(round.progress);
    for (uint64_t cost = 0; cost < kLoopBudget;) {
      const auto now = *near.progress;
      if (!near.HasWork(now) || !near.IsNarrow(now)) break;
      cost += near.Cost(now);
      near.Run(team, now);
    }
    team.GiveBack(near.progress, round.progress);
  }

  Round round;
};

// Runs rounds until none is left or the device fails, and returns the last progress. The host calls `prepare(now)`
// whenever it has control and there is work. That makes room, and may change `round` to that end. `now` is what
// the host has just written to the progress.
template <typename Device, typename Round, typename Progress, typename Prepare>
Progress RunRoundsFrom(Device& device, Round& round, Progress now, Prepare prepare) {
  for (;; now = device.Read(round.progress)) {
    if (!device.ok() || !round.HasWork(now)) return now;
    const NextRound next = prepare(now);
    if (next == NextRound::kStop || !device.ok()) return now;
    if (next == NextRound::kDone) continue;
    if (round.IsNarrow(now)) {
      device.Loop(NarrowRounds<std::remove_const_t<Round>>{round});
    } else {
      round.Run(device, now);
    }
  }
}

template <typename Device, typename Round, typename Prepare>
auto RunRounds(Device& device, Round& round, Prepare prepare) {
  return RunRoundsFrom(device, round, device.Read(round.progress), prepare);
}

template <typename Device, typename Round>
auto RunRounds(Device& device, const Round& round) {
  return RunRounds(device, round, [](const auto& /*now*/) { return NextRound::kRun; });
}

// Runs `steps(executor)`, which are one round of about `width` items.
template <typename Device, typename Steps>
void RunRound(Device& device, uint64_t width, const Steps& steps) {
  if (width <= device.traits().narrow_limit) {
    device.Loop(steps);
  } else {
    steps(device);
  }
}

template <typename Steps>
struct OneRoundEach {
  KNASTER_EITHER_SIDE
  template <typename Team>
  KNASTER_HD void operator()(Team& team, uint64_t i) const {
    all[i](team);
  }

  const Steps* all;
};

// The same for rounds that do not depend on each other, and that each know their `width()`. On a GPU the narrow ones
// share a launch.
template <typename Device, typename Steps>
void RunEach(Device& device, std::span<const Steps> all) {
  [[maybe_unused]] std::vector<Steps> narrow;
  for (const Steps& steps : all) {
    if (!device.ok()) return;
    if (steps.width() > device.traits().narrow_limit) {
      steps(device);
    } else if constexpr (kForGpu) {
      narrow.push_back(steps);
    } else {
      device.Loop(steps);
    }
  }
  if constexpr (kForGpu) {
    const Buffer<Steps> uploaded = device.template Upload<Steps>(narrow);
    device.Teams(uploaded.size(), OneRoundEach<Steps>{uploaded.data()});
  }
}

// A word that the executor's earlier steps have written. A device waits for it.
KNASTER_EITHER_SIDE
template <typename Executor>
KNASTER_HD uint64_t Fetch(Executor& executor, const uint64_t* word) {
  if constexpr (std::is_base_of_v<AnyDevice, Executor>) {
    return executor.Read(word);
  } else {
    return *word;
  }
}

}  // namespace knaster
