#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace knaster {

// Reserves room in an empty vector or string and asks for huge pages there. Faulting in a large one otherwise costs
// more than filling it.
template <typename Container>
void ReserveHugePages(Container& container, size_t size) {
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  container.reserve(size);
  void* memory = container.data();
  size_t bytes = container.capacity() * sizeof(*container.data());
  if (std::align(kHugePageBytes, kHugePageBytes, memory, bytes) == nullptr) return;
  madvise(memory, bytes - bytes % kHugePageBytes, MADV_HUGEPAGE);
}

}  // namespace knaster
