#include "client/cpp/call.h"

#include <utility>

namespace knaster::client {

Cancellation::Subscription::Subscription(Cancellation& cancellation, std::function<void()> action)
    : cancellation_(cancellation) {
  const absl::MutexLock lock(cancellation_.mutex_);
  if (cancellation_.cancelled_) action();
  action_ = cancellation_.actions_.insert(cancellation_.actions_.end(), std::move(action));
}

Cancellation::Subscription::~Subscription() {
  const absl::MutexLock lock(cancellation_.mutex_);
  cancellation_.actions_.erase(action_);
}

Cancellation::Cancellation() = default;
Cancellation::~Cancellation() = default;

void Cancellation::Cancel() {
  const absl::MutexLock lock(mutex_);
  if (std::exchange(cancelled_, true)) return;
  for (const auto& action : actions_) action();
}

bool Cancellation::cancelled() const {
  const absl::MutexLock lock(mutex_);
  return cancelled_;
}

}  // namespace knaster::client
