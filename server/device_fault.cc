#include "server/device_fault.h"

#include "kernels/device/cuda/cuda_stream.h"

namespace knaster::server {

// An error is sticky when it comes again after it was cleared, which needs no list of codes. A GPU that is only full
// recovers.
absl::Status StickyCudaError() {
  const auto wait = [] { return gpu::ToStatus(cudaStreamSynchronize(gpu::ThisThreadsStream())); };
  if (wait().ok()) return absl::OkStatus();
  const absl::Status again = wait();
  return absl::IsResourceExhausted(again) ? absl::OkStatus() : again;
}

}  // namespace knaster::server
