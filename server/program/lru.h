// Values by key, within a count and a size, of which the least recently used leave first. Not thread-safe.
#pragma once

#include <list>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "knaster/v1/daemon.pb.h"

namespace knaster::server {

template <typename Value>
class Lru {
 public:
  struct Entry {
    std::string key;
    Value value;
    uint64_t bytes;
  };

  Lru(std::string name, uint64_t most_entries, uint64_t most_bytes)
      : most_entries_(most_entries), most_bytes_(most_bytes) {
    info_.set_name(std::move(name));
  }

  // Null when it is not there.
  const Value* Use(const std::string& key) {
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->value;
  }

  // Returns what had to leave, so that the caller can dispose of it outside its lock.
  std::list<Entry> Insert(const std::string& key, Value value, uint64_t bytes) {
    std::list<Entry> evicted;
    if (const auto found = places_.find(key); found != places_.end()) {
      info_.set_size_bytes(info_.size_bytes() - found->second->bytes);
      entries_.erase(found->second);
    }
    places_[key] = entries_.insert(entries_.begin(), Entry{key, std::move(value), bytes});
    info_.set_size_bytes(info_.size_bytes() + bytes);
    while (entries_.size() > most_entries_ || info_.size_bytes() > most_bytes_) {
      places_.erase(entries_.back().key);
      info_.set_size_bytes(info_.size_bytes() - entries_.back().bytes);
      info_.set_evictions(info_.evictions() + 1);
      evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
    }
    info_.set_entries(entries_.size());
    return evicted;
  }

  void CountHit() { info_.set_hits(info_.hits() + 1); }
  void CountMiss() { info_.set_misses(info_.misses() + 1); }
  const v1::CacheInfo& info() const { return info_; }

 private:
  const uint64_t most_entries_;
  const uint64_t most_bytes_;
  // Most recently used first.
  std::list<Entry> entries_;
  absl::flat_hash_map<std::string, typename std::list<Entry>::iterator> places_;
  v1::CacheInfo info_;
};

}  // namespace knaster::server
