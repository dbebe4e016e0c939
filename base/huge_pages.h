#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace knaster {

// Faulting in a large array otherwise costs more than filling it.
inline void AskForHugePages(void* memory, size_t bytes) {
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  if (std::align(kHugePageBytes, kHugePageBytes, memory, bytes) == nullptr) return;
  madvise(memory, bytes - bytes % kHugePageBytes, MADV_HUGEPAGE);
}

// For an empty vector or string.
template <typename Container>
void ReserveHugePages(Container& container, size_t size) {
  container.reserve(size);
  AskForHugePages(container.data(), container.capacity() * sizeof(*container.data()));
}

// For a container that grows by itself.
template <typename T>
struct HugePageAllocator {
  using value_type = T;

  HugePageAllocator() = default;
  template <typename Other>
  HugePageAllocator(const HugePageAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) {
    T* memory = std::allocator<T>().allocate(count);
    AskForHugePages(memory, count * sizeof(T));
    return memory;
  }
  void deallocate(T* memory, size_t count) { std::allocator<T>().deallocate(memory, count); }
  bool operator==(const HugePageAllocator&) const = default;
};

}  // namespace knaster
