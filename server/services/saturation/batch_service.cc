// SaturateBatch. Each problem is a call of its own within the batch, so it gets what Saturate would give it.
#include "server/services/extraction/extraction_messages.h"
#include "server/services/saturation/saturation_messages.h"
#include "server/services/saturation/workbench.h"
#include "server/services/services.h"

namespace knaster::server {
namespace {

// With the rest of a part, this stays under the 4 MiB that a stock client takes.
constexpr size_t kMostResultBytes = size_t{2} << 20;

// The serialised result of each problem. Thread-safe.
class BatchResults {
 public:
  BatchResults(size_t count, MemoryBudget& budget) : results_(count), memory_(budget) {}

  void Set(size_t problem, const v1::BatchResult& result) {
    const absl::Status kept = UnlessOutOfMemory([&] {
      results_[problem] = result.SerializeAsString();
      return absl::OkStatus();
    });
    const absl::MutexLock lock(mutex_);
    status_.Update(kept);
    status_.Update(memory_.Add(results_[problem].size()));
    if (!status_.ok()) results_[problem] = std::string();
  }

  const std::string& operator[](size_t problem) const { return results_[problem]; }

  absl::Status status() const {
    const absl::MutexLock lock(mutex_);
    return status_;
  }

 private:
  std::vector<std::string> results_;
  mutable absl::Mutex mutex_;
  Reservation memory_ ABSL_GUARDED_BY(mutex_);
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

// The request's options, with only the costs of a problem's own ops. A long list of costs then slows no problem.
class BatchExtraction {
 public:
  explicit BatchExtraction(v1::ExtractionOptions options) : for_all_(std::move(options)) {
    google::protobuf::RepeatedPtrField<v1::OpCost> costs;
    costs.Swap(for_all_.mutable_op_costs());
    for (v1::OpCost& cost : costs) {
      (cost.has_name() ? named_[cost.name()].emplace_back() : *for_all_.add_op_costs()).Swap(&cost);
    }
  }

  v1::ExtractionOptions For(const NameTable& ops) const {
    v1::ExtractionOptions options = for_all_;
    for (size_t entry = 0; entry < ops.size(); ++entry) {
      const auto found = named_.find(ops.At(entry).name);
      if (found != named_.end()) options.mutable_op_costs()->Add(found->second.begin(), found->second.end());
    }
    return options;
  }

 private:
  v1::ExtractionOptions for_all_;
  // An op that is listed twice is refused later, as by Saturate.
  absl::flat_hash_map<std::string, std::vector<v1::OpCost>> named_;
};

// What all problems of a request share.
struct BatchSetting {
  const v1::SaturateBatchRequest& request;
  BatchExtraction extraction;
  // May be null.
  const Version* start;
  egglog::Saturation saturation;
  std::optional<rules::BackOff> back_off;
};

absl::StatusOr<egglog::Outcome> RunRules(Workbench& bench, const egglog::Saturation& saturation,
                                         const std::optional<rules::BackOff>& back_off,
                                         const v1::SaturationLimits& limits) {
  egglog::Options options{.limits = LimitsOf(limits, bench.start()), .back_off = back_off};
  if (limits.has_max_iterations()) options.iterations = limits.max_iterations();
  KNASTER_ASSIGN_OR_RETURN(egglog::Outcome outcome, bench.session().Saturate(saturation, options));
  if (const std::optional<egglog::Diagnostic>& error = outcome.error) return error->ToStatus();
  return outcome;
}

// A bad rule fails the call, and not every problem. A guard's op need only be in one of the problems.
absl::Status CheckRules(Call& call, BatchSetting& setting) {
  KNASTER_ASSIGN_OR_RETURN(const auto bench, Workbench::OpenScratch(call, setting.start));
  v1::SaturationLimits no_iteration;
  no_iteration.set_max_iterations(0);
  egglog::Saturation for_all = setting.saturation;
  for_all.for_each_problem = [&](absl::FunctionRef<void(const egglog::TermsForm&)> visit) {
    for (const v1::BatchProblem& problem : setting.request.problems()) {
      if (const auto terms = FormOf(problem.terms(), "terms"); terms.ok()) visit(*terms);
    }
  };
  KNASTER_RETURN_IF_ERROR(RunRules(*bench, for_all, setting.back_off, no_iteration).status());
  setting.saturation.guards_passed = true;
  return absl::OkStatus();
}

absl::Status SolveProblem(Call& call, const BatchSetting& setting, const v1::BatchProblem& problem,
                          v1::BatchResult& result) {
  v1::SaturationLimits limits = setting.request.limits();
  limits.MergeFrom(problem.limits());
  KNASTER_RETURN_IF_ERROR(CheckLimits(limits));
  KNASTER_ASSIGN_OR_RETURN(const egglog::TermsForm terms, FormOf(problem.terms(), "terms"));
  std::optional<egglog::Saturation> with_goal;
  if (problem.has_until()) {
    with_goal = setting.saturation;
    KNASTER_ASSIGN_OR_RETURN(with_goal->until, FormOf(problem.until(), "until"));
  }

  KNASTER_ASSIGN_OR_RETURN(const auto bench, Workbench::OpenScratch(call, setting.start));
  if (problem.has_terms()) KNASTER_RETURN_IF_ERROR(bench->session().Add(terms).status());
  KNASTER_ASSIGN_OR_RETURN(const egglog::Outcome outcome,
                           RunRules(*bench, with_goal ? *with_goal : setting.saturation, setting.back_off, limits));
  *result.mutable_summary() = SummaryOf(outcome);
  KNASTER_RETURN_IF_ERROR(bench->EndSession());

  const EGraphImage image = bench->image();
  KNASTER_ASSIGN_OR_RETURN(std::optional<egraph::ClassList> roots, AddedRoots(call, image, problem.terms()));
  const v1::ExtractionOptions options = setting.extraction.For(*image.op_names);
  return AddExtraction(call, image, std::move(roots),
                       {options, "extract", v1::ID_FORMAT_NAMES, OvertimeOf(limits, bench->start())},
                       *result.mutable_extraction());
}

// Returns whether the problem ran out of memory.
bool SolveInto(BatchResults& results, const Call& call, AnyDevice& device, const BatchSetting& setting,
               uint64_t index) {
  if (!results.status().ok()) return false;
  const v1::BatchProblem& problem = setting.request.problems(static_cast<int>(index));
  v1::BatchResult result;
  absl::Status status = UnlessOutOfMemory([&] {
    return call.RunPart(device, result, [&](Call& part) { return SolveProblem(part, setting, problem, result); });
  });
  const bool out_of_memory = absl::IsResourceExhausted(status) && !egglog::Overtime::RanOut(status);
  if (const size_t bytes = result.ByteSizeLong(); status.ok() && bytes > kMostResultBytes) {
    status =
        absl::ResourceExhaustedError(absl::StrCat("the result has ", bytes, " bytes, but one in a batch may have only ",
                                                  kMostResultBytes, "; send this problem to Saturate"));
  }
  if (!status.ok()) {
    result.Clear();
    result.set_error_code(static_cast<uint32_t>(status.code()));
    result.set_error_message(status.message());
  }
  results.Set(index, result);
  return out_of_memory;
}

absl::Status SaturateBatch(Call& call, const v1::SaturateBatchRequest& request, v1::SaturateBatchResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckExtraction({request.extract(), "extract", v1::ID_FORMAT_NAMES}));
  KNASTER_RETURN_IF_ERROR(CheckLimits(request.limits()));
  BatchSetting setting{request, BatchExtraction(request.extract()), nullptr};
  KNASTER_ASSIGN_OR_RETURN(setting.saturation, SaturationOf(request.rules(), request.rulesets()));
  KNASTER_ASSIGN_OR_RETURN(setting.back_off, BackOffOf(request.scheduler()));
  std::optional<Lease> start;
  if (!request.name().empty()) {
    KNASTER_ASSIGN_OR_RETURN(start, call.ReadAny(request.name()));
    setting.start = &*start;
    *response.mutable_image() = start->info;
  }
  KNASTER_RETURN_IF_ERROR(CheckRules(call, setting));

  const size_t count = request.problems().size();
  const auto results = std::make_shared<BatchResults>(count, call.state().host.budget());
  std::vector<uint8_t> out_of_memory(count);
  KNASTER_RETURN_IF_ERROR(call.RunJobs(count, [&](AnyDevice& device, uint64_t index) {
    out_of_memory[index] = SolveInto(*results, call, device, setting, index);
  }));
  // The others may have had the memory that such a problem needs.
  for (size_t index = 0; index < count; ++index) {
    if (out_of_memory[index] == 0) continue;
    const auto device = call.device().backend().NewDevice([&] { return call.device().PollStop(); });
    SolveInto(*results, call, *device, setting, index);
    KNASTER_RETURN_IF_ERROR(call.stop().Check());
  }
  KNASTER_RETURN_IF_ERROR(call.stop().Check());
  KNASTER_RETURN_IF_ERROR(results->status());
  call.reply().AddTexts("results", count, [results](uint64_t index, uint64_t) { return (*results)[index]; });
  return absl::OkStatus();
}

}  // namespace

Method BatchMethod() { return MethodOf(SaturateBatch); }

}  // namespace knaster::server
