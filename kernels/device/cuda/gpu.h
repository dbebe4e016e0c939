// CUDA's calls act on the calling thread's current GPU. One thread may work on several in turn, even inside an
// allocation, which may evict. So whatever calls CUDA selects its GPU just before, and nothing restores the earlier
// one.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "kernels/device/device.h"

namespace knaster::gpu {

class Gpu : public Backend {
 public:
  // The ordinals of those that exist.
  static std::vector<int> InUse();

  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() override;

  cudaError_t Select() const { return cudaSetDevice(ordinal_); }

 protected:
  Gpu(int ordinal, const BackendTraits& traits, uint64_t memory_limit);

 private:
  const int ordinal_;
};

// Selects the GPU of a CUDA device. Returns whether that worked, and otherwise fails the device.
bool Select(AnyDevice& device);

}  // namespace knaster::gpu
