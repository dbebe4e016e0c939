// How the steps of an extraction heed Request::stop.
#pragma once

#include "kernels/device/device.h"

namespace knaster::extraction {

inline bool GoesOn(AnyDevice& device, const StopCheck& stop) {
  if (stop && device.ok()) device.Fail(stop());
  return device.ok();
}

}  // namespace knaster::extraction
