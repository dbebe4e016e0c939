#include "server/rpc/reactor.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "grpcpp/impl/proto_utils.h"
#include "proto/framing.h"

namespace knaster::server {
namespace {

using google::protobuf::Message;

// Parts that wait for the worker. Past this, flow control holds the client back.
constexpr size_t kPartsAhead = 4;

// gRPC ends the input of a cancelled call a moment before it says why.
constexpr absl::Duration kCancellationLag = absl::Milliseconds(100);

absl::Time DeadlineOf(const grpc::CallbackServerContext& context) {
  const auto deadline = context.deadline();
  return deadline == std::chrono::system_clock::time_point::max() ? absl::InfiniteFuture() : absl::FromChrono(deadline);
}

}  // namespace

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

absl::Status Parse(grpc::ByteBuffer& bytes, Message& message) {
  if (grpc::SerializationTraits<Message>::Deserialize(&bytes, &message).ok()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the request is not a valid ", message.GetTypeName(), ", or has a string that is not UTF-8"));
}

absl::Status Serialize(const Message& message, grpc::ByteBuffer& bytes) {
  bool owned = false;
  const grpc::Status status = grpc::SerializationTraits<Message>::Serialize(message, &bytes, &owned);
  return status.ok() ? absl::OkStatus() : absl::InternalError(status.error_message());
}

Reactor::Reactor(grpc::CallbackServerContext& context, absl::Duration idle_time)
    : context_(context), idle_time_(idle_time), stop_(DeadlineOf(context)) {}

std::shared_ptr<Reactor> Reactor::Start(grpc::CallbackServerContext& context, absl::Duration idle_time) {
  std::shared_ptr<Reactor> reactor(new Reactor(context, idle_time));
  reactor->self_ = reactor;
  const absl::MutexLock lock(reactor->mutex_);
  reactor->ReadAhead();
  return reactor;
}

absl::StatusOr<bool> Reactor::Read(Message& part) {
  grpc::ByteBuffer bytes;
  {
    const absl::MutexLock lock(mutex_);
    KNASTER_RETURN_IF_ERROR(Await([this] { return !received_.empty() || input_ended_; }));
    if (received_.empty()) return false;
    bytes.Swap(&received_.front());
    received_.pop_front();
    ReadAhead();
  }
  KNASTER_RETURN_IF_ERROR(Parse(bytes, part));
  return true;
}

absl::Status Reactor::ReadRequired(Message& part, std::string_view reason) {
  KNASTER_ASSIGN_OR_RETURN(const bool received, Read(part));
  if (received) return absl::OkStatus();
  const absl::MutexLock lock(mutex_);
  const bool cancelled = mutex_.AwaitWithTimeout(absl::Condition(&cancelled_), kCancellationLag);
  return cancelled ? absl::CancelledError("the call was cancelled") : absl::InvalidArgumentError(reason);
}

absl::Status Reactor::Write(const Message& part, bool last) {
  grpc::ByteBuffer bytes;
  KNASTER_RETURN_IF_ERROR(Serialize(part, bytes));
  const absl::MutexLock lock(mutex_);
  KNASTER_RETURN_IF_ERROR(AwaitWrites());
  outgoing_.Swap(&bytes);
  writing_ = true;
  ended_ = last;
  if (last) {
    StartWriteAndFinish(&outgoing_, {}, grpc::Status::OK);
  } else {
    StartWrite(&outgoing_);
  }
  return absl::OkStatus();
}

// On the wire, two messages in a row are one message with the fields of both.
absl::Status Reactor::Post(std::string_view part, MemoryBudget& budget) {
  const absl::MutexLock lock(mutex_);
  if (cancelled_) return absl::CancelledError("the call was cancelled");
  if (posted_.empty() || posted_.back().bytes.size() + part.size() > framing::kPartBytes) {
    posted_.push_back({.memory = Reservation(budget)});
  }
  Posted& last = posted_.back();
  if (const absl::Status status = last.memory.Add(part.size()); !status.ok()) {
    if (last.bytes.empty()) posted_.pop_back();
    return status;
  }
  last.bytes.append(part);
  posted_bytes_ += part.size();
  WriteNextPosted();
  return absl::OkStatus();
}

uint64_t Reactor::queued_bytes() const {
  const absl::MutexLock lock(mutex_);
  return posted_bytes_;
}

void Reactor::End(const absl::Status& status) {
  bool stuck = false;
  {
    const absl::MutexLock lock(mutex_);
    if (ended_) return;
    if (!absl::IsDeadlineExceeded(status)) AwaitWrites().IgnoreError();
    ended_ = true;
    posted_.clear();
    // A status would queue behind the write that the client is not reading.
    stuck = writing_;
  }
  if (stuck) context_.TryCancel();
  Finish(ToGrpc(status));
}

void Reactor::OnReadDone(bool ok) {
  const absl::MutexLock lock(mutex_);
  reading_ = false;
  input_ended_ = !ok;
  if (ok) received_.emplace_back().Swap(&incoming_);
  ReadAhead();
}

void Reactor::OnWriteDone(bool ok) {
  const absl::MutexLock lock(mutex_);
  writing_ = false;
  ++writes_done_;
  if (!ok) cancelled_ = true;
  WriteNextPosted();
}

void Reactor::OnCancel() {
  stop_.Cancel();
  const absl::MutexLock lock(mutex_);
  cancelled_ = true;
}

void Reactor::OnDone() { const std::shared_ptr<Reactor> last_of_grpc = std::move(self_); }

void Reactor::ReadAhead() {
  if (reading_ || input_ended_ || ended_ || received_.size() >= kPartsAhead) return;
  reading_ = true;
  StartRead(&incoming_);
}

void Reactor::WriteNextPosted() {
  if (writing_ || cancelled_ || posted_.empty()) return;
  const grpc::Slice slice(posted_.front().bytes);
  posted_bytes_ -= slice.size();
  posted_.pop_front();
  grpc::ByteBuffer(&slice, 1).Swap(&outgoing_);
  writing_ = true;
  StartWrite(&outgoing_);
}

// The idle time is for each write.
absl::Status Reactor::AwaitWrites() {
  do {
    KNASTER_RETURN_IF_ERROR(Await([this, done = writes_done_] { return !writing_ || writes_done_ != done; }));
  } while (writing_);
  return absl::OkStatus();
}

absl::Status Reactor::Await(absl::FunctionRef<bool()> ready) {
  const auto ready_or_gone = [&] { return cancelled_ || ready(); };
  if (!mutex_.AwaitWithTimeout(absl::Condition(&ready_or_gone), idle_time_)) {
    return absl::DeadlineExceededError(
        absl::StrCat("the client neither sent nor received for ", absl::FormatDuration(idle_time_)));
  }
  return cancelled_ ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

}  // namespace knaster::server
