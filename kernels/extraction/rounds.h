// Runs a search whose rounds may be wide or narrow: the wide in launches, and the narrow many at a time in a Loop.
//
// A `Round` has a `progress` on the device, `HasWork(now)`, `Width(now)` and `Run(executor, now)`.
#pragma once

#include "kernels/device/target.h"
#include "kernels/extraction/stop.h"

namespace knaster::extraction {

template <typename Round>
struct NarrowRounds {
  // A Loop returns to the host after this many: some tens of milliseconds on a GPU.
  static constexpr uint32_t kRoundsPerLoop = 2048;

  KNASTER_EITHER_SIDE
  template <typename Team>
  KNASTER_HD void operator()(Team& team) const {
    Round near = round;
    near.progress = team.Borrow(round.progress);
    for (uint32_t i = 0; i < kRoundsPerLoop; ++i) {
      const auto now = *near.progress;
      if (!round.HasWork(now) || round.Width(now) > narrow_limit) break;
      near.Run(team, now);
    }
    team.GiveBack(near.progress, round.progress);
  }

  Round round;
  uint64_t narrow_limit;
};

// Returns the last progress.
template <typename Device, typename Round>
auto RunRounds(Device& device, const Round& round, const StopCheck& stop) {
  const uint64_t narrow_limit = device.traits().narrow_limit;
  while (true) {
    const auto now = device.Read(round.progress);
    if (!GoesOn(device, stop) || !round.HasWork(now)) return now;
    if (round.Width(now) <= narrow_limit) {
      device.Loop(NarrowRounds<Round>{round, narrow_limit});
    } else {
      round.Run(device, now);
    }
  }
}

}  // namespace knaster::extraction
