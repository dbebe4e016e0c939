// NVIDIA's run-time compiler. It needs no GPU. Thread-safe.
//
// Its time grows faster than a program does, and it ignores a request to stop for minutes. So each compile has a
// process of its own, which can be killed, and whose memory and crashes are not the daemon's.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "kernels/device/backend.h"

namespace knaster::program::cuda {

// Its version and our options.
absl::StatusOr<std::string> NvrtcIdentity();

// FAILED_PRECONDITION when the library is missing, and RESOURCE_EXHAUSTED when it takes too long. `stop_check` may be
// null.
absl::StatusOr<std::string> CompileToPtx(const std::string& source, const StopCheck& stop_check);

}  // namespace knaster::program::cuda
