// Joins gRPC's callbacks, which must not block, to the worker thread of a call.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>

#include "grpcpp/server_context.h"
#include "grpcpp/support/byte_buffer.h"
#include "grpcpp/support/server_callback.h"
#include "server/transport/channel.h"

namespace knaster::server {

// Parses and serialises on the worker. It lives until both gRPC and the worker are done with it.
class Reactor final : public grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>, public Channel {
 public:
  static std::shared_ptr<Reactor> Start(grpc::CallbackServerContext& context, absl::Duration idle_time,
                                        absl::Duration longest_time);

  absl::StatusOr<bool> Read(google::protobuf::Message& part) override;
  absl::Status ReadRequired(google::protobuf::Message& part, std::string_view reason, absl::Cord* bytes) override;
  absl::Status Write(const google::protobuf::Message& part, bool last) override;
  absl::Status Post(std::string_view part, MemoryBudget& budget) override;
  absl::Status AwaitPosted() override;
  uint64_t queued_bytes() const override;
  uint64_t received_bytes() const override { return received_bytes_; }
  uint64_t sent_bytes() const override { return sent_bytes_; }
  Stop& stop() override { return stop_; }

  // Every call needs this. It waits for the parts that were posted, and does nothing after the last write.
  void End(const absl::Status& status);

 private:
  struct Posted {
    std::string bytes;
    Reservation memory;
  };

  Reactor(grpc::CallbackServerContext& context, absl::Duration idle_time, absl::Duration longest_time);

  void OnReadDone(bool ok) override;
  void OnWriteDone(bool ok) override;
  void OnCancel() override;
  void OnDone() override;

  absl::StatusOr<bool> TakeReceived(grpc::ByteBuffer& bytes);
  void BeginWrite() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ReadAhead() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WriteNextPosted() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status AwaitWrites() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Await(absl::FunctionRef<bool()> ready) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  grpc::CallbackServerContext& context_;
  const absl::Duration idle_time_;
  Stop stop_;
  std::atomic<uint64_t> received_bytes_ = 0;
  std::atomic<uint64_t> sent_bytes_ = 0;
  std::shared_ptr<Reactor> self_;
  // gRPC's, while a read or a write is in flight.
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;

  mutable absl::Mutex mutex_;
  std::deque<grpc::ByteBuffer> received_ ABSL_GUARDED_BY(mutex_);
  std::deque<Posted> posted_ ABSL_GUARDED_BY(mutex_);
  uint64_t posted_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t writes_done_ ABSL_GUARDED_BY(mutex_) = 0;
  bool reading_ ABSL_GUARDED_BY(mutex_) = false;
  bool input_ended_ ABSL_GUARDED_BY(mutex_) = false;
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
};

grpc::Status ToGrpc(const absl::Status& status);
absl::Status Parse(grpc::ByteBuffer& bytes, google::protobuf::Message& message);
absl::Status Serialize(const google::protobuf::Message& message, grpc::ByteBuffer& bytes);

}  // namespace knaster::server
