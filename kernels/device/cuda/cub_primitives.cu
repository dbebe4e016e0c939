// The only file that instantiates CUB, which is slow to compile.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/device/cuda/cuda_device.cuh"
#include "kernels/device/cuda/gpu.h"

namespace knaster {

void CudaDevice::Sort(Buffer<uint64_t>& keys) { SortByBits(keys, {0, 64}); }

void CudaDevice::SortByBits(Buffer<uint64_t>& keys, KeyBits bits) {
  if (records_) return Sort(keys);
  if (keys.size() < 2 || bits.begin >= bits.end) return;
  // CUB takes a pass for each few bits, however few the keys.
  if (keys.size() <= 2 * gpu::kLargestBlock) {
    return InOneBlock<gpu::SortStep>(DivideUp(keys.size(), 2 * gpu::kWarpSize) * gpu::kWarpSize, keys);
  }
  Buffer<uint64_t> spare = Allocate<uint64_t>(keys.size());
  if (!ok() || !gpu::Select(*this)) return;
  cub::DoubleBuffer<uint64_t> both(keys.data(), spare.data());
  size_t scratch_bytes = 0;
  const auto sort = [&](void* scratch) {
    return cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, both, keys.size(), static_cast<int>(bits.begin),
                                          static_cast<int>(bits.end), stream());
  };
  Fail(gpu::ToStatus(sort(nullptr)));
  Buffer<char> scratch = Allocate<char>(scratch_bytes + 1);
  if (!ok() || !gpu::Select(*this)) return;
  Queued(sort(scratch.data()));
  ++counters_.launches;
  if (both.Current() != keys.data()) keys = std::move(spare);
}

void CudaDevice::ExclusiveScan(Buffer<uint64_t>& values) {
  if (values.empty() || !ok() || !gpu::Select(*this)) return;
  if (values.size() <= gpu::OffsetsStep::kMostItems) {
    return InOneBlock<gpu::ScanStep>(gpu::OffsetsStep::ThreadsFor(values.size()), values);
  }
  size_t scratch_bytes = 0;
  const auto scan = [&](void* scratch) {
    return cub::DeviceScan::ExclusiveSum(scratch, scratch_bytes, values.data(), values.data(), values.size(), stream());
  };
  Fail(gpu::ToStatus(scan(nullptr)));
  Buffer<char> scratch = Allocate<char>(scratch_bytes + 1);
  if (!ok() || !gpu::Select(*this)) return;
  Queued(scan(scratch.data()));
  ++counters_.launches;
}

}  // namespace knaster
