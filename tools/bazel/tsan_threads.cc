// Takes the place of kernels/device/cpu/threads.cc under --config=tsan. The prebuilt oneTBB is not instrumented, so
// ThreadSanitizer would not see that a launch begins and ends. Here those two are all that orders a launch's threads,
// and each has its fixed share of the blocks, so a race is found however the threads happen to be scheduled.
#include <semaphore.h>

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "kernels/device/cpu/threads.h"
#include "kernels/device/portable.h"

namespace knaster::cpu {
namespace {

thread_local uint32_t slot = 0;

// The sanitizer knows POSIX's. std::binary_semaphore spins.
class Signal {
 public:
  Signal() { sem_init(&semaphore_, 0, 0); }
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal() { sem_destroy(&semaphore_); }

  void Send() { sem_post(&semaphore_); }
  void Await() {
    while (sem_wait(&semaphore_) != 0) continue;
  }

 private:
  sem_t semaphore_{};
};

// It shares no lock with the others, since that would order a late one after an early one.
class Worker {
 public:
  using Job = absl::FunctionRef<void()>;

  explicit Worker(uint32_t number)
      : thread_([this, number] {
          slot = number;
          for (started_.Await(); job_ != nullptr; started_.Await()) {
            (*job_)();
            ended_.Send();
          }
        }) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { Start(nullptr); }

  void Start(const Job* job) {
    job_ = job;
    started_.Send();
  }
  void Await() { ended_.Await(); }

 private:
  Signal started_;
  Signal ended_;
  const Job* job_ = nullptr;
  std::jthread thread_;
};

using Workers = std::vector<std::unique_ptr<Worker>>;

}  // namespace

// Each launch has its workers to itself.
struct Threads::Arena {
  explicit Arena(uint32_t count) : count(count) {}

  Workers Take() {
    const std::lock_guard lock(mutex);
    Workers workers;
    if (idle.empty()) {
      for (uint32_t number = 1; number < count; ++number) workers.push_back(std::make_unique<Worker>(number));
    } else {
      workers = std::move(idle.back());
      idle.pop_back();
    }
    return workers;
  }

  void Return(Workers workers) {
    const std::lock_guard lock(mutex);
    idle.push_back(std::move(workers));
  }

  const uint32_t count;
  std::mutex mutex;
  std::vector<Workers> idle;
};

uint32_t Threads::Available() { return std::max(2U, std::thread::hardware_concurrency()); }

uint32_t Threads::Slot() { return slot; }

Threads::Threads(uint32_t count) : arena_(count > 1 ? std::make_unique<Arena>(count) : nullptr) {}

Threads::~Threads() = default;

void Threads::Run(uint64_t begin, uint64_t end, uint64_t block, RangeWork work) {
  if (arena_ == nullptr || end - begin <= block) return work(begin, end);
  const uint64_t blocks = DivideUp(end - begin, block);
  const auto take_blocks = [&] {
    for (uint64_t i = slot; i < blocks; i += arena_->count) {
      work(begin + i * block, std::min(end, begin + (i + 1) * block));
    }
  };
  const Worker::Job job = take_blocks;
  Workers workers = arena_->Take();
  const uint64_t busy = std::min<uint64_t>(workers.size(), blocks - 1);
  for (uint64_t i = 0; i < busy; ++i) workers[i]->Start(&job);
  const uint32_t outer_slot = std::exchange(slot, 0);
  job();
  slot = outer_slot;
  for (uint64_t i = 0; i < busy; ++i) workers[i]->Await();
  arena_->Return(std::move(workers));
}

}  // namespace knaster::cpu
