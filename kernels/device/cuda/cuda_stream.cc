#include "kernels/device/cuda/cuda_stream.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "kernels/device/cuda/gpu.h"

namespace knaster::gpu {
namespace {

// Several times what a multiprocessor keeps resident. More blocks would only add to the cost of a launch whose count,
// known on the device alone, turns out small.
constexpr uint64_t kThreadsPerProcessor = 8192;

constexpr size_t kMostIdleStagings = 16;

}  // namespace

absl::Status ToStatus(cudaError_t error) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Or the thread's next launch would report it again.
  return {error == cudaErrorMemoryAllocation ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
          absl::StrCat("CUDA: ", cudaGetErrorString(error), " (", cudaGetErrorName(error), ")")};
}

bool Select(AnyDevice& device) {
  const cudaError_t error = static_cast<Gpu&>(device.backend()).Select();
  device.Fail(ToStatus(error));
  return error == cudaSuccess;
}

Staging::~Staging() {
  for (cudaEvent_t event : {half_done[0], half_done[1], wave_done}) {
    if (event != nullptr) cudaEventDestroy(event);
  }
  if (memory != nullptr) cudaFreeHost(memory);
}

absl::StatusOr<std::unique_ptr<Staging>> StagingPool::Take() {
  {
    const absl::MutexLock lock(mutex_);
    if (!idle_.empty()) {
      std::unique_ptr<Staging> staging = std::move(idle_.back());
      idle_.pop_back();
      return staging;
    }
  }
  auto staging = std::make_unique<Staging>();
  absl::Status status = ToStatus(cudaMallocHost(&staging->memory, 2 * Staging::kHalfBytes));
  for (cudaEvent_t* event : {&staging->half_done[0], &staging->half_done[1], &staging->wave_done}) {
    status.Update(ToStatus(cudaEventCreateWithFlags(event, cudaEventDisableTiming)));
  }
  if (!status.ok()) return status;
  return staging;
}

void StagingPool::Return(std::unique_ptr<Staging> staging) {
  const absl::MutexLock lock(mutex_);
  if (idle_.size() < kMostIdleStagings) idle_.push_back(std::move(staging));
}

Stream::Stream(Backend& backend, StagingPool& pool, StopCheck stop_check)
    : AnyDevice(backend, std::move(stop_check)), pool_(&pool) {
  if (!Select(*this)) return;
  absl::StatusOr<std::unique_ptr<Staging>> staging = pool.Take();
  Fail(staging.status());
  if (staging.ok()) staging_ = *std::move(staging);
}

Stream::~Stream() {
  Stream::Synchronize();
  if (staging_ != nullptr && Select(*this)) pool_->Return(std::move(staging_));
}

void Stream::InWaves(uint64_t count, uint64_t items_per_block, absl::FunctionRef<void(Segment, uint32_t)> launch) {
  const uint64_t most_blocks = traits().processors * kThreadsPerProcessor / traits().block_size;
  LaunchWaves(count, items_per_block * traits().blocks_per_wave, [&](Segment wave) {
    launch(wave, std::min(most_blocks, DivideUp(wave.end - wave.begin, items_per_block)));
    return cudaGetLastError();
  });
}

void Stream::LaunchWaves(uint64_t count, uint64_t per_wave, absl::FunctionRef<cudaError_t(Segment)> launch) {
  for (uint64_t begin = 0; begin < count && KeepGoing() && Select(*this); begin += per_wave) {
    const uint64_t end = std::min(count, begin + per_wave);
    Queued(launch({begin, end}));
    ++counters_.launches;
    // Stay one wave ahead and no more: a wave that is queued can no longer be stopped.
    if (end == count) break;
    if (begin > 0) WaitFor(staging_->wave_done);
    Queued(cudaEventRecord(staging_->wave_done, stream()));
  }
}

void Stream::Queued(cudaError_t error) {
  busy_ = true;
  Fail(ToStatus(error));
}

void Stream::WaitFor(cudaEvent_t event) {
  ++counters_.host_waits;
  Fail(ToStatus(cudaEventSynchronize(event)));
}

void Stream::Synchronize() {
  if (!busy_ || !Select(*this)) return;
  ++counters_.host_waits;
  Fail(ToStatus(cudaStreamSynchronize(stream())));
  busy_ = other_half_in_flight_ = false;
  half_used_ = 0;
}

void Stream::CopyToDevice(const void* source, size_t bytes, void* target) {
  if (!Select(*this)) return;
  for (size_t done = 0; done < bytes && ok();) {
    if (half_used_ == Staging::kHalfBytes) {
      Queued(cudaEventRecord(staging_->half_done[half_], stream()));
      half_ ^= 1;
      half_used_ = 0;
      if (std::exchange(other_half_in_flight_, true)) WaitFor(staging_->half_done[half_]);
    }
    const size_t size = std::min(bytes - done, Staging::kHalfBytes - half_used_);
    char* staged = staging_->half(half_) + half_used_;
    std::memcpy(staged, static_cast<const char*>(source) + done, size);
    Queued(cudaMemcpyAsync(static_cast<char*>(target) + done, staged, size, cudaMemcpyHostToDevice, stream()));
    half_used_ += size;
    done += size;
  }
}

// Uploads that still use the staging are earlier in the stream, so they end before it is overwritten.
void Stream::CopyToHost(const void* source, size_t bytes, void* target) {
  if (!Select(*this)) return;
  const auto size_at = [&](size_t at) { return std::min(bytes - at, Staging::kHalfBytes); };
  const auto fetch = [&](size_t at, int half) {
    Queued(cudaMemcpyAsync(staging_->half(half), static_cast<const char*>(source) + at, size_at(at),
                           cudaMemcpyDeviceToHost, stream()));
  };
  int half = 0;
  fetch(0, half);
  for (size_t at = 0; at < bytes && ok(); at += Staging::kHalfBytes, half ^= 1) {
    if (at + Staging::kHalfBytes < bytes) {
      Queued(cudaEventRecord(staging_->half_done[half], stream()));
      fetch(at + Staging::kHalfBytes, half ^ 1);
      WaitFor(staging_->half_done[half]);
    } else {
      Synchronize();
    }
    if (ok()) std::memcpy(static_cast<char*>(target) + at, staging_->half(half), size_at(at));
  }
}

void Stream::CopyOnDevice(const void* source, size_t bytes, void* target) {
  if (Select(*this)) Queued(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, stream()));
}

void Stream::FillOnDevice(void* target, size_t bytes, uint8_t byte) {
  if (Select(*this)) Queued(cudaMemsetAsync(target, byte, bytes, stream()));
}

}  // namespace knaster::gpu
