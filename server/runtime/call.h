// What a handler works with. By the time it runs, the whole request has arrived; when it returns, its leases and its
// turn end, and only then is the reply sent. A handler validates, leases, runs, and describes the reply, in that order.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/status_macros.h"
#include "kernels/device/crew/crew.h"
#include "server/access/caller.h"
#include "server/runtime/station.h"
#include "server/transport/columns.h"

namespace knaster::server {

// A leased image of a known kind.
template <typename Kind>
struct Leased : Kind {
  v1::ImageInfo info;
  Hold hold;
};

// What has reached a call's client, or is about to, through all attempts of the call.
struct Delivery {
  // How many pieces of output, and a checksum of them.
  uint64_t output_pieces = 0;
  uint32_t output_crc32c = 0;
  // The last that was reported.
  uint64_t iteration = 0;
  // The call has made its change, so only its reply is left to send.
  bool changed = false;
};

class Call {
 public:
  // What lasts from a request's first part to its reply's last.
  struct Context {
    State& state;
    Activity& activity;
    Station& station;
    v1::Statistics& statistics;
    Delivery& delivery;
  };

  Call(const Context& context, Columns& columns, Reply& reply, RequestStamp request);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  absl::StatusOr<Lease> ReadAny(const std::string& name);

  template <typename Kind>
  absl::StatusOr<Leased<Kind>> Read(const std::string& name) {
    KNASTER_ASSIGN_OR_RETURN(Lease lease, ReadAny(name));
    KNASTER_ASSIGN_OR_RETURN(Kind image, lease.As<Kind>());
    return Leased<Kind>{std::move(image), std::move(lease.info), std::move(lease.hold)};
  }

  // Every change to an image begins here. PERMISSION_DENIED for a caller who may only read.
  absl::StatusOr<Catalog::Claim> Claim(const std::string& name, Intent intent, const v1::Change& change);

  // A claim on the request's `keep`, if it has one.
  template <typename Request>
  absl::StatusOr<std::optional<Catalog::Claim>> ClaimIfKept(const Request& request, Intent intent = Intent::kReplace) {
    if (!request.has_keep()) return std::nullopt;
    KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, Claim(request.keep().name(), intent, request.keep().change()));
    return std::optional(std::move(claim));
  }

  // A claim for a dry run, which anyone may have, unless another call is using the e-graph.
  std::optional<Catalog::Claim> TryBorrow(const std::string& name);

  // The claimed e-graph, to change in place.
  absl::StatusOr<EGraphImage> Exclude(Catalog::Claim& claim);

  absl::StatusOr<Hold> Lock(KeyedLock& lock, const std::string& key);

  // From the cache, or else compiled into it. It comes before every claim and lease, so that none is held that long.
  absl::StatusOr<std::shared_ptr<const CompiledProgram>> Compile(const CheckedProgram& program);

  // Waits for a turn, the first time. Every lease, claim and lock must have been taken by then.
  absl::Status TakeTurn();

  // Before the call takes another lease or claim.
  void EndTurn() { turn_ = {}; }

  // Returns `work(device)`, a Status or a StatusOr, with the device as its own type.
  template <typename Work>
  auto Run(Work work) -> decltype(On(std::declval<AnyDevice&>(), work)) {
    KNASTER_RETURN_IF_ERROR(TakeTurn());
    auto result = On(device(), work);
    // Work that failed may have left launches queued, and they must not outlast the leases.
    device().Wait().IgnoreError();
    return result;
  }

  bool HasOutgrown(uint64_t rows) const { return station_.may_move() && GpuFor(state_, rows) != nullptr; }

  // Moves the call, with its columns and its turn, if it is on the CPU for its small size and now works on that many
  // rows. Returns the new device, or null. The caller must hold no lease, and moves its own buffers.
  absl::StatusOr<AnyDevice*> MoveIfOutgrown(uint64_t rows);

  // Calls `work(device, job)` for each job, on the threads of a crew and during this call's turn.
  absl::Status RunJobs(uint64_t jobs, CrewWork work);

  // Within a job: runs `work` as a call of its own on `device`, which may take no lease, and puts all that it adds to
  // its reply into `result`.
  absl::Status RunPart(AnyDevice& device, google::protobuf::Message& result,
                       absl::FunctionRef<absl::Status(Call&)> work) const;

  // Of the images that it has read or claimed.
  const std::vector<std::string>& names_used() const { return names_used_; }
  State& state() const { return state_; }
  const std::string& workspace() const { return caller_.workspace; }
  const Stop& stop() const { return stop_; }
  const Processor& processor() const { return station_.processor(); }
  AnyDevice& device() const { return station_.device(); }
  Columns& columns() const { return columns_; }
  Reply& reply() const { return reply_; }
  // Only to post parts.
  Channel& channel() const { return activity_.channel; }
  Activity& activity() const { return activity_; }
  Delivery& delivery() const { return delivery_; }
  // Whether it came as far as to publish or to delete.
  bool has_committed() const { return has_committed_; }
  void CountCacheHit() { statistics_.set_cache_hits(statistics_.cache_hits() + 1); }

 private:
  // Counts the time that `wait` takes as queueing.
  template <typename Wait>
  auto Queued(Wait wait);

  State& state_;
  Activity& activity_;
  Delivery& delivery_;
  const Caller& caller_;
  const Stop& stop_;
  Station& station_;
  Columns& columns_;
  Reply& reply_;
  v1::Statistics& statistics_;
  Requester requester_;
  std::vector<std::string> names_used_;
  bool has_committed_ = false;
  const absl::Time start_ = absl::Now();
  // Of earlier attempts.
  const double queued_before_ = statistics_.queue_seconds();
  Hold turn_;
};

// PERMISSION_DENIED for a caller who may only read. `name` is the image that would change.
absl::Status CheckMayWrite(const Caller& caller, const std::string& name);

// Memory that the budgets do not count, such as protobuf's, can still run out. That fails `work`, not the daemon.
absl::Status UnlessOutOfMemory(absl::FunctionRef<absl::Status()> work);

struct Method {
  enum class Style : uint8_t {
    kOrdinary,
    // Its columns are received into host memory.
    kColumnsOnHost,
    // All that it takes from memory is to become an image.
    kUpload,
    // The same, and its column is a file, which is received into a spool.
    kImport,
  };

  const google::protobuf::Message* request;
  const google::protobuf::Message* response;
  // One of these is set. An instant method neither waits nor computes, and is answered on gRPC's own thread.
  std::function<absl::Status(Call&, const google::protobuf::Message&, google::protobuf::Message&)> handle;
  std::function<absl::Status(State&, const Caller&, const google::protobuf::Message&, google::protobuf::Message&)>
      answer_instantly;
  Style style = Style::kOrdinary;
};

// The request's type says which RPC a handler serves.
template <typename Request, typename Response>
Method MethodOf(absl::Status (*handler)(Call&, const Request&, Response&),
                Method::Style style = Method::Style::kOrdinary) {
  return {.request = &Request::default_instance(),
          .response = &Response::default_instance(),
          .handle =
              [handler](Call& call, const auto& request, auto& response) {
                return handler(call, static_cast<const Request&>(request), static_cast<Response&>(response));
              },
          .style = style};
}

template <typename Request, typename Response>
Method MethodOf(absl::Status (*handler)(State&, const Caller&, const Request&, Response&)) {
  return {.request = &Request::default_instance(),
          .response = &Response::default_instance(),
          .answer_instantly = [handler](State& state, const Caller& caller, const auto& request, auto& response) {
            return handler(state, caller, static_cast<const Request&>(request), static_cast<Response&>(response));
          }};
}

}  // namespace knaster::server
