// Compiled rules by digest, in memory. Thread-safe. Each workspace has its own entries.
#pragma once

#include <memory>
#include <string>

#include "absl/synchronization/mutex.h"
#include "server/program/lru.h"

namespace knaster::egglog {
struct CompiledRule;
}

namespace knaster::server {

class RuleCache {
 public:
  static constexpr uint64_t kMostRules = 1 << 16;
  static constexpr uint64_t kMostBytes = uint64_t{128} << 20;

  // It stays usable after it has left the cache.
  using Rule = std::shared_ptr<const egglog::CompiledRule>;

  // Null when it is not there.
  Rule Find(const std::string& workspace, const std::string& digest);
  void Insert(const std::string& workspace, const std::string& digest, Rule rule, uint64_t bytes);

  v1::CacheInfo info() const;

 private:
  mutable absl::Mutex mutex_;
  Lru<Rule> rules_ ABSL_GUARDED_BY(mutex_){"rules", kMostRules, kMostBytes};
};

}  // namespace knaster::server
