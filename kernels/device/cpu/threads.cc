#include "kernels/device/cpu/threads.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "kernels/device/portable.h"
#include "tbb/global_control.h"
#include "tbb/info.h"
#include "tbb/parallel_for.h"
#include "tbb/task_arena.h"

namespace knaster::cpu {
namespace {

// So many that the last one to end holds up the others little.
constexpr uint64_t kSharesPerThread = 32;

}  // namespace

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
  // In order, unlike halves that are stolen: the threads then work near each other, and a sweep that feeds on its own
  // results sees most of them.
  const uint64_t share = std::max(block, (end - begin) / (arena_->count * kSharesPerThread));
  const uint64_t shares = DivideUp(end - begin, share);
  std::atomic<uint64_t> next = 0;
  const auto take_shares = [&](uint64_t /*thread*/) {
    for (uint64_t i = next++; i < shares; i = next++) work(begin + i * share, std::min(end, begin + (i + 1) * share));
  };
  arena->execute([&] {
    tbb::parallel_for(uint64_t{0}, std::min<uint64_t>(shares, arena_->count), take_shares, tbb::simple_partitioner());
  });
  arena_->Return(std::move(arena));
}

}  // namespace knaster::cpu
