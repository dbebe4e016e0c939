#include "server/scheduler/workers.h"

#include <system_error>
#include <thread>

#include "absl/strings/str_cat.h"

namespace knaster::server {
namespace {

constexpr absl::Duration kIdleThreadLife = absl::Minutes(1);

}  // namespace

Workers::~Workers() {
  const absl::MutexLock lock(mutex_);
  closing_ = true;
  work_arrived_.SignalAll();
  const auto all_gone = [this] { return threads_ == 0; };
  mutex_.Await(absl::Condition(&all_gone));
}

absl::Status Workers::Start(absl::AnyInvocable<void()> task) {
  const absl::MutexLock lock(mutex_);
  if (calls_ == most_calls_) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the daemon is serving its limit of ", most_calls_, " calls; retry, or raise --max-calls"));
  }
  if (calls_ == threads_) {
    try {
      std::thread(&Workers::Serve, this).detach();
    } catch (const std::system_error& error) {
      return absl::ResourceExhaustedError(absl::StrCat("the system refused a thread: ", error.what()));
    }
    ++threads_;
  }
  ++calls_;
  tasks_.push_back(std::move(task));
  work_arrived_.Signal();
  return absl::OkStatus();
}

void Workers::Serve() {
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
  --threads_;
}

}  // namespace knaster::server
