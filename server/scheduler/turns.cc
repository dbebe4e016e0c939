#include "server/scheduler/turns.h"

namespace knaster::server {

absl::StatusOr<Hold> Turns::Take(const Stop& stop) {
  const absl::MutexLock lock(mutex_);
  const auto place = queue_.insert(queue_.end(), &stop);
  absl::Status status = stop.Await(mutex_, [&] { return running_ < count_ && place == queue_.begin(); });
  queue_.erase(place);
  if (!status.ok()) return status;
  ++running_;
  return Hold([this] {
    const absl::MutexLock lock(mutex_);
    --running_;
  });
}

Turns::Load Turns::load() const {
  const absl::MutexLock lock(mutex_);
  return {running_, static_cast<uint32_t>(queue_.size())};
}

}  // namespace knaster::server
