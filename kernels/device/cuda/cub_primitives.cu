// The only file that instantiates CUB, which is slow to compile.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/device/cuda/cuda_device.cuh"
#include "kernels/device/cuda/gpu.h"

namespace knaster {

void CudaDevice::Sort(uint64_t* keys, uint64_t count) {
  const Buffer<uint64_t> moved = SortHereOrElsewhere(keys, count, {0, 64});
  Copy(moved.data(), moved.size(), keys);
}

void CudaDevice::SortByBits(Buffer<uint64_t>& keys, KeyBits bits) {
  if (records_) return Sort(keys);
  Buffer<uint64_t> moved = SortHereOrElsewhere(keys.data(), keys.size(), bits);
  if (!moved.empty()) keys = std::move(moved);
}

Buffer<uint64_t> CudaDevice::SortHereOrElsewhere(uint64_t* keys, uint64_t count, KeyBits bits) {
  if (count < 2 || bits.begin >= bits.end) return {};
  // CUB takes a pass for each few bits, however few the keys.
  if (count <= 2 * gpu::kLargestBlock) {
    InOneBlock<gpu::SortStep>(DivideUp(count, 2 * gpu::kWarpSize) * gpu::kWarpSize, keys, count);
    return {};
  }
  Buffer<uint64_t> spare = Allocate<uint64_t>(count);
  if (!ok() || !gpu::Select(*this)) return {};
  cub::DoubleBuffer<uint64_t> both(keys, spare.data());
  size_t scratch_bytes = 0;
  const auto sort = [&](void* scratch) {
    return cub::DeviceRadixSort::SortKeys(scratch, scratch_bytes, both, count, static_cast<int>(bits.begin),
                                          static_cast<int>(bits.end), stream());
  };
  Fail(gpu::ToStatus(sort(nullptr)));
  Buffer<char> scratch = Allocate<char>(scratch_bytes + 1);
  if (!ok() || !gpu::Select(*this)) return {};
  Queued(sort(scratch.data()));
  ++counters_.launches;
  return both.Current() == keys ? Buffer<uint64_t>() : std::move(spare);
}

void CudaDevice::ExclusiveScan(uint64_t* values, uint64_t count) {
  if (count == 0 || !ok() || !gpu::Select(*this)) return;
  if (count <= gpu::OffsetsStep::kMostItems) {
    return InOneBlock<gpu::ScanStep>(gpu::OffsetsStep::ThreadsFor(count), values, count);
  }
  size_t scratch_bytes = 0;
  const auto scan = [&](void* scratch) {
    return cub::DeviceScan::ExclusiveSum(scratch, scratch_bytes, values, values, count, stream());
  };
  Fail(gpu::ToStatus(scan(nullptr)));
  Buffer<char> scratch = Allocate<char>(scratch_bytes + 1);
  if (!ok() || !gpu::Select(*this)) return;
  Queued(scan(scratch.data()));
  ++counters_.launches;
}

}  // namespace knaster
