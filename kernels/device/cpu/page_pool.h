// Memory for the CPU device: large blocks are mapped on huge pages, and a few freed ones are kept, so that a repeated
// query does not fault its scratch in again. Thread-safe.
#pragma once

#include <cstddef>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace knaster::cpu {

class PagePool {
 public:
  PagePool() = default;
  PagePool(const PagePool&) = delete;
  PagePool& operator=(const PagePool&) = delete;
  ~PagePool() { Trim(); }

  // Null when the system has no memory.
  void* Allocate(size_t bytes);
  void Free(void* data, size_t bytes);
  // Moves a mapped block's pages to the start of a larger one. Null when it cannot, which leaves the block as it was.
  void* Extend(void* data, size_t bytes, size_t more_bytes);
  void Trim();

 private:
  struct Block {
    void* data;
    size_t bytes;
  };

  void* MapAnew(size_t bytes);

  absl::Mutex mutex_;
  std::vector<Block> idle_ ABSL_GUARDED_BY(mutex_);
  std::vector<size_t> dropped_sizes_ ABSL_GUARDED_BY(mutex_);
  size_t idle_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace knaster::cpu
