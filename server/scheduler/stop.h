// Why a request should end early. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "server/scheduler/hold.h"

namespace knaster::server {

class Stop {
 public:
  // `deadline` is the client's, and `longest_time` the daemon's.
  explicit Stop(absl::Time deadline = absl::InfiniteFuture(), absl::Duration longest_time = absl::InfiniteDuration())
      : deadline_(deadline), longest_time_(longest_time), last_moment_(absl::Now() + longest_time) {}

  void Cancel() { Raise(kByClient); }
  void CancelForOperator() { Raise(kByOperator); }

  // The request keeps nothing, and must not hold up those that wait for its image.
  void GiveWay() const { Raise(kInTheWay); }

  // Unlike the others, this reason passes: the request gives its memory to others, and may then begin again.
  void Yield() { Raise(kYielding); }
  void EndYield() { reasons_.fetch_and(~kYielding, std::memory_order_relaxed); }

  // The client must have taken what is being written to it by then. InfiniteFuture while nothing is.
  void ExpectClientBy(absl::Time time) { client_due_nanos_.store(absl::ToUnixNanos(time), std::memory_order_relaxed); }

  absl::Status Check() const;

  // Waits until `ready()` holds or the request should end.
  template <typename Ready>
  absl::Status Await(absl::Mutex& mutex, Ready ready) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    while (!mutex.AwaitWithTimeout(absl::Condition(&ready), kPollInterval)) {
      if (absl::Status status = Check(); !status.ok()) return status;
    }
    return absl::OkStatus();
  }

  // While the hold lasts, the request's own thread does the chore whenever it polls, and while it waits for a turn or
  // for its client. Only that thread may call these three.
  Hold SetChore(absl::AnyInvocable<void()> chore) const {
    chore_ = std::move(chore);
    return Hold([this] { chore_ = nullptr; });
  }
  void DoChore() const {
    if (chore_) chore_();
  }
  void DoChore(absl::Mutex& held) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(held) {
    if (!chore_) return;
    held.unlock();
    const absl::Cleanup lock_again = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { held.lock(); };
    chore_();
  }

  static constexpr absl::Duration kPollInterval = absl::Milliseconds(20);

 private:
  static constexpr uint32_t kByClient = 1;
  static constexpr uint32_t kByOperator = 2;
  static constexpr uint32_t kYielding = 4;
  static constexpr uint32_t kInTheWay = 8;

  void Raise(uint32_t reason) const { reasons_.fetch_or(reason, std::memory_order_relaxed); }

  const absl::Time deadline_;
  const absl::Duration longest_time_;
  const absl::Time last_moment_;
  std::atomic<int64_t> client_due_nanos_ = INT64_MAX;
  mutable std::atomic<uint32_t> reasons_ = 0;
  mutable absl::AnyInvocable<void()> chore_;
};

}  // namespace knaster::server
