#include "kernels/device/cpu/threads.h"

#include <algorithm>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "tbb/blocked_range.h"
#include "tbb/global_control.h"
#include "tbb/info.h"
#include "tbb/parallel_for.h"
#include "tbb/task_arena.h"

namespace knaster::cpu {

// Each launch has an arena to itself, and the arenas share the workers. In a common one, a small launch would wait for
// a place until a large one had ended.
struct Threads::Arena {
  explicit Arena(uint32_t count) : count(count), permission(tbb::global_control::max_allowed_parallelism, count) {}

  // The one that was used last comes first, since its workers may still be awake.
  std::unique_ptr<tbb::task_arena> Take() {
    const absl::MutexLock lock(mutex);
    if (idle.empty()) return std::make_unique<tbb::task_arena>(static_cast<int>(count));
    std::unique_ptr<tbb::task_arena> arena = std::move(idle.back());
    idle.pop_back();
    return arena;
  }

  void Return(std::unique_ptr<tbb::task_arena> arena) {
    const absl::MutexLock lock(mutex);
    idle.push_back(std::move(arena));
  }

  const uint32_t count;
  // Otherwise oneTBB starts a worker for each processor but one, however many are wanted.
  tbb::global_control permission;
  absl::Mutex mutex;
  std::vector<std::unique_ptr<tbb::task_arena>> idle ABSL_GUARDED_BY(mutex);
};

uint32_t Threads::Available() { return tbb::info::default_concurrency(); }

uint32_t Threads::Slot() { return std::max(0, tbb::this_task_arena::current_thread_index()); }

Threads::Threads(uint32_t count) : arena_(count > 1 ? std::make_unique<Arena>(count) : nullptr) {}

Threads::~Threads() = default;

void Threads::Run(uint64_t begin, uint64_t end, uint64_t block, RangeWork work) {
  if (arena_ == nullptr || end - begin <= block) return work(begin, end);
  std::unique_ptr<tbb::task_arena> arena = arena_->Take();
  arena->execute([&] {
    tbb::parallel_for(tbb::blocked_range<uint64_t>(begin, end, block),
                      [&](const tbb::blocked_range<uint64_t>& range) { work(range.begin(), range.end()); });
  });
  arena_->Return(std::move(arena));
}

}  // namespace knaster::cpu
