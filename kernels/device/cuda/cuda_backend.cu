#include "absl/strings/str_cat.h"
#include "kernels/device/cuda/cuda_device.cuh"
#include "kernels/device/cuda/gpu.h"
#include "kernels/device/defaults.h"
#include "kernels/device/gpus.h"

namespace knaster {
namespace {

// The oldest architecture that the build has code for.
constexpr int kLeastMajorVersion = 8;

class CudaBackend final : public gpu::Gpu {
 public:
  CudaBackend(int ordinal, const BackendTraits& traits, uint64_t memory_limit, cudaMemPool_t pool)
      : Gpu(ordinal, traits, memory_limit), pool_(pool) {}

  ~CudaBackend() override {
    Select();
    cudaDeviceSynchronize();
    cudaMemPoolDestroy(pool_);
  }

  std::unique_ptr<AnyDevice> NewDevice(StopCheck stop_check) override {
    return std::make_unique<CudaDevice>(*this, staging_, std::move(stop_check));
  }

  void Trim() override {
    if (Select() != cudaSuccess) return;
    cudaStreamSynchronize(gpu::ThisThreadsStream());
    cudaMemPoolTrimTo(pool_, 0);
  }

 private:
  absl::StatusOr<void*> Allocate(size_t bytes) override {
    void* data = nullptr;
    cudaError_t error = Select();
    if (error == cudaSuccess) error = cudaMallocFromPoolAsync(&data, bytes, pool_, gpu::ThisThreadsStream());
    if (error != cudaSuccess) return gpu::ToStatus(error);
    return data;
  }

  void Free(void* data, size_t) override {
    if (Select() == cudaSuccess) cudaFreeAsync(data, gpu::ThisThreadsStream());
  }

  cudaMemPool_t pool_;
  gpu::StagingPool staging_;
};

absl::Status Unusable(std::string_view reason) {
  return absl::UnavailableError(absl::StrCat("no usable GPU: ", reason));
}

absl::Status Unusable(cudaError_t error) {
  if (error == cudaErrorInsufficientDriver) return Unusable("there is no NVIDIA driver of version 580 or newer");
  return Unusable(gpu::ToStatus(error).message());
}

// The pool keeps what requests free, since its default is to give memory back at every wait.
cudaError_t CreatePool(int ordinal, cudaMemPool_t& pool) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = ordinal;
  if (const cudaError_t error = cudaMemPoolCreate(&pool, &properties); error != cudaSuccess) return error;
  uint64_t keep_all = UINT64_MAX;
  return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
}

}  // namespace

CudaDevice& AsCudaDevice(AnyDevice& device) { return static_cast<CudaDevice&>(device); }

absl::StatusOr<uint32_t> CountGpus() {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) return Unusable(error);
  if (count == 0) return Unusable(cudaErrorNoDevice);
  return count;
}

// An error is sticky when it comes again after it was cleared, which needs no list of codes. A GPU that is only full
// recovers.
absl::Status StickyCudaError() {
  for (const int ordinal : gpu::Gpu::InUse()) {
    const auto wait = [ordinal] {
      const cudaError_t error = cudaSetDevice(ordinal);
      return gpu::ToStatus(error != cudaSuccess ? error : cudaStreamSynchronize(gpu::ThisThreadsStream()));
    };
    if (wait().ok()) continue;
    if (absl::Status again = wait(); !again.ok() && !absl::IsResourceExhausted(again)) return again;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Backend>> NewCudaBackend(const BackendOptions& options) {
  return NewCudaBackend(options, 0);
}

absl::StatusOr<std::unique_ptr<Backend>> NewCudaBackend(const BackendOptions& options, uint32_t ordinal) {
  if (absl::Status status = CheckBackendOptions(options); !status.ok()) return status;

  const absl::StatusOr<uint32_t> count = CountGpus();
  if (!count.ok()) return count.status();
  if (ordinal >= *count) return Unusable(absl::StrCat("there is no GPU ", ordinal, " among the ", *count));
  const auto id = static_cast<int>(ordinal);
  cudaDeviceProp properties{};
  if (const cudaError_t error = cudaGetDeviceProperties(&properties, id); error != cudaSuccess) return Unusable(error);
  if (properties.major < kLeastMajorVersion) {
    return Unusable(absl::StrCat(properties.name, " has compute capability ", properties.major, ".", properties.minor,
                                 ", and ", kLeastMajorVersion, ".0 is needed"));
  }
  const uint32_t block_size = options.block_size.value_or(kCudaDefaults.block_size);
  if (block_size % gpu::kWarpSize != 0 || block_size > gpu::kLargestBlock) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the block size is ", block_size, ", but on CUDA it must be a multiple of 32 up to ", gpu::kLargestBlock));
  }
  if (const cudaError_t error = cudaSetDevice(id); error != cudaSuccess) return Unusable(error);
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  if (const cudaError_t error = cudaMemGetInfo(&free_bytes, &total_bytes); error != cudaSuccess) return Unusable(error);
  cudaMemPool_t pool = nullptr;
  if (const cudaError_t error = CreatePool(id, pool); error != cudaSuccess) return Unusable(error);

  const auto processors = static_cast<uint32_t>(properties.multiProcessorCount);
  const BackendTraits traits{.kind = BackendKind::kCuda,
                             .name = properties.name,
                             .processors = processors,
                             .block_size = block_size,
                             .blocks_per_wave = options.blocks_per_wave.value_or(kCudaDefaults.blocks_per_wave),
                             .narrow_limit = uint64_t{block_size} * 32,
                             .serial_limit = block_size / 2,
                             .speedup = uint64_t{processors} * gpu::kWarpSize};
  return std::make_unique<CudaBackend>(id, traits, options.memory_limit.value_or(free_bytes / 100 * kGpuMemoryPercent),
                                       pool);
}

}  // namespace knaster
