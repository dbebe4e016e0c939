// When a failed call is sent again, and what makes that safe. docs/sdks.md has the rules. Internal.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/cpp/call.h"

namespace google::protobuf {
class Message;
}

namespace knaster::client {

inline constexpr absl::Duration kFirstRetryDelay = absl::Milliseconds(100);

// Gives a random id to a request that changes an image and has none.
void GiveRequestId(google::protobuf::Message& request);

class Retries {
 public:
  Retries(uint32_t attempts, std::string_view method, const CallOptions& options);

  // With what is left of the timeout.
  CallOptions OptionsOfAttempt() const;
  // OK when it is time for another attempt. Otherwise the status of the call.
  absl::Status WaitAfter(const absl::Status& failure);

 private:
  uint32_t attempts_left_;
  bool is_delete_;
  Cancellation* cancellation_;
  absl::Time deadline_;
  absl::Duration delay_ = kFirstRetryDelay;
};

}  // namespace knaster::client
