// The only file of the client that includes gRPC. Each stream drives its own completion queue on the calling thread.
//
// gRPC holds on to a part until the socket has taken it, even after the call has ended, and a frozen daemon takes
// nothing. A call that must be able to end on time therefore sends copies, which it can leave behind. Other calls lend
// the caller's memory, and wait for it.
#include "client/cpp/connection.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "base/heap.h"
#include "base/status_macros.h"
#include "client/cpp/credentials.h"
#include "client/cpp/environment.h"
#include "client/cpp/retries.h"
#include "client/cpp/target.h"
#include "google/protobuf/message_lite.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "grpcpp/security/credentials.h"
#include "proto/call_headers.h"
#include "proto/credentials.h"
#include "proto/framing.h"

namespace knaster::client {
namespace {

// Below this size, a copy is cheaper than counting references.
constexpr size_t kSharedChunkBytes = 4096;

// Lets the daemon send a few parts ahead from the first call on, before gRPC has measured the link.
constexpr int kWindowBytes = 4 * framing::kPartBytes;

constexpr int kLongestReconnectMilliseconds = 1000;

// The write of a call that has ended completes at once, unless the socket is full.
constexpr absl::Duration kStuckAfter = absl::Milliseconds(50);

// Each end rounds a deadline to milliseconds of its own clock, so the daemon's may pass a little before ours.
constexpr absl::Duration kDeadlineRounding = absl::Milliseconds(5);

// A failed call's trailers travel with its status, under this prefix.
constexpr std::string_view kPayloadPrefix = "knaster.v1/";

std::string TrailerOf(const absl::Status& status, std::string_view name) {
  return std::string(status.GetPayload(absl::StrCat(kPayloadPrefix, name)).value_or(absl::Cord()));
}

// gRPC ends the process over any other byte in a header.
absl::Status CheckHeader(std::string_view what, std::string_view value) {
  if (std::ranges::all_of(value, absl::ascii_isprint)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(what, " \"", absl::Utf8SafeCEscape(value), "\" must be printable ASCII"));
}

std::shared_ptr<grpc::ChannelCredentials> ToGrpc(const std::optional<Credentials::Tls>& tls) {
  if (!tls.has_value()) return grpc::InsecureChannelCredentials();
  return grpc::SslCredentials(
      {.pem_root_certs = tls->ca, .pem_private_key = tls->key, .pem_cert_chain = tls->certificate});
}

grpc::ChannelArguments ChannelArgumentsFor(std::string_view address) {
  grpc::ChannelArguments arguments;
  // Twice the daemon's limit, so that jitter never makes a ping early.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 2 * framing::kKeepaliveMilliseconds);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // gRPC would keep every part for a replay. Exchange retries, made safe by request ids.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // Its usual waits between connections would outlast our attempts.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, static_cast<int>(ToInt64Milliseconds(kFirstRetryDelay)));
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestReconnectMilliseconds);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kWindowBytes);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kWindowBytes);
  if (IsLoopback(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

absl::Cord ShareAsCord(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  absl::Cord cord;
  if (!buffer.Dump(&slices).ok()) return cord;
  for (grpc::Slice& slice : slices) {
    const std::string_view bytes(reinterpret_cast<const char*>(slice.begin()), slice.size());
    if (bytes.size() < kSharedChunkBytes) {
      cord.Append(bytes);
    } else {
      cord.Append(absl::MakeCordFromExternal(bytes, [owner = std::move(slice)] {}));
    }
  }
  return cord;
}

}  // namespace

// Lends Cords to gRPC, which may let go of them some time after a cancelled call has ended. They may point into the
// caller's memory, so the destructor waits for that.
class CordLender {
 public:
  ~CordLender() {
    if (token_ == nullptr) return;
    token_.reset();
    all_returned_.WaitForNotification();
  }

  grpc::ByteBuffer Lend(const absl::Cord& cord, bool copy) {
    std::vector<grpc::Slice> slices;
    for (const std::string_view chunk : cord.Chunks()) {
      if (copy || chunk.size() < kSharedChunkBytes) {
        slices.emplace_back(chunk.data(), chunk.size());
        continue;
      }
      if (token_ == nullptr) token_ = {&all_returned_, [](absl::Notification* returned) { returned->Notify(); }};
      slices.emplace_back(
          const_cast<char*>(chunk.data()), chunk.size(), [](void* loan) { delete static_cast<Loan*>(loan); },
          new Loan{token_, cord});
    }
    return {slices.data(), slices.size()};
  }

 private:
  struct Loan {
    std::shared_ptr<absl::Notification> token;
    absl::Cord cord;
  };

  absl::Notification all_returned_;
  std::shared_ptr<absl::Notification> token_;
};

struct Connection::Channel {
  std::string address;
  std::unique_ptr<Target> target;
  grpc::GenericStub stub;
  // The value of the header, or empty.
  std::string authorization;
};

class Stream::State {
 public:
  State(const Connection& connection, std::string_view method, const CallOptions& options, bool corked)
      : channel_(connection.channel_),
        method_(method),
        deadline_(absl::Now() + options.timeout),
        can_end_early_(options.cancellation != nullptr || options.timeout != absl::InfiniteDuration()),
        headers_sent_(!corked) {
    if (!connection.workspace_.empty()) context_.AddMetadata(framing::kWorkspaceHeader, connection.workspace_);
    if (!connection.device_.empty()) context_.AddMetadata(call_headers::kDevice, connection.device_);
    if (!channel_->authorization.empty()) context_.AddMetadata(credentials::kTokenHeader, channel_->authorization);
    if (deadline_ != absl::InfiniteFuture()) context_.set_deadline(absl::ToChronoTime(deadline_));
    channel_->target->Refresh();
    context_.set_initial_metadata_corked(corked);
    call_ = channel_->stub.PrepareCall(&context_, method_, &queue_);
    if (options.cancellation != nullptr) subscription_.emplace(*options.cancellation, [this] { Cancel(); });
    // A corked start is no operation of its own, and never completes.
    call_->StartCall(corked ? nullptr : write_.Begin());
    Await(write_);
  }

  // Ends the call. If a write is stuck, a thread waits for it in the caller's place.
  static void Dispose(std::unique_ptr<State> state) {
    if (state == nullptr) return;
    if (!state->status_.has_value()) {
      state->Cancel();
      state->Finish().IgnoreError();
    }
    state->subscription_.reset();
    if (state->write_.pending && !state->AwaitWriteBriefly()) std::thread([stuck = std::move(state)] {}).detach();
  }

  ~State() {
    queue_.Shutdown();
    void* tag = nullptr;
    bool ok = false;
    while (queue_.Next(&tag, &ok)) {
    }
  }

  bool Write(const absl::Cord& part, bool last) {
    if (writes_closed_ || !CanWrite()) return false;
    writes_closed_ = last;
    headers_sent_ = true;
    grpc::WriteOptions options;
    if (last) options.set_last_message();
    call_->Write(lender_.Lend(part, /*copy=*/can_end_early_), options, write_.Begin());
    ReadAhead();
    return AwaitWrite();
  }

  void CloseWrites() {
    if (std::exchange(writes_closed_, true) || !CanWrite()) return;
    headers_sent_ = true;
    call_->WritesDone(write_.Begin());
    ReadAhead();
    AwaitWrite();
  }

  bool Read(google::protobuf::MessageLite& part) {
    if (!AwaitPart()) return false;
    const absl::Cord bytes = ShareAsCord(incoming_);
    ReadAhead();
    if (part.ParseFromString(bytes)) return true;
    fault_ = absl::DataLossError(absl::StrCat("the reply to ", method_, " is not a valid ", part.GetTypeName()));
    Cancel();
    return false;
  }

  absl::Status Finish() {
    if (status_.has_value()) return *status_;
    CloseWrites();
    while (AwaitPart()) {
    }
    grpc::Status status;
    Operation finish;
    call_->Finish(&status, finish.Begin());
    Await(finish);
    status_ = fault_.ok() ? Convert(status) : fault_;
    return *status_;
  }

  void Cancel() {
    if (!IsOutOfTime()) cancelled_in_time_ = true;
    context_.TryCancel();
  }

 private:
  // Its address is the tag on the completion queue.
  struct Operation {
    void* Begin() {
      pending = true;
      return this;
    }

    bool pending = false;
    bool ok = true;
  };

  void AwaitAny() {
    void* tag = nullptr;
    bool ok = false;
    CHECK(queue_.Next(&tag, &ok));
    *static_cast<Operation*>(tag) = {.pending = false, .ok = ok};
  }

  bool Await(const Operation& awaited) {
    while (awaited.pending) AwaitAny();
    return awaited.ok;
  }

  bool AwaitWriteBriefly() {
    void* tag = nullptr;
    bool ok = false;
    return queue_.AsyncNext(&tag, &ok, absl::ToChronoTime(absl::Now() + kStuckAfter)) ==
           grpc::CompletionQueue::GOT_EVENT;
  }

  bool CanWrite() const { return write_.ok && !write_.pending; }

  // A read fails as soon as the call has ended.
  bool AwaitWrite() {
    while (write_.pending && (read_.ok || !can_end_early_)) AwaitAny();
    return CanWrite();
  }

  // A read in flight lets the next part, or an early refusal, arrive while the caller is busy.
  void ReadAhead() {
    if (!read_.ok || std::exchange(reading_, true)) return;
    call_->Read(&incoming_, read_.Begin());
  }

  bool AwaitPart() {
    if (!headers_sent_) CloseWrites();
    ReadAhead();
    reading_ = false;
    return Await(read_);
  }

  // The daemon has our deadline too. When it acts on that before our timer does, the call may arrive as cancelled.
  absl::Status WithCause(const absl::Status& status) const {
    if ((absl::IsCancelled(status) || absl::IsDeadlineExceeded(status)) && !cancelled_in_time_ && IsOutOfTime()) {
      return absl::DeadlineExceededError(kTimedOutMessage);
    }
    if (!absl::IsUnavailable(status)) return status;
    return absl::UnavailableError(
        absl::StrCat("knasterd at ", channel_->address, " is unavailable: ", status.message()));
  }

  bool IsOutOfTime() const { return absl::Now() + kDeadlineRounding >= deadline_; }

  absl::Status Convert(const grpc::Status& status) const {
    if (status.ok()) return absl::OkStatus();
    absl::Status converted = WithCause({static_cast<absl::StatusCode>(status.error_code()), status.error_message()});
    for (const auto& [name, value] : context_.GetServerTrailingMetadata()) {
      if (name != call_headers::kRequestId && name != call_headers::kRetryMilliseconds) continue;
      converted.SetPayload(absl::StrCat(kPayloadPrefix, std::string_view(name.data(), name.size())),
                           absl::Cord(std::string_view(value.data(), value.size())));
    }
    return converted;
  }

  // First, so that it is destroyed after everything that can hold a loan.
  CordLender lender_;
  std::shared_ptr<Connection::Channel> channel_;
  std::string method_;
  absl::Time deadline_;
  std::atomic<bool> cancelled_in_time_ = false;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  std::optional<Cancellation::Subscription> subscription_;
  grpc::ByteBuffer incoming_;
  Operation read_;
  Operation write_;
  bool can_end_early_;
  bool headers_sent_;
  bool reading_ = false;
  bool writes_closed_ = false;
  absl::Status fault_;
  std::optional<absl::Status> status_;
};

Stream::Stream(std::unique_ptr<State> state) : state_(std::move(state)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream::~Stream() { State::Dispose(std::move(state_)); }

Stream& Stream::operator=(Stream&& other) noexcept {
  State::Dispose(std::exchange(state_, std::move(other.state_)));
  return *this;
}

bool Stream::Write(const google::protobuf::MessageLite& part) { return state_->Write(part.SerializeAsCord(), false); }
bool Stream::WriteSerialized(const absl::Cord& part) { return state_->Write(part, false); }
bool Stream::WriteLast(const google::protobuf::MessageLite& part) {
  return state_->Write(part.SerializeAsCord(), true);
}
void Stream::CloseWrites() { state_->CloseWrites(); }
bool Stream::Read(google::protobuf::MessageLite& part) { return state_->Read(part); }
absl::Status Stream::Finish() { return state_->Finish(); }
void Stream::Cancel() { state_->Cancel(); }

std::string RequestIdOf(const absl::Status& status) { return TrailerOf(status, call_headers::kRequestId); }

std::optional<absl::Duration> RetryDelayOf(const absl::Status& status) {
  uint32_t milliseconds = 0;
  if (!absl::SimpleAtoi(TrailerOf(status, call_headers::kRetryMilliseconds), &milliseconds)) return std::nullopt;
  return absl::Milliseconds(milliseconds);
}

absl::StatusOr<Connection> Connection::Open(const ConnectOptions& options) {
  if (options.attempts == 0) return absl::InvalidArgumentError("attempts must be at least 1");
  // gRPC's threads outlive main, and would race with OpenSSL's clean-up. Unless a configuration is named, OpenSSL would
  // look for one in the prefix that it was built for, which on this machine may be anybody's.
  const bool has_configuration = !FromVariable("OPENSSL_CONF").empty();
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT | (has_configuration ? 0 : OPENSSL_INIT_NO_LOAD_CONFIG), nullptr);
  RaiseHeapThresholdsForStreams();
  const std::string address = options.address.empty() ? framing::kDefaultAddress : options.address;
  KNASTER_ASSIGN_OR_RETURN(const Credentials loaded, LoadCredentials(options, address));
  grpc::ChannelArguments arguments = ChannelArgumentsFor(address);
  if (options.tls.has_value() && !options.tls->server_name.empty()) {
    arguments.SetSslTargetNameOverride(options.tls->server_name);
  }
  Connection connection;
  connection.attempts_ = options.attempts;
  KNASTER_ASSIGN_OR_RETURN(std::unique_ptr<Target> target, Target::For(address));
  grpc::GenericStub stub(grpc::CreateCustomChannel(target->uri(), ToGrpc(loaded.tls), arguments));
  connection.channel_ =
      std::make_shared<Channel>(address, std::move(target), std::move(stub),
                                loaded.token.empty() ? "" : absl::StrCat(credentials::kTokenScheme, loaded.token));
  KNASTER_ASSIGN_OR_RETURN(connection, connection.OnDevice(options.device));
  return connection.InWorkspace(options.workspace);
}

absl::StatusOr<Connection> Connection::InWorkspace(std::string workspace) const {
  KNASTER_RETURN_IF_ERROR(CheckHeader("workspace", workspace));
  Connection connection = *this;
  connection.workspace_ = std::move(workspace);
  return connection;
}

absl::StatusOr<Connection> Connection::OnDevice(std::string device) const {
  KNASTER_RETURN_IF_ERROR(CheckHeader("device", device));
  Connection connection = *this;
  connection.device_ = std::move(device);
  return connection;
}

Stream Connection::Start(std::string_view method, const CallOptions& options) const {
  return Stream(std::make_unique<Stream::State>(*this, method, options, /*corked=*/false));
}

Stream Connection::Prepare(std::string_view method, const CallOptions& options) const {
  return Stream(std::make_unique<Stream::State>(*this, method, options, /*corked=*/true));
}

}  // namespace knaster::client
