// The worker threads that all requests share. Thread-safe. It keeps oneTBB's headers out of the kernels.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"

namespace knaster::cpu {

using RangeWork = absl::FunctionRef<void(uint64_t begin, uint64_t end)>;

class Threads {
 public:
  // The processors that this process may use.
  static uint32_t Available();

  // Within `work`, a number below `count` that no other thread of that launch has.
  static uint32_t Slot();

  // The calling thread of a launch counts as one of `count`.
  explicit Threads(uint32_t count);
  ~Threads();

  // Covers [begin, end) with ranges of about `block` items or more. One block runs on the calling thread alone.
  void Run(uint64_t begin, uint64_t end, uint64_t block, RangeWork work);

 private:
  struct Arena;
  std::unique_ptr<Arena> arena_;
};

}  // namespace knaster::cpu
