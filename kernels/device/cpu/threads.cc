#include "kernels/device/cpu/threads.h"

#include <algorithm>

#include "tbb/blocked_range.h"
#include "tbb/global_control.h"
#include "tbb/info.h"
#include "tbb/parallel_for.h"
#include "tbb/task_arena.h"

namespace knaster::cpu {

struct Threads::Arena {
  explicit Arena(uint32_t count)
      : permission(tbb::global_control::max_allowed_parallelism, std::max(count, Available())),
        arena(static_cast<int>(count)) {}

  // Without it oneTBB starts no more threads than there are processors.
  tbb::global_control permission;
  tbb::task_arena arena;
};

uint32_t Threads::Available() { return tbb::info::default_concurrency(); }

uint32_t Threads::Slot() { return std::max(0, tbb::this_task_arena::current_thread_index()); }

Threads::Threads(uint32_t count) : arena_(count > 1 ? std::make_unique<Arena>(count) : nullptr) {}

Threads::~Threads() = default;

void Threads::Run(uint64_t begin, uint64_t end, uint64_t block, RangeWork work) {
  if (arena_ == nullptr || end - begin <= block) return work(begin, end);
  arena_->arena.execute([&] {
    // Isolated, so that a small request that waits for its last block does not pick up a large one's work.
    tbb::this_task_arena::isolate([&] {
      tbb::parallel_for(tbb::blocked_range<uint64_t>(begin, end, block),
                        [&](const tbb::blocked_range<uint64_t>& range) { work(range.begin(), range.end()); });
    });
  });
}

}  // namespace knaster::cpu
