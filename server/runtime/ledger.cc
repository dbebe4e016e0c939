#include "server/runtime/ledger.h"

#include <algorithm>

namespace knaster::server {

absl::StatusOr<std::optional<Reply>> Ledger::Find(const Change& change) const {
  const absl::MutexLock lock(mutex_);
  const auto found = entries_.find(change.key);
  if (found == entries_.end()) return std::nullopt;
  const Entry& entry = found->second;
  if (entry.digest != change.digest) return IdInUse(entry.image.name);
  if (entry.reply.has_value()) return entry.reply;
  return AlreadyMade(entry.image.name);
}

void Ledger::Record(const Change& change, Reply reply, std::vector<std::string> names_used) {
  const uint64_t bytes = reply.held_bytes();
  if (bytes == 0) names_used = std::vector<std::string>();
  const absl::MutexLock lock(mutex_);
  if (order_.size() == kMostChanges) {
    if (!holding_.empty() && holding_.front() == order_.front()) DropOldest();
    entries_.erase(order_.front());
    order_.pop_front();
  }
  if (bytes > 0) {
    while (!holding_.empty() && held_bytes_ + bytes > kMostResultBytes) DropOldest();
    holding_.push_back(change.key);
    held_bytes_ += bytes;
  }
  order_.push_back(change.key);
  entries_.emplace(change.key, Entry{change.image, change.digest, std::move(reply), std::move(names_used)});
}

bool Ledger::DropOldestResult() {
  const absl::MutexLock lock(mutex_);
  if (holding_.empty()) return false;
  DropOldest();
  return true;
}

void Ledger::DropResultsOf(const ImageKey& image) {
  const absl::MutexLock lock(mutex_);
  std::erase_if(holding_, [&](const std::string& key) {
    const Entry& entry = entries_.at(key);
    if (entry.image.workspace != image.workspace || std::ranges::count(entry.names_used, image.name) == 0) return false;
    Drop(key);
    return true;
  });
}

void Ledger::Drop(const std::string& key) {
  std::optional<Reply>& reply = entries_.at(key).reply;
  if (reply.has_value()) held_bytes_ -= reply->held_bytes();
  reply.reset();
  entries_.at(key).names_used = std::vector<std::string>();
}

void Ledger::DropOldest() {
  Drop(holding_.front());
  holding_.pop_front();
}

}  // namespace knaster::server
