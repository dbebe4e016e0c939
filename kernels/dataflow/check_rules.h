#pragma once

#include "kernels/dataflow/explode.h"

namespace knaster::dataflow {

// INVALID_ARGUMENT names the dimensions that overflow, or the list and the index of the first rule out of range.
template <typename Device>
absl::Status CheckRules(Device& device, const Rules& rules);

}  // namespace knaster::dataflow
