#include "tests/kernels/harness.h"

#include <cstdlib>

namespace knaster::testing {

BackendKind WantedBackend() {
  const char* variable = std::getenv("KNASTER_TEST_BACKEND");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  const std::string name = variable == nullptr ? "cpu" : variable;
  CHECK(name == "cpu" || name == "cuda") << "KNASTER_TEST_BACKEND is " << name;
  return name == "cuda" ? BackendKind::kCuda : BackendKind::kCpu;
}

std::vector<Setting> Settings() {
  if (WantedBackend() == BackendKind::kCuda) {
    return {{"Cuda", {}}, {"CudaSmallWaves", {.block_size = 32, .blocks_per_wave = 16}}};
  }
  return {{"CpuOneThread", {.threads = 1}},
          {"CpuTwoThreads", {.threads = 2}},
          {"CpuTwoThreadsTinyWaves", {.threads = 2, .block_size = 1, .blocks_per_wave = 64}},
          {"CpuFiveThreadsSmallBlocks", {.threads = 5, .block_size = 16}}};
}

absl::StatusOr<std::unique_ptr<Backend>> NewWantedBackend(const BackendOptions& options) {
  return WantedBackend() == BackendKind::kCuda ? NewCudaBackend(options) : NewCpuBackend(options);
}

void KernelTest::SetUp() {
  absl::StatusOr<std::unique_ptr<Backend>> backend = NewWantedBackend(GetParam().options);
  ASSERT_OK(backend.status());
  backend_ = *std::move(backend);
  ASSERT_EQ(backend_->traits().kind, WantedBackend());
  RecordProperty("device", backend_->traits().name);
  device_ = backend_->NewDevice(nullptr);
}

void KernelTest::TearDown() {
  if (device_ == nullptr) return;
  EXPECT_OK(device_->Wait());
  EXPECT_EQ(backend_->budget().used(), 0) << "device memory leaked";
}

std::unique_ptr<AnyDevice> KernelTest::DeviceThatStopsAt(uint64_t poll) {
  return backend_->NewDevice(
      [poll]() mutable { return poll-- == 0 ? absl::CancelledError("stop") : absl::OkStatus(); });
}

}  // namespace knaster::testing
