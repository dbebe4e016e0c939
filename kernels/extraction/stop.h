// How the steps of an extraction heed Request::stop.
#pragma once

#include "kernels/device/device.h"
#include "kernels/device/rounds.h"

namespace knaster::extraction {

inline bool GoesOn(AnyDevice& device, const StopCheck& stop) {
  if (stop && device.ok()) device.Fail(stop());
  return device.ok();
}

// Returns the last progress.
template <typename Device, typename Round>
auto RunRoundsUntilStopped(Device& device, const Round& round, const StopCheck& stop) {
  return RunRounds(device, round,
                   [&](const auto& /*now*/) { return GoesOn(device, stop) ? NextRound::kRun : NextRound::kStop; });
}

}  // namespace knaster::extraction
