// A thread for each call in progress, reused between calls. Calls mostly wait, for their client or for a turn, so
// their number is bounded here and their computing by the Scheduler. Thread-safe.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <thread>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace knaster::server {

class Workers {
 public:
  explicit Workers(uint32_t most_calls) : most_calls_(most_calls) {}
  // Waits for the tasks and the threads.
  ~Workers();

  // Never waits. RESOURCE_EXHAUSTED when there are too many calls.
  absl::Status Start(absl::AnyInvocable<void()> task);

 private:
  using Threads = std::list<std::jthread>;

  void Serve(Threads::iterator own);

  const uint32_t most_calls_;
  absl::Mutex mutex_;
  absl::CondVar work_arrived_;
  std::deque<absl::AnyInvocable<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  Threads threads_ ABSL_GUARDED_BY(mutex_);
  // Each thread that ends joins the one before it. A detached one could still be freeing a library's thread-local state
  // while the process's exit tears that library down.
  std::jthread last_ended_ ABSL_GUARDED_BY(mutex_);
  // Waiting or running.
  uint32_t calls_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace knaster::server
