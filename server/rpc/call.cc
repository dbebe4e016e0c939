#include "server/rpc/call.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "proto/framing.h"
#include "server/observe/profiler_range.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using google::protobuf::Message;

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
// `request_id`. Empty without a request id.
absl::StatusOr<std::optional<Ledger::Change>> ChangeOf(const Message& request, const std::string& workspace,
                                                       const Columns& columns) {
  const auto* keep = Get<v1::Keep>(request, "keep");
  const Message& target = keep != nullptr ? *keep : request;
  const auto* change = Get<v1::Change>(target, "change");
  const std::string id = change != nullptr ? change->request_id() : GetText(request, "request_id");
  if (id.empty()) return std::nullopt;
  if (id.size() > Ledger::kLongestRequestId) {
    return absl::InvalidArgumentError(absl::StrCat(change != nullptr ? "change." : "", "request_id has ", id.size(),
                                                   " bytes, but at most ", Ledger::kLongestRequestId, " are allowed"));
  }
  return Ledger::Change{
      .request_id = id,
      .key = absl::StrCat(workspace, "/", id),
      .image = {workspace, GetText(target, "name")},
      .fingerprint = absl::StrCat(request.GetTypeName(), " ", request.ByteSizeLong(), " ", columns.total_bytes())};
}

absl::StatusOr<Reply> Compute(const Call::Context& context, const Method& method, Message& first_part) {
  const auto& [state, caller, channel, site, statistics] = context;
  const std::unique_ptr<AnyDevice> host =
      method.style == Method::Style::kColumnsOnHost ? state.host.NewDevice(nullptr) : nullptr;
  Columns columns(host != nullptr ? *host : site.device(), state.host.budget());
  const std::unique_ptr<Message> request(method.request->New());
  {
    const ProfilerRange range("receive");
    KNASTER_RETURN_IF_ERROR(columns.Receive(channel, first_part, *request));
  }

  KNASTER_ASSIGN_OR_RETURN(std::optional<Ledger::Change> change, ChangeOf(*request, caller.workspace, columns));
  // A reader changes nothing, and must neither replay a writer's change nor use up its id.
  if (!caller.may_write) change.reset();
  Hold sole_attempt;
  if (change.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(sole_attempt, state.request_ids_in_progress.Take(change->key, channel.stop()));
    KNASTER_ASSIGN_OR_RETURN(std::optional<Reply> earlier, state.ledger.Find(*change));
    statistics.set_replayed(earlier.has_value());
    if (earlier.has_value()) {
      KNASTER_RETURN_IF_ERROR(earlier->PostTranscript(channel));
      return *std::move(earlier);
    }
  }

  const std::shared_ptr<Message> response(method.response->New());
  Reply reply(response, site.processor().backend);
  const ProfilerRange range("run");
  Call call(context, columns, reply, change.has_value() ? change->request_id : "");
  const absl::Status status = method.handle(call, *request, *response);
  // A failed device explains whatever the handler made of its empty buffers.
  KNASTER_RETURN_IF_ERROR(site.device().Wait());
  KNASTER_RETURN_IF_ERROR(status);
  if (change.has_value()) state.ledger.Record(*change, reply, call.names_used());
  return reply;
}

}  // namespace

Call::~Call() {
  statistics_.set_images_loaded(requester_.images_loaded);
  statistics_.set_queue_seconds(statistics_.queue_seconds() + absl::ToDoubleSeconds(site_.job().paused()));
  statistics_.set_run_seconds(absl::ToDoubleSeconds(absl::Now() - start_) - statistics_.queue_seconds());
}

template <typename Wait>
auto Call::Queued(Wait wait) {
  const ProfilerRange range("queue");
  const absl::Time start = absl::Now();
  auto result = wait();
  statistics_.set_queue_seconds(statistics_.queue_seconds() + absl::ToDoubleSeconds(absl::Now() - start));
  return result;
}

absl::StatusOr<Lease> Call::ReadAny(const std::string& name) {
  names_used_.push_back(name);
  return Queued([&] { return state_.catalog_.Read({workspace(), name}, requester_); });
}

absl::StatusOr<Catalog::Claim> Call::Claim(const std::string& name, const v1::Change& change) {
  if (!caller_.may_write) {
    return absl::PermissionDeniedError(absl::StrCat("the token may only read workspace ", workspace(),
                                                    ", and this request would change image ", Quote(name)));
  }
  names_used_.push_back(name);
  return Queued([&] { return state_.catalog_.ClaimName({workspace(), name}, change, requester_); });
}

absl::StatusOr<EGraphImage> Call::Exclude(Catalog::Claim& claim) {
  // The kind comes first, so that a wrong one is refused without a wait for the image's readers.
  if (claim.current().version() > 0 && !claim.current().has_egraph()) {
    return Version::WrongKind(claim.current(), EGraphImage::kNoun);
  }
  KNASTER_ASSIGN_OR_RETURN(const Version version, Queued([&] { return claim.Exclude(); }));
  return version.As<EGraphImage>();
}

absl::StatusOr<Hold> Call::Lock(KeyedLock& lock, const std::string& key) {
  return Queued([&] { return lock.Take(key, stop_); });
}

absl::StatusOr<std::shared_ptr<const CompiledProgram>> Call::Compile(const CheckedProgram& program) {
  const ProfilerRange range("compile");
  KNASTER_ASSIGN_OR_RETURN(ProgramCache::Found found, processor().programs.Get(workspace(), program, stop_));
  if (found.hit) CountCacheHit();
  return std::move(found.program);
}

absl::Status Call::TakeTurn() {
  if (!turn_) {
    KNASTER_ASSIGN_OR_RETURN(turn_, Queued([&] { return site_.job().TakeTurn(*processor().scheduler); }));
  }
  KNASTER_RETURN_IF_ERROR(stop_.Check());
  return device().status();
}

absl::StatusOr<AnyDevice*> Call::MoveIfOutgrown(uint64_t rows) {
  const Processor* gpu = site_.may_move() ? GpuFor(state_, rows) : nullptr;
  if (gpu == nullptr) return nullptr;
  turn_ = {};
  site_.MoveTo(*gpu);
  KNASTER_RETURN_IF_ERROR(TakeTurn());
  requester_.device = device();
  reply_.SetBackend(gpu->backend);
  columns_.MoveTo(device());
  return &device();
}

absl::Status Call::RunJobs(uint64_t jobs, CrewWork work) {
  KNASTER_RETURN_IF_ERROR(TakeTurn());
  site_.CountLaunches(RunInCrew(device(), jobs, work));
  return device().status();
}

absl::Status Call::RunPart(AnyDevice& device, Message& result, absl::FunctionRef<absl::Status(Call&)> work) const {
  Site site(processor(), device, stop_);
  v1::Statistics statistics;
  Columns columns(device, state_.host.budget());
  Reply reply(nullptr, device.backend());
  Call part({state_, caller_, channel_, site, statistics}, columns, reply, "");
  // The whole call has the turn. An empty lambda would make GCC warn inside Abseil.
  part.turn_ = Hold(+[] {});
  absl::Status status = work(part);
  if (status.ok()) reply.FillWhole(device, result);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return status;
}

absl::Status UnlessOutOfMemory(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the host ran out of memory");
  }
}

absl::Status Serve(State& state, const Method& method, const Caller& caller, Channel& channel,
                   v1::Statistics& statistics) {
  const std::unique_ptr<Message> first_part(method.request->New());
  KNASTER_RETURN_IF_ERROR(channel.ReadRequired(*first_part, "the stream ended before any request was sent"));
  KNASTER_ASSIGN_OR_RETURN(const Placement placement, Place(state, caller, *first_part));
  Site site(placement, channel.stop());
  const auto count = [&] {
    site.Describe(statistics);
    return statistics;
  };
  const absl::Cleanup count_last = [&] { count(); };
  KNASTER_ASSIGN_OR_RETURN(const Reply reply, Compute({state, caller, channel, site, statistics}, method, *first_part));
  const ProfilerRange range("send");
  if (&reply.backend() == &site.processor().backend) return reply.Send(site.device(), channel, count);
  return reply.Send(*reply.backend().NewDevice(nullptr), channel, count);
}

}  // namespace knaster::server
