// The host's side of the GPU device: copies through pinned memory, waves, waits and errors.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "kernels/device/device.h"
#include "kernels/device/launch.h"

namespace knaster::gpu {

absl::Status ToStatus(cudaError_t error);

// Pinned memory in two halves, so that the host fills or drains one while the other is being copied.
struct Staging {
  static constexpr size_t kHalfBytes = size_t{1} << 20;

  Staging() = default;
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  char* half(int which) const { return static_cast<char*>(memory) + which * kHalfBytes; }

  void* memory = nullptr;
  std::array<cudaEvent_t, 2> half_done = {};
  cudaEvent_t wave_done = nullptr;
};

// Pinning is slow, so requests reuse each other's staging. Thread-safe.
class StagingPool {
 public:
  absl::StatusOr<std::unique_ptr<Staging>> Take();
  void Return(std::unique_ptr<Staging> staging);

 private:
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<Staging>> idle_ ABSL_GUARDED_BY(mutex_);
};

// Each running request has a thread, and so a stream, of its own. Buffers are freed on the freeing thread's stream,
// which orders the free after that request's launches.
inline cudaStream_t ThisThreadsStream() { return cudaStreamPerThread; }

// A kernel that runs a task in each row of its grid, and what one task wants of it.
struct SharedLaunch {
  void (*start)(dim3 grid, uint32_t threads, const void* tasks) = nullptr;
  uint32_t blocks = 0;
  uint32_t threads = 0;
};

class Stream : public AnyDevice {
 public:
  Stream(Backend& backend, StagingPool& pool, StopCheck stop_check);
  ~Stream() override;

  // Calls `launch(wave)` for each run of at most `per_wave` items of [0, count).
  void LaunchWaves(uint64_t count, uint64_t per_wave, absl::FunctionRef<cudaError_t(Segment)> launch);

 protected:
  // For a device that never queues anything itself.
  Stream(Backend& backend, StopCheck stop_check) : AnyDevice(backend, std::move(stop_check)) {}

  static cudaStream_t stream() { return ThisThreadsStream(); }

  // Calls `launch(wave, grid)` for each wave of [0, count). Kernels stride over their wave.
  virtual void InWaves(uint64_t count, uint64_t items_per_block, absl::FunctionRef<void(Segment, uint32_t)> launch);

  // Records a call that queued work.
  void Queued(cudaError_t error);

 private:
  void Synchronize() override;
  void CopyToDevice(const void* source, size_t bytes, void* target) override;
  void CopyToHost(const void* source, size_t bytes, void* target) override;
  void CopyOnDevice(const void* source, size_t bytes, void* target) override;
  void FillOnDevice(void* target, size_t bytes, uint8_t byte) override;

  void WaitFor(cudaEvent_t event);

  StagingPool* pool_ = nullptr;
  std::unique_ptr<Staging> staging_;
  bool busy_ = false;
  // Uploads fill the halves in turn. The other half is in flight if they have switched since the last wait.
  int half_ = 0;
  size_t half_used_ = 0;
  bool other_half_in_flight_ = false;
};

}  // namespace knaster::gpu
