#include "server/transport/reactor.h"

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

// What a call that was stopped gives the write in flight, so that its status can follow.
constexpr absl::Duration kLastWriteTime = absl::Milliseconds(500);

absl::Cord CordOf(const grpc::ByteBuffer& bytes) {
  std::vector<grpc::Slice> slices;
  absl::Cord cord;
  if (!bytes.Dump(&slices).ok()) return cord;
  for (grpc::Slice& slice : slices) {
    // A short slice holds its bytes within itself, so it must not move once they are taken.
    auto owner = std::make_unique<grpc::Slice>(std::move(slice));
    const std::string_view view(reinterpret_cast<const char*>(owner->begin()), owner->size());
    cord.Append(absl::MakeCordFromExternal(view, [keep_alive = std::move(owner)] {}));
  }
  return cord;
}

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

Reactor::Reactor(grpc::CallbackServerContext& context, absl::Duration idle_time, absl::Duration longest_time)
    : context_(context), idle_time_(idle_time), stop_(DeadlineOf(context), longest_time) {}

std::shared_ptr<Reactor> Reactor::Start(grpc::CallbackServerContext& context, absl::Duration idle_time,
                                        absl::Duration longest_time) {
  std::shared_ptr<Reactor> reactor(new Reactor(context, idle_time, longest_time));
  reactor->self_ = reactor;
  const absl::MutexLock lock(reactor->mutex_);
  reactor->ReadAhead();
  return reactor;
}

absl::StatusOr<bool> Reactor::TakeReceived(grpc::ByteBuffer& bytes) {
  const absl::MutexLock lock(mutex_);
  KNASTER_RETURN_IF_ERROR(Await([this] { return !received_.empty() || input_ended_; }));
  if (received_.empty()) return false;
  bytes.Swap(&received_.front());
  received_.pop_front();
  received_bytes_ += bytes.Length();
  ReadAhead();
  return true;
}

absl::StatusOr<bool> Reactor::Read(Message& part) {
  grpc::ByteBuffer bytes;
  KNASTER_ASSIGN_OR_RETURN(const bool received, TakeReceived(bytes));
  if (received) KNASTER_RETURN_IF_ERROR(Parse(bytes, part));
  return received;
}

absl::Status Reactor::ReadRequired(Message& part, std::string_view reason, absl::Cord* bytes) {
  grpc::ByteBuffer buffer;
  KNASTER_ASSIGN_OR_RETURN(const bool received, TakeReceived(buffer));
  if (received && bytes != nullptr) *bytes = CordOf(buffer);
  if (received) return Parse(buffer, part);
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
  BeginWrite();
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

absl::Status Reactor::AwaitPosted() {
  const absl::MutexLock lock(mutex_);
  return AwaitWrites();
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
    const auto written = [this] { return !writing_ || cancelled_; };
    if (!AwaitWrites().ok()) mutex_.AwaitWithTimeout(absl::Condition(&written), kLastWriteTime);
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
  stop_.ExpectClientBy(absl::InfiniteFuture());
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
  BeginWrite();
  StartWrite(&outgoing_);
}

// The work goes on while posted parts are written, and must stop if the client no longer takes them.
void Reactor::BeginWrite() {
  writing_ = true;
  sent_bytes_ += outgoing_.Length();
  stop_.ExpectClientBy(absl::Now() + idle_time_);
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
  const absl::Time give_up = absl::Now() + idle_time_;
  do {
    if (absl::Now() >= give_up) {
      return absl::DeadlineExceededError(
          absl::StrCat("the client neither sent nor received for ", absl::FormatDuration(idle_time_)));
    }
    KNASTER_RETURN_IF_ERROR(stop_.Check());
    stop_.DoChore(mutex_);
  } while (!mutex_.AwaitWithTimeout(absl::Condition(&ready_or_gone), Stop::kPollInterval));
  return cancelled_ ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

}  // namespace knaster::server
