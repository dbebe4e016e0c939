#include "server/runtime/serve.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "server/observe/profiler_range.h"
#include "server/transport/request_digest.h"

namespace knaster::server {
namespace {

using google::protobuf::Message;

// An import keeps its file in memory up to one part in this many of the host's limit, and otherwise on the disk.
constexpr uint64_t kSpoolShare = 32;

// A file of a data directory may be three times its image.
constexpr uint64_t kMostFileBytesPerImageByte = 4;

std::unique_ptr<storage::Spool> SpoolFor(const State& state) {
  uint64_t memory = 0;
  for (const Processor& processor : state.processors) memory += processor.backend.budget().limit();
  const storage::Spool::Limits limits{
      .in_memory = state.host.budget().limit() / kSpoolShare,
      .in_all = std::min(memory, UINT64_MAX / kMostFileBytesPerImageByte) * kMostFileBytesPerImageByte};
  return std::make_unique<storage::Spool>(state.host, limits, state.spool_folder);
}

// Null when the message has no such field.
template <typename Submessage>
const Submessage* Get(const Message& message, std::string_view name) {
  const auto* field = message.GetDescriptor()->FindFieldByName(name);
  return field == nullptr ? nullptr
                          : static_cast<const Submessage*>(&message.GetReflection()->GetMessage(message, field));
}

// Empty when the message has no such field.
std::string GetText(const Message& message, std::string_view name) {
  const auto* field = message.GetDescriptor()->FindFieldByName(name);
  return field == nullptr ? "" : message.GetReflection()->GetString(message, field);
}

// A request that changes an image has either `keep`, or `name` and `change`. One that may change several has only a
// `request_id`. Empty without a request id, and as yet without a digest.
absl::StatusOr<std::optional<Ledger::Change>> ChangeOf(const Message& request, const Caller& caller) {
  const auto* keep = Get<v1::Keep>(request, "keep");
  const Message& target = keep != nullptr ? *keep : request;
  const auto* change = Get<v1::Change>(target, "change");
  const std::string id = change != nullptr ? change->request_id() : GetText(request, "request_id");
  if (id.size() > Ledger::kLongestRequestId) {
    return absl::InvalidArgumentError(absl::StrCat(change != nullptr ? "change." : "", "request_id has ", id.size(),
                                                   " bytes, but at most ", Ledger::kLongestRequestId, " are allowed"));
  }
  // A reader changes nothing, and must neither replay a writer's change nor use up its id.
  if (id.empty() || !caller.may_write) return std::nullopt;
  return Ledger::Change{.request_id = id,
                        .key = absl::StrCat(caller.workspace, "/", id),
                        .image = {caller.workspace, GetText(target, "name")}};
}

// Fills `request`, and tells which change it is.
absl::StatusOr<std::optional<Ledger::Change>> Receive(const Caller& caller, RequestParts& parts, Message& first_part,
                                                      Columns& columns, Message& request) {
  const ProfilerRange range("receive");
  KNASTER_ASSIGN_OR_RETURN(const std::optional<Ledger::Change> announced, ChangeOf(first_part, caller));
  RequestDigest digest;
  KNASTER_RETURN_IF_ERROR(columns.Receive(parts, first_part, request, announced.has_value() ? &digest : nullptr));
  KNASTER_ASSIGN_OR_RETURN(std::optional<Ledger::Change> change, ChangeOf(request, caller));
  if (!change.has_value()) return change;
  if (!announced.has_value()) return absl::InvalidArgumentError("a request_id belongs in the request's first part");
  change->digest = digest.Finish(request);
  return change;
}

absl::StatusOr<Reply> Compute(const Call::Context& context, const Method& method, RequestParts& parts,
                              Message& first_part) {
  const auto& [state, activity, station, statistics, delivery] = context;
  using enum Method::Style;
  const bool brings_image = method.style == kUpload || method.style == kImport;
  // Before it has taken any memory or disk.
  if (brings_image) KNASTER_RETURN_IF_ERROR(CheckMayWrite(activity.caller, GetText(first_part, "name")));
  const Hold no_scratch = brings_image ? activity.account.BringImage() : Hold();
  const std::unique_ptr<AnyDevice> host = method.style == kColumnsOnHost ? state.host.NewDevice(nullptr) : nullptr;
  Columns columns(host != nullptr ? *host : station.device(), state.host);
  if (method.style == kImport) columns.UseSpool(SpoolFor(state));
  const std::unique_ptr<Message> request(method.request->New());
  KNASTER_ASSIGN_OR_RETURN(const std::optional<Ledger::Change> change,
                           Receive(activity.caller, parts, first_part, columns, *request));

  Hold sole_attempt;
  if (change.has_value()) {
    activity.phase = Activity::Phase::kQueued;
    KNASTER_ASSIGN_OR_RETURN(sole_attempt, state.request_ids_in_progress.Take(change->key, activity.channel.stop()));
    KNASTER_ASSIGN_OR_RETURN(std::optional<Reply> earlier, state.ledger.Find(*change));
    statistics.set_replayed(earlier.has_value());
    if (earlier.has_value()) {
      activity.account.Finish();
      delivery.changed = true;
      // Another attempt of the request overtook this one, which has sent a part of the same output.
      if (delivery.output_pieces > 0) return AlreadyMade(change->image.name);
      KNASTER_RETURN_IF_ERROR(earlier->PostTranscript(activity.channel));
      return *std::move(earlier);
    }
  }

  activity.phase = Activity::Phase::kRunning;
  const std::shared_ptr<Message> response(method.response->New());
  Reply reply(response, station.processor().backend);
  const ProfilerRange range("run");
  Call call(context, columns, reply,
            change.has_value() ? RequestStamp::Of(change->request_id, change->digest) : RequestStamp());
  const absl::Status status = method.handle(call, *request, *response);
  // A failed device explains whatever the handler made of its empty buffers.
  KNASTER_RETURN_IF_ERROR(station.device().Wait());
  KNASTER_RETURN_IF_ERROR(status);
  activity.account.Finish();
  delivery.changed = call.has_committed();
  if (change.has_value()) state.ledger.Record(*change, reply, call.names_used());
  return reply;
}

absl::Status Attempt(State& state, const Method& method, Activity& activity, RequestParts& parts, Delivery& delivery,
                     v1::Statistics& statistics) {
  Channel& channel = activity.channel;
  activity.phase = Activity::Phase::kReceiving;
  const std::unique_ptr<Message> first_part(method.request->New());
  KNASTER_RETURN_IF_ERROR(parts.ReadRequired(*first_part, "the stream ended before any request was sent"));
  KNASTER_ASSIGN_OR_RETURN(const Placement placement, Place(state, activity.caller, *first_part));
  Station station(placement, channel.stop());
  const auto count = [&] {
    station.Describe(statistics);
    return statistics;
  };
  const absl::Cleanup count_last = [&] { count(); };
  KNASTER_ASSIGN_OR_RETURN(Reply reply,
                           Compute({state, activity, station, statistics, delivery}, method, parts, *first_part));
  activity.phase = Activity::Phase::kSending;
  const ProfilerRange range("send");
  if (&reply.backend() == &station.processor().backend) return reply.Send(station.device(), channel, count);
  return reply.Send(*reply.backend().NewDevice(nullptr), channel, count);
}

}  // namespace

absl::Status Serve(State& state, const Method& method, const CallName& name, const Caller& caller, Channel& channel,
                   v1::Statistics& statistics) {
  const std::shared_ptr<Account> account = state.memory.Open(caller.workspace, channel.stop());
  const absl::Cleanup close = [&] { account->Close(); };
  const Payer::Scope paying(account);
  Activity activity{name, caller, channel, *account};
  const Hold listed = state.calls.Add(activity);
  RequestParts parts(channel, *account, state.spool_folder);
  Delivery delivery;
  while (true) {
    absl::Status status = Attempt(state, method, activity, parts, delivery, statistics);
    if (status.ok()) return status;
    if (delivery.changed && !absl::IsAlreadyExists(status)) {
      return {status.code(), absl::StrCat("the change was made, but its reply was cut off: ", status.message())};
    }
    KNASTER_RETURN_IF_ERROR(account->AwaitRestart(status));
    parts.Rewind();
    const uint32_t restarts = statistics.restarts() + 1;
    statistics.Clear();
    statistics.set_restarts(restarts);
    statistics.set_queue_seconds(absl::ToDoubleSeconds(absl::Now() - activity.start));
  }
}

}  // namespace knaster::server
