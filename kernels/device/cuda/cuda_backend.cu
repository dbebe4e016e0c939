#include "absl/strings/str_cat.h"
#include "kernels/device/backend.h"
#include "kernels/device/cuda/cuda_device.cuh"

namespace knaster {
namespace {

// A wave is then 16M items: some milliseconds of scattered accesses.
constexpr uint32_t kDefaultBlockSize = 256;
constexpr uint32_t kDefaultBlocksPerWave = 65536;

// The oldest architecture that the build has code for.
constexpr int kLeastMajorVersion = 8;

class CudaBackend final : public Backend {
 public:
  CudaBackend(const BackendTraits& traits, uint64_t memory_limit, cudaMemPool_t pool)
      : Backend(traits, memory_limit), pool_(pool) {}

  ~CudaBackend() override {
    cudaDeviceSynchronize();
    cudaMemPoolDestroy(pool_);
  }

  std::unique_ptr<AnyDevice> NewDevice(StopCheck stop_check) override {
    return std::make_unique<CudaDevice>(*this, staging_, std::move(stop_check));
  }

  void Trim() override {
    cudaStreamSynchronize(gpu::ThisThreadsStream());
    cudaMemPoolTrimTo(pool_, 0);
  }

 private:
  absl::StatusOr<void*> Allocate(size_t bytes) override {
    void* data = nullptr;
    const cudaError_t error = cudaMallocFromPoolAsync(&data, bytes, pool_, gpu::ThisThreadsStream());
    if (error != cudaSuccess) return gpu::ToStatus(error);
    return data;
  }

  void Free(void* data, size_t) override { cudaFreeAsync(data, gpu::ThisThreadsStream()); }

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
cudaError_t CreatePool(cudaMemPool_t& pool) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  if (const cudaError_t error = cudaMemPoolCreate(&pool, &properties); error != cudaSuccess) return error;
  uint64_t keep_all = UINT64_MAX;
  return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
}

}  // namespace

CudaDevice& AsCudaDevice(AnyDevice& device) { return static_cast<CudaDevice&>(device); }

absl::StatusOr<std::unique_ptr<Backend>> NewCudaBackend(const BackendOptions& options) {
  if (absl::Status status = CheckBackendOptions(options); !status.ok()) return status;

  int device_count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&device_count); error != cudaSuccess) return Unusable(error);
  cudaDeviceProp properties{};
  if (const cudaError_t error = cudaGetDeviceProperties(&properties, 0); error != cudaSuccess) return Unusable(error);
  if (properties.major < kLeastMajorVersion) {
    return Unusable(absl::StrCat(properties.name, " has compute capability ", properties.major, ".", properties.minor,
                                 ", and ", kLeastMajorVersion, ".0 is needed"));
  }
  const uint32_t block_size = options.block_size.value_or(kDefaultBlockSize);
  if (block_size % gpu::kWarpSize != 0 || block_size > gpu::kLargestBlock) {
    return absl::InvalidArgumentError(
        absl::StrCat("the block size is ", block_size, ", but on CUDA it must be a multiple of 32 up to 1024"));
  }
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  if (const cudaError_t error = cudaMemGetInfo(&free_bytes, &total_bytes); error != cudaSuccess) return Unusable(error);
  cudaMemPool_t pool = nullptr;
  if (const cudaError_t error = CreatePool(pool); error != cudaSuccess) return Unusable(error);

  const auto processors = static_cast<uint32_t>(properties.multiProcessorCount);
  const BackendTraits traits{.kind = BackendKind::kCuda,
                             .name = properties.name,
                             .processors = processors,
                             .block_size = block_size,
                             .blocks_per_wave = options.blocks_per_wave.value_or(kDefaultBlocksPerWave),
                             .narrow_limit = uint64_t{block_size} * 32,
                             .serial_limit = block_size / 2,
                             .speedup = uint64_t{processors} * gpu::kWarpSize};
  return std::make_unique<CudaBackend>(traits, options.memory_limit.value_or(free_bytes / 10 * 9), pool);
}

}  // namespace knaster
