// NVIDIA's run-time compiler. It needs no GPU. The library is opened on first use, so that a daemon that compiles
// nothing neither needs it nor maps its 100 MB. Thread-safe.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "kernels/device/backend.h"

namespace knaster::program::cuda {

// Its version and our options. FAILED_PRECONDITION when the library is missing.
absl::StatusOr<std::string> NvrtcIdentity();

// `stop_check` may be null, and is called from another thread.
absl::StatusOr<std::string> CompileToPtx(const std::string& source, const StopCheck& stop_check);

}  // namespace knaster::program::cuda
