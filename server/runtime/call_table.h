// The calls in progress, for an operator to see and to stop. Thread-safe.
#pragma once

#include <atomic>
#include <map>
#include <string>

#include "knaster/v1/daemon.pb.h"
#include "server/access/caller.h"
#include "server/scheduler/hold.h"
#include "server/scheduler/memory_arbiter.h"
#include "server/transport/channel.h"

namespace knaster::server {

// How the daemon's log knows a call.
struct CallName {
  std::string_view method;
  std::string_view request_id;
  std::string_view token_name;
};

// One call. Its own thread writes its progress.
struct Activity {
  enum class Phase : uint8_t { kReceiving, kQueued, kRunning, kSending };

  const CallName name;
  const Caller& caller;
  Channel& channel;
  Account& account;
  const absl::Time start = absl::Now();
  std::atomic<Phase> phase = Phase::kReceiving;
  std::atomic<uint64_t> iterations = 0;
  std::atomic<uint64_t> rows = 0;
};

class CallTable {
 public:
  // The call is listed until the hold ends.
  Hold Add(Activity& activity);

  // Up to `limit` of those that `viewer` may see, from the one after `page_token` on.
  v1::ListCallsResponse List(const Caller& viewer, const std::string& page_token, size_t limit) const;

  absl::Status Cancel(const Caller& asker, const std::string& id);

 private:
  // The start, for the order, and a random id, since a count would tell a client how many calls others make.
  using Key = std::pair<int64_t, uint64_t>;

  mutable absl::Mutex mutex_;
  std::map<Key, Activity*> calls_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace knaster::server
