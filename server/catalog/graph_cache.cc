#include "server/catalog/graph_cache.h"

#include <algorithm>

namespace knaster::server {

std::shared_ptr<const graph::Graph> GraphCache::Find(const std::string& key) {
  const absl::MutexLock lock(mutex_);
  const auto entry = watched_.find(key);
  std::shared_ptr<const graph::Graph> graph = entry == watched_.end() ? nullptr : entry->second.lock();
  ++(graph != nullptr ? hits_ : misses_);
  if (const auto kept = FindKept(key); kept != kept_.end()) kept_.splice(kept_.begin(), kept_, kept);
  return graph;
}

void GraphCache::Watch(const std::string& key, const std::shared_ptr<const graph::Graph>& graph) {
  const absl::MutexLock lock(mutex_);
  if (const auto kept = FindKept(key); kept != kept_.end()) kept_.erase(kept);
  if (watched_.size() >= sweep_at_) {
    absl::erase_if(watched_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * watched_.size() + kMostKept;
  }
  watched_[key] = graph;
}

void GraphCache::Keep(const std::string& key, const std::shared_ptr<const graph::Graph>& graph) {
  Watch(key, graph);
  if (graph->allocated_bytes() > most_bytes_) return;
  Kept evicted;
  const absl::MutexLock lock(mutex_);
  kept_.emplace_front(key, graph);
  for (; kept_.size() > kMostKept || KeptBytes() > most_bytes_; ++evictions_) {
    evicted.splice(evicted.end(), kept_, std::prev(kept_.end()));
  }
}

bool GraphCache::EvictOne() {
  Kept evicted;
  const absl::MutexLock lock(mutex_);
  if (kept_.empty()) return false;
  evicted.splice(evicted.end(), kept_, std::prev(kept_.end()));
  ++evictions_;
  return true;
}

v1::CacheInfo GraphCache::info() const {
  const absl::MutexLock lock(mutex_);
  v1::CacheInfo info;
  info.set_name("explode");
  info.set_entries(kept_.size());
  info.set_size_bytes(KeptBytes());
  info.set_hits(hits_);
  info.set_misses(misses_);
  info.set_evictions(evictions_);
  return info;
}

uint64_t GraphCache::KeptBytes() const {
  uint64_t bytes = 0;
  for (const auto& [key, graph] : kept_) bytes += graph->allocated_bytes();
  return bytes;
}

GraphCache::Kept::iterator GraphCache::FindKept(const std::string& key) {
  return std::ranges::find(kept_, key, &Kept::value_type::first);
}

}  // namespace knaster::server
