#pragma once

#include "absl/status/status.h"

namespace knaster::server {

// The error that has ruined this process's CUDA context for good, or OK. The thread must have no work queued.
absl::Status StickyCudaError();

}  // namespace knaster::server
