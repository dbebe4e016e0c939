#include "server/runtime/rule_cache.h"

#include "absl/strings/str_cat.h"

namespace knaster::server {

RuleCache::Rule RuleCache::Find(const std::string& workspace, const std::string& digest) {
  const std::string key = absl::StrCat(workspace, "/", digest);
  const absl::MutexLock lock(mutex_);
  const Rule* found = rules_.Use(key);
  if (found == nullptr) {
    rules_.CountMiss();
    return nullptr;
  }
  rules_.CountHit();
  return *found;
}

void RuleCache::Insert(const std::string& workspace, const std::string& digest, Rule rule, uint64_t bytes) {
  const std::string key = absl::StrCat(workspace, "/", digest);
  std::list<Lru<Rule>::Entry> evicted;
  const absl::MutexLock lock(mutex_);
  evicted = rules_.Insert(key, std::move(rule), bytes);
}

v1::CacheInfo RuleCache::info() const {
  const absl::MutexLock lock(mutex_);
  return rules_.info();
}

}  // namespace knaster::server
