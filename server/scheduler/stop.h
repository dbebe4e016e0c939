// Why a request should end early: its client has gone, or its deadline has passed. Thread-safe.
#pragma once

#include <atomic>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"

namespace knaster::server {

class Stop {
 public:
  explicit Stop(absl::Time deadline = absl::InfiniteFuture()) : deadline_(deadline) {}

  void Cancel() { cancelled_.store(true, std::memory_order_relaxed); }

  absl::Status Check() const {
    if (deadline_ != absl::InfiniteFuture() && absl::Now() >= deadline_) {
      return absl::DeadlineExceededError("the deadline passed before the work was done");
    }
    return cancelled_.load(std::memory_order_relaxed) ? absl::CancelledError("the call was cancelled")
                                                      : absl::OkStatus();
  }

  // Waits until `ready()` holds or the request should end.
  template <typename Ready>
  absl::Status Await(absl::Mutex& mutex, Ready ready) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    constexpr absl::Duration kPollInterval = absl::Milliseconds(20);
    while (!mutex.AwaitWithTimeout(absl::Condition(&ready), kPollInterval)) {
      if (absl::Status status = Check(); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

 private:
  const absl::Time deadline_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace knaster::server
