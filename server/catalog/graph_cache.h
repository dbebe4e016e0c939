// Built graphs by the digest of their input. Thread-safe.
// A graph that an image holds is only watched, so that deleting the image frees it. Others are kept, least recently
// used first out, until they pass a bound or a request needs their memory.
#pragma once

#include <list>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "kernels/graph/arrays.h"
#include "knaster/v1/daemon.pb.h"

namespace knaster::server {

class GraphCache {
 public:
  static constexpr size_t kMostKept = 256;

  explicit GraphCache(uint64_t most_bytes) : most_bytes_(most_bytes) {}

  // Null on a miss.
  std::shared_ptr<const graph::Graph> Find(const std::string& key);

  void Watch(const std::string& key, const std::shared_ptr<const graph::Graph>& graph);
  void Keep(const std::string& key, const std::shared_ptr<const graph::Graph>& graph);

  // False when nothing is kept.
  bool EvictOne();

  v1::CacheInfo info() const;

 private:
  using Kept = std::list<std::pair<std::string, std::shared_ptr<const graph::Graph>>>;

  uint64_t KeptBytes() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Kept::iterator FindKept(const std::string& key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const uint64_t most_bytes_;
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::weak_ptr<const graph::Graph>> watched_ ABSL_GUARDED_BY(mutex_);
  // Expired entries are swept out when there are this many entries.
  size_t sweep_at_ ABSL_GUARDED_BY(mutex_) = kMostKept;
  // Most recently used first.
  Kept kept_ ABSL_GUARDED_BY(mutex_);
  uint64_t hits_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t misses_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t evictions_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace knaster::server
