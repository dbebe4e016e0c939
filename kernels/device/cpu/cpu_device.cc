#include "kernels/device/cpu/cpu_device.h"

#include <cstring>
#include <numeric>

#include "hwy/contrib/sort/vqsort.h"

namespace knaster {
namespace {

// Copies, fills and scans do so little an item that their blocks must be this much larger to be worth a thread.
constexpr uint64_t kBytesPerBlockItem = 256;

}  // namespace

CpuDevice& AsCpuDevice(AnyDevice& device) { return static_cast<CpuDevice&>(device); }

void CpuDevice::Launch(uint64_t count, uint64_t block, cpu::RangeWork work) {
  const uint64_t wave = std::min(block, UINT64_MAX / traits().blocks_per_wave) * traits().blocks_per_wave;
  for (uint64_t begin = 0; begin < count && KeepGoing();) {
    const uint64_t end = begin + std::min(wave, count - begin);
    ++counters_.launches;
    threads_.Run(begin, end, block, work);
    begin = end;
  }
}

// Halves the keys around their median, in place, until there is a part for each thread and no part is longer than a
// wave. Then each part is sorted alone.
void CpuDevice::Sort(Buffer<uint64_t>& keys) {
  const uint64_t size = keys.size();
  if (size < 2) return;
  const uint64_t shortest = uint64_t{traits().block_size} * 16;
  const uint64_t longest = std::max(shortest, uint64_t{traits().block_size} * traits().blocks_per_wave);
  uint64_t length = size;
  const auto for_each_part = [&](auto work) {
    const uint64_t parts = DivideUp(size, length);
    for (uint64_t first = 0; first < parts && KeepGoing(); first += traits().processors) {
      ++counters_.launches;
      threads_.Run(first, std::min(parts, first + traits().processors), 1, [&](uint64_t begin, uint64_t end) {
        for (uint64_t at = begin * length; at < end * length; at += length) {
          work(keys.data() + at, std::min(length, size - at));
        }
      });
    }
  };

  int halvings = 0;
  while ((size >> halvings) > shortest && ((size >> halvings) > longest || (1U << halvings) < traits().processors)) {
    ++halvings;
  }
  length = DivideUp(size, uint64_t{1} << halvings) << halvings;
  for (; halvings > 0; --halvings, length /= 2) {
    for_each_part([&](uint64_t* part, uint64_t part_size) {
      if (length / 2 < part_size) hwy::VQSelect(part, part_size, length / 2, hwy::SortAscending());
    });
  }
  for_each_part([](uint64_t* part, uint64_t part_size) { hwy::VQSort(part, part_size, hwy::SortAscending()); });
}

void CpuDevice::ExclusiveScan(Buffer<uint64_t>& values) {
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
