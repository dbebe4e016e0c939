#include "kernels/device/cpu/cpu_device.h"

#include <cstring>
#include <numeric>

namespace knaster {
namespace {

// Copies, fills and scans do so little an item that their blocks must be this much larger to be worth a thread.
constexpr uint64_t kBytesPerBlockItem = 256;

}  // namespace

CpuDevice& AsCpuDevice(AnyDevice& device) { return static_cast<CpuDevice&>(device); }

void ForEachOnHost(Backend& cpu, uint64_t count, absl::FunctionRef<void(uint64_t)> work) {
  AsCpuDevice(*cpu.NewDevice(nullptr)).Launch(count, 1, [&](uint64_t begin, uint64_t end) {
    for (uint64_t i = begin; i < end; ++i) work(i);
  });
}

void CpuDevice::Launch(uint64_t count, uint64_t block, cpu::RangeWork work) {
  const uint64_t wave = std::min(block, UINT64_MAX / traits().blocks_per_wave) * traits().blocks_per_wave;
  for (uint64_t begin = 0; begin < count && KeepGoing();) {
    const uint64_t end = begin + std::min(wave, count - begin);
    ++counters_.launches;
    threads_.Run(begin, end, block, work);
    begin = end;
  }
}

void CpuDevice::ExclusiveScan(uint64_t* first_value, uint64_t count) {
  const std::span values(first_value, count);
  const uint64_t block = traits().block_size * kBytesPerBlockItem / sizeof(uint64_t);
  const auto bounds = [&](uint64_t i) {
    return std::pair(values.data() + i * block, values.data() + std::min(values.size(), (i + 1) * block));
  };
  std::vector<uint64_t> sums(DivideUp(values.size(), block));
  if (sums.empty()) return;
  Launch(sums.size() - 1, 1, [&](uint64_t begin, uint64_t end) {
    for (uint64_t i = begin; i < end; ++i) sums[i] = std::reduce(bounds(i).first, bounds(i).second);
  });
  std::exclusive_scan(sums.begin(), sums.end(), sums.begin(), uint64_t{0});
  Launch(sums.size(), 1, [&](uint64_t begin, uint64_t end) {
    for (uint64_t i = begin; i < end; ++i) {
      const auto [first, last] = bounds(i);
      std::exclusive_scan(first, last, first, sums[i]);
    }
  });
}

void CpuDevice::CopyToDevice(const void* source, size_t bytes, void* target) { std::memcpy(target, source, bytes); }

void CpuDevice::CopyToHost(const void* source, size_t bytes, void* target) { std::memcpy(target, source, bytes); }

void CpuDevice::CopyOnDevice(const void* source, size_t bytes, void* target) {
  Launch(bytes, traits().block_size * kBytesPerBlockItem, [&](uint64_t begin, uint64_t end) {
    std::memcpy(static_cast<char*>(target) + begin, static_cast<const char*>(source) + begin, end - begin);
  });
}

void CpuDevice::FillOnDevice(void* target, size_t bytes, uint8_t byte) {
  Launch(bytes, traits().block_size * kBytesPerBlockItem,
         [&](uint64_t begin, uint64_t end) { std::memset(static_cast<char*>(target) + begin, byte, end - begin); });
}

}  // namespace knaster
