// The CUDA back end of a program that was built with --config=cpu.
#include "absl/log/log.h"
#include "kernels/device/device.h"
#include "kernels/device/gpus.h"

namespace knaster {
namespace {

absl::Status NotBuilt() {
  return absl::UnavailableError("no usable GPU: this program was built without CUDA, by --config=cpu");
}

}  // namespace

CudaDevice& AsCudaDevice(AnyDevice& /*device*/) { LOG(FATAL) << NotBuilt(); }

absl::StatusOr<uint32_t> CountGpus() { return NotBuilt(); }

absl::Status StickyCudaError() { return absl::OkStatus(); }

absl::StatusOr<std::unique_ptr<Backend>> NewCudaBackend(const BackendOptions& /*options*/) { return NotBuilt(); }

absl::StatusOr<std::unique_ptr<Backend>> NewCudaBackend(const BackendOptions& /*options*/, uint32_t /*ordinal*/) {
  return NotBuilt();
}

}  // namespace knaster
