// The primitives that run on the host.
#pragma once

#include "kernels/rules/run/frames.h"

namespace knaster::rules {

// RESOURCE_EXHAUSTED for a string that would be too long.
absl::StatusOr<uint64_t> Answer(const HostCall& call, Strings& strings);

}  // namespace knaster::rules
