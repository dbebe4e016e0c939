// A back end for each GPU of the machine. Any thread may use any of them, and several at once.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "kernels/device/backend.h"

namespace knaster {

// At least 1. UNAVAILABLE, with the reason, when there is no driver, no GPU, or no CUDA in this build.
absl::StatusOr<uint32_t> CountGpus();

// `ordinal` is below CountGpus(). UNAVAILABLE, with the reason, when that GPU is not usable.
absl::StatusOr<std::unique_ptr<Backend>> NewCudaBackend(const BackendOptions& options, uint32_t ordinal);

// The error that has ruined a GPU that has a back end for as long as this process lives, or OK. The thread must have no
// work queued.
absl::Status StickyCudaError();

}  // namespace knaster
