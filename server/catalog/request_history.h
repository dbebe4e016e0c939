// The latest requests that changed a name, through its images and their deletes. It goes wherever the image is stored,
// so it tells a retry from a new request when nothing else remembers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace knaster::server {

struct RequestStamp {
  // No id gives the stamp of zeros, which is never recorded.
  static RequestStamp Of(std::string_view request_id, std::string_view request_digest);

  // For a request with the id of `earlier`: ALREADY_EXISTS if it is a retry, and otherwise INVALID_ARGUMENT. `name` is
  // for the message.
  absl::Status Repeats(const RequestStamp& earlier, const std::string& name) const;

  // Of the request's id, and of all of the request. Format 1 allows a digest of 0, for one that is not known.
  uint64_t id = 0;
  uint64_t digest = 0;
};

class RequestHistory {
 public:
  static constexpr size_t kMostRequests = 256;

  // These two take a Summary or a Retired.
  template <typename Record>
  static RequestHistory From(const Record& record) {
    RequestHistory history;
    const bool has_digests = record.request_digests_size() == record.request_ids_size();
    for (int i = 0; i < record.request_ids_size(); ++i) {
      history.Add({record.request_ids(i), has_digests ? record.request_digests(i) : 0});
    }
    return history;
  }

  template <typename Record>
  void WriteTo(Record& record) const {
    for (const RequestStamp& stamp : stamps_) {
      record.add_request_ids(stamp.id);
      record.add_request_digests(stamp.digest);
    }
  }

  void Add(RequestStamp stamp);
  const std::vector<RequestStamp>& stamps() const { return stamps_; }

  // OK unless the id is known.
  absl::Status CheckNew(RequestStamp stamp, const std::string& name) const;

 private:
  std::vector<RequestStamp> stamps_;
};

}  // namespace knaster::server
