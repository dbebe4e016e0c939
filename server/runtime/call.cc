#include "server/runtime/call.h"

#include "absl/strings/str_cat.h"
#include "server/observe/profiler_range.h"
#include "server/text/quote.h"

namespace knaster::server {

Call::Call(const Context& context, Columns& columns, Reply& reply, RequestStamp request)
    : state_(context.state),
      activity_(context.activity),
      delivery_(context.delivery),
      caller_(activity_.caller),
      stop_(activity_.channel.stop()),
      station_(context.station),
      columns_(columns),
      reply_(reply),
      statistics_(context.statistics),
      requester_{device(), stop_, request, [this] {
                   activity_.account.Finish();
                   has_committed_ = true;
                 }} {}

Call::~Call() {
  statistics_.set_images_loaded(requester_.images_loaded);
  statistics_.set_queue_seconds(statistics_.queue_seconds() + absl::ToDoubleSeconds(station_.job().paused()));
  statistics_.set_run_seconds(absl::ToDoubleSeconds(absl::Now() - start_) -
                              (statistics_.queue_seconds() - queued_before_));
}

template <typename Wait>
auto Call::Queued(Wait wait) {
  const ProfilerRange range("queue");
  const absl::Time start = absl::Now();
  activity_.phase = Activity::Phase::kQueued;
  auto result = wait();
  activity_.phase = Activity::Phase::kRunning;
  statistics_.set_queue_seconds(statistics_.queue_seconds() + absl::ToDoubleSeconds(absl::Now() - start));
  return result;
}

absl::StatusOr<Lease> Call::ReadAny(const std::string& name) {
  names_used_.push_back(name);
  const Hold loading = activity_.account.BringImage();
  KNASTER_ASSIGN_OR_RETURN(Lease lease, Queued([&] { return state_.catalog_.Read({workspace(), name}, requester_); }));
  activity_.account.UseImage(device().backend().budget(), lease.info.size_bytes());
  return lease;
}

absl::StatusOr<Catalog::Claim> Call::Claim(const std::string& name, Intent intent, const v1::Change& change) {
  KNASTER_RETURN_IF_ERROR(CheckMayWrite(caller_, name));
  names_used_.push_back(name);
  return Queued([&] { return state_.catalog_.ClaimName({workspace(), name}, intent, change, requester_); });
}

std::optional<Catalog::Claim> Call::TryBorrow(const std::string& name) {
  return state_.catalog_.TryBorrow({workspace(), name}, requester_);
}

absl::StatusOr<EGraphImage> Call::Exclude(Catalog::Claim& claim) {
  // The kind comes first, so that a wrong one is refused without a wait for the image's readers.
  if (claim.current().version() > 0 && !claim.current().has_egraph()) {
    return Version::WrongKind(claim.current(), EGraphImage::kNoun);
  }
  const Hold loading = activity_.account.BringImage();
  KNASTER_ASSIGN_OR_RETURN(const Version version, Queued([&] { return claim.Exclude(); }));
  activity_.account.UseImage(device().backend().budget(), version.info.size_bytes());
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
    KNASTER_ASSIGN_OR_RETURN(turn_, Queued([&] { return station_.job().TakeTurn(*processor().scheduler); }));
  }
  KNASTER_RETURN_IF_ERROR(stop_.Check());
  return device().status();
}

absl::StatusOr<AnyDevice*> Call::MoveIfOutgrown(uint64_t rows) {
  const Processor* gpu = station_.may_move() ? GpuFor(state_, rows) : nullptr;
  if (gpu == nullptr) return nullptr;
  turn_ = {};
  station_.MoveTo(*gpu);
  KNASTER_RETURN_IF_ERROR(TakeTurn());
  requester_.device = device();
  reply_.SetBackend(gpu->backend);
  columns_.MoveTo(device());
  return &device();
}

absl::Status Call::RunJobs(uint64_t jobs, CrewWork work) {
  KNASTER_RETURN_IF_ERROR(TakeTurn());
  station_.CountLaunches(RunInCrew(device(), jobs, [&, payer = Payer::OfThisThread()](AnyDevice& member, uint64_t job) {
    const Payer::Scope paying(payer);
    work(member, job);
  }));
  return device().status();
}

absl::Status Call::RunPart(AnyDevice& device, google::protobuf::Message& result,
                           absl::FunctionRef<absl::Status(Call&)> work) const {
  Station station(processor(), device, stop_);
  v1::Statistics statistics;
  Columns columns(device, state_.host);
  Reply reply(nullptr, device.backend());
  Call part({state_, activity_, station, statistics, delivery_}, columns, reply, {});
  // The whole call has the turn. An empty lambda would make GCC warn inside Abseil.
  part.turn_ = Hold(+[] {});
  absl::Status status = work(part);
  if (status.ok()) reply.FillWhole(device, result);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return status;
}

absl::Status CheckMayWrite(const Caller& caller, const std::string& name) {
  if (caller.may_write) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat("the token may only read workspace ", caller.workspace,
                                                  ", and this request would change image ", Quote(name)));
}

absl::Status UnlessOutOfMemory(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the host ran out of memory");
  }
}

}  // namespace knaster::server
