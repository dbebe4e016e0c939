// The lowest layer of the client: a connection to a daemon, and streams of parts on it. It knows nothing of framing.
// Most programs want client.h instead.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "client/cpp/call.h"

namespace google::protobuf {
class MessageLite;
}

namespace knaster::client {

// One call, part by part. Every function blocks. Only Cancel may be called from another thread.
// Destroying an unfinished stream cancels it. Once it is destroyed, nothing refers to the memory of the parts written.
class Stream {
 public:
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  // These return false once the call has ended, and Finish then says why. Cord fields are sent without a copy,
  // unless the call has a timeout or a cancellation.
  bool Write(const google::protobuf::MessageLite& part);
  bool WriteSerialized(const absl::Cord& part);
  // Write and CloseWrites in one.
  bool WriteLast(const google::protobuf::MessageLite& part);
  void CloseWrites();

  // Replaces `part` with the next one. Its Cord fields share the transport's buffers. False at the end of the reply.
  bool Read(google::protobuf::MessageLite& part);

  // Closes the writes, discards what is left of the reply, and returns the call's status.
  absl::Status Finish();
  void Cancel();

 private:
  friend class Connection;
  class State;

  explicit Stream(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Thread-safe. Copies share one socket.
class Connection {
 public:
  // Does not wait for the daemon: if there is none, calls fail with UNAVAILABLE.
  static absl::StatusOr<Connection> Open(const ConnectOptions& options = {});

  // The same socket, with calls in another workspace.
  absl::StatusOr<Connection> InWorkspace(std::string workspace) const;
  // The same socket, with calls on another device.
  absl::StatusOr<Connection> OnDevice(std::string device) const;

  uint32_t attempts() const { return attempts_; }

  // `method` is a full name, such as "/knaster.v1.GraphService/Reach". Unary methods work too.
  Stream Start(std::string_view method, const CallOptions& options = {}) const;
  // Like Start, but the daemon hears of the call only with its first part, which saves a packet.
  Stream Prepare(std::string_view method, const CallOptions& options = {}) const;

 private:
  friend class Stream;
  struct Channel;

  Connection() = default;

  std::shared_ptr<Channel> channel_;
  std::string workspace_;
  std::string device_;
  uint32_t attempts_ = 1;
};

}  // namespace knaster::client
