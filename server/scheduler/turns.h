// Lets a bounded number of requests do something at once, such as compile, in order of arrival. Thread-safe.
// A request keeps its turn to the end, so it must not wait for another request meanwhile.
#pragma once

#include <cstdint>
#include <list>

#include "absl/status/statusor.h"
#include "server/scheduler/hold.h"
#include "server/scheduler/stop.h"

namespace knaster::server {

class Turns {
 public:
  struct Load {
    uint32_t running;
    uint32_t queued;
  };

  explicit Turns(uint32_t count) : count_(count) {}

  absl::StatusOr<Hold> Take(const Stop& stop);
  Load load() const;

 private:
  const uint32_t count_;
  mutable absl::Mutex mutex_;
  uint32_t running_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<const Stop*> queue_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace knaster::server
