#include "server/scheduler/workers.h"

#include <system_error>

#include "absl/strings/str_cat.h"

namespace knaster::server {
namespace {

constexpr absl::Duration kIdleThreadLife = absl::Minutes(1);

}  // namespace

Workers::~Workers() {
  std::jthread last;
  const absl::MutexLock lock(mutex_);
  closing_ = true;
  work_arrived_.SignalAll();
  const auto all_gone = [this] { return threads_.empty(); };
  mutex_.Await(absl::Condition(&all_gone));
  last = std::move(last_ended_);
}

absl::Status Workers::Start(absl::AnyInvocable<void()> task) {
  const absl::MutexLock lock(mutex_);
  if (calls_ == most_calls_) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the daemon is serving its limit of ", most_calls_, " calls; retry, or raise --max-calls"));
  }
  if (calls_ == threads_.size()) {
    const auto own = threads_.emplace(threads_.end());
    try {
      *own = std::jthread([this, own] { Serve(own); });
    } catch (const std::system_error& error) {
      threads_.erase(own);
      return absl::ResourceExhaustedError(absl::StrCat("the system refused a thread: ", error.what()));
    }
  }
  ++calls_;
  tasks_.push_back(std::move(task));
  work_arrived_.Signal();
  return absl::OkStatus();
}

void Workers::Serve(Threads::iterator own) {
  std::jthread previous;
  const absl::MutexLock lock(mutex_);
  for (bool expired = false; !tasks_.empty() || !(expired || closing_);) {
    if (tasks_.empty()) {
      expired = work_arrived_.WaitWithTimeout(&mutex_, kIdleThreadLife);
      continue;
    }
    absl::AnyInvocable<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    mutex_.unlock();
    std::exchange(task, nullptr)();
    mutex_.lock();
    --calls_;
    expired = false;
  }
  previous = std::exchange(last_ended_, std::move(*own));
  threads_.erase(own);
}

}  // namespace knaster::server
