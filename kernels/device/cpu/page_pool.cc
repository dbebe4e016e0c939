#include "kernels/device/cpu/page_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "kernels/device/portable.h"

namespace knaster::cpu {
namespace {

constexpr size_t kPageBytes = size_t{4} << 10;
constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr size_t kMostIdleBytes = size_t{256} << 20;
constexpr size_t kMostDroppedSizes = 256;

#ifdef __SANITIZE_ADDRESS__
// The sanitizer sees the bounds of the heap's blocks only.
constexpr size_t kLeastMappedBytes = SIZE_MAX;
#else
constexpr size_t kLeastMappedBytes = size_t{256} << 10;
#endif

size_t RoundUp(size_t bytes, size_t unit) { return DivideUp(bytes, unit) * unit; }

void* Map(size_t bytes) {
  // A huge page needs an aligned address, so map more and cut off both ends.
  const size_t padded = bytes + kHugePageBytes;
  void* mapping = mmap(nullptr, padded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<uintptr_t>(mapping);
  const size_t lead = RoundUp(address, kHugePageBytes) - address;
  char* data = static_cast<char*>(mapping) + lead;
  if (lead > 0) munmap(mapping, lead);
  munmap(data + bytes, padded - lead - bytes);
  madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

}  // namespace

void* PagePool::Allocate(size_t bytes) {
  if (bytes < kLeastMappedBytes) return std::malloc(bytes);
  bytes = RoundUp(bytes, kPageBytes);
  {
    const absl::MutexLock lock(mutex_);
    if (const auto block = std::ranges::find(idle_, bytes, &Block::bytes); block != idle_.end()) {
      void* data = block->data;
      idle_bytes_ -= bytes;
      idle_.erase(block);
      return data;
    }
  }
  return MapAnew(bytes);
}

// A new size means that the work has changed, and dropping the idle blocks keeps them from adding to the peak. One that
// was dropped means that the work repeats.
void* PagePool::MapAnew(size_t bytes) {
  std::vector<Block> dropped;
  {
    const absl::MutexLock lock(mutex_);
    if (std::erase(dropped_sizes_, bytes) == 0) {
      dropped.swap(idle_);
      idle_bytes_ = 0;
      if (dropped_sizes_.size() > kMostDroppedSizes) dropped_sizes_.clear();
      for (const Block& block : dropped) dropped_sizes_.push_back(block.bytes);
    }
  }
  for (const Block& block : dropped) munmap(block.data, block.bytes);
  return Map(bytes);
}

void* PagePool::Extend(void* data, size_t bytes, size_t more_bytes) {
  // The pages of a smaller block are not huge, and would stay so.
  if (bytes < 2 * kHugePageBytes) return nullptr;
  // Only under the sanitizer, where growth should count against the limit as it does otherwise.
  if (bytes < kLeastMappedBytes) return std::realloc(data, more_bytes);
  more_bytes = RoundUp(more_bytes, kPageBytes);
  void* target = MapAnew(more_bytes);
  if (target == nullptr) return nullptr;
  if (mremap(data, RoundUp(bytes, kPageBytes), more_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target)
    return target;
  // The failed call may have unmapped the target, and another thread may have it by now, so it is not unmapped here.
  return nullptr;
}

void PagePool::Free(void* data, size_t bytes) {
  if (bytes < kLeastMappedBytes) return std::free(data);
  bytes = RoundUp(bytes, kPageBytes);
  {
    const absl::MutexLock lock(mutex_);
    if (idle_bytes_ + bytes <= kMostIdleBytes) {
      idle_.push_back({data, bytes});
      idle_bytes_ += bytes;
      return;
    }
  }
  munmap(data, bytes);
}

void PagePool::Trim() {
  std::vector<Block> idle;
  {
    const absl::MutexLock lock(mutex_);
    idle.swap(idle_);
    dropped_sizes_.clear();
    idle_bytes_ = 0;
  }
  for (const Block& block : idle) munmap(block.data, block.bytes);
}

}  // namespace knaster::cpu
