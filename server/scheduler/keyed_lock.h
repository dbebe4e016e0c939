// One lock for each string, so that simultaneous requests for the same thing do it once. Thread-safe.
#pragma once

#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "server/scheduler/hold.h"
#include "server/scheduler/stop.h"

namespace knaster::server {

class KeyedLock {
 public:
  absl::StatusOr<Hold> Take(const std::string& key, const Stop& stop) {
    const absl::MutexLock lock(mutex_);
    if (absl::Status status = stop.Await(mutex_, [&] { return !held_.contains(key); }); !status.ok()) return status;
    held_.insert(key);
    return Hold([this, key] {
      const absl::MutexLock lock(mutex_);
      held_.erase(key);
    });
  }

 private:
  absl::Mutex mutex_;
  absl::flat_hash_set<std::string> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace knaster::server
