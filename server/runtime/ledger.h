// The latest changes that carried a request id, so that a retry is answered and not applied. Thread-safe.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/catalog/version.h"
#include "server/transport/reply.h"

namespace knaster::server {

class Ledger {
 public:
  static constexpr size_t kLongestRequestId = 128;
  static constexpr size_t kMostChanges = 16384;
  // Older results are dropped past this. The latest is kept whatever its size, until its memory is needed.
  static constexpr uint64_t kMostResultBytes = uint64_t{64} << 20;

  struct Change {
    std::string request_id;
    // The workspace and the request id.
    std::string key;
    ImageKey image;
    // Of the whole request.
    std::string digest;
  };

  // The reply to repeat, or nothing if the id is new. ALREADY_EXISTS when the change was made but its result has been
  // dropped, and INVALID_ARGUMENT when the id was used for another request.
  absl::StatusOr<std::optional<Reply>> Find(const Change& change) const;

  // The reply may share memory with the images called `names_used`, in the change's workspace.
  void Record(const Change& change, Reply reply, std::vector<std::string> names_used);

  // These drop replies that hold device memory. The changes stay known.
  bool DropOldestResult();
  void DropResultsOf(const ImageKey& image);

 private:
  struct Entry {
    ImageKey image;
    std::string digest;
    std::optional<Reply> reply;
    // Only while the reply holds device memory.
    std::vector<std::string> names_used;
  };

  void Drop(const std::string& key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DropOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  // Keys, oldest first: of all entries, and of those whose replies hold device memory.
  std::deque<std::string> order_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::string> holding_ ABSL_GUARDED_BY(mutex_);
  uint64_t held_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace knaster::server
