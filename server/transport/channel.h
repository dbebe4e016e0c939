// One call's messages, for a worker thread that may block. It keeps gRPC's headers out of the handlers.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "google/protobuf/message.h"
#include "kernels/device/memory_budget.h"
#include "server/scheduler/stop.h"

namespace knaster::server {

// A client that neither sends nor receives for the daemon's idle time fails the read or the write, and so does a stop.
class Channel {
 public:
  virtual ~Channel() = default;

  // False at the end of the client's messages.
  virtual absl::StatusOr<bool> Read(google::protobuf::Message& part) = 0;

  // For a part that must come. If none does, the request is invalid for that `reason`, or else was cancelled.
  // `bytes`, unless it is null, gets the part as it was sent, without a copy.
  virtual absl::Status ReadRequired(google::protobuf::Message& part, std::string_view reason, absl::Cord* bytes) = 0;

  // Waits for the previous write, which is what holds back a reply that the client does not read. The last part also
  // ends the call successfully.
  virtual absl::Status Write(const google::protobuf::Message& part, bool last) = 0;

  // Queues a serialised part ahead of those that are written, and never waits. Parts that queue are merged, and are
  // charged to `budget`. They are delivered even if the call then fails.
  virtual absl::Status Post(std::string_view part, MemoryBudget& budget) = 0;
  // Waits until flow control has let all of those leave.
  virtual absl::Status AwaitPosted() = 0;

  // These four are for any thread.
  virtual uint64_t queued_bytes() const = 0;
  virtual uint64_t received_bytes() const = 0;
  virtual uint64_t sent_bytes() const = 0;
  virtual Stop& stop() = 0;
};

}  // namespace knaster::server
