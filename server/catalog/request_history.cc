#include "server/catalog/request_history.h"

#include <algorithm>
#include <cstring>

#include "server/catalog/version.h"
#include "server/storage/format.h"

namespace knaster::server {

RequestStamp RequestStamp::Of(std::string_view request_id, std::string_view request_digest) {
  RequestStamp stamp;
  if (request_id.empty()) return stamp;
  std::memcpy(&stamp.id, storage::DigestOf(request_id).data(), sizeof stamp.id);
  std::memcpy(&stamp.digest, request_digest.data(), std::min(sizeof stamp.digest, request_digest.size()));
  return stamp;
}

absl::Status RequestStamp::Repeats(const RequestStamp& earlier, const std::string& name) const {
  return earlier.digest == 0 || earlier.digest == digest ? AlreadyMade(name) : IdInUse(name);
}

void RequestHistory::Add(RequestStamp stamp) {
  if (stamp.id == 0) return;
  if (stamps_.size() == kMostRequests) stamps_.erase(stamps_.begin());
  stamps_.push_back(stamp);
}

absl::Status RequestHistory::CheckNew(RequestStamp stamp, const std::string& name) const {
  const auto earlier = std::ranges::find(stamps_, stamp.id, &RequestStamp::id);
  return earlier == stamps_.end() ? absl::OkStatus() : stamp.Repeats(*earlier, name);
}

}  // namespace knaster::server
