#include "server/services/egraph/egraph_messages.h"
#include "server/services/extraction/extraction_messages.h"
#include "server/services/saturation/outbox.h"
#include "server/services/saturation/saturation_messages.h"
#include "server/services/saturation/working_copy.h"
#include "server/services/services.h"

namespace knaster::server {
namespace {

using Purpose = WorkingCopy::Purpose;
using Work = absl::FunctionRef<absl::StatusOr<egglog::Outcome>(egglog::Session&, const egglog::Options&)>;

// Runs `work` on a copy of the request's e-graph, streams its events, and gives the copy to commit.
template <typename Request, typename Response>
absl::StatusOr<std::unique_ptr<WorkingCopy>> RunOnCopy(Call& call, const Request& request, Response& response,
                                                       Work work) {
  const v1::SaturationLimits& limits = request.limits();
  egglog::Options options;
  KNASTER_RETURN_IF_ERROR(CheckLimits(limits));
  KNASTER_ASSIGN_OR_RETURN(options.back_off, BackOffOf(request.scheduler()));
  const WorkingCopy::Origin origin{request.name(), request.change(), request.has_egraph() ? &request.egraph() : nullptr,
                                   request.dry_run() ? Purpose::kDryRun : Purpose::kKeep};
  KNASTER_ASSIGN_OR_RETURN(std::unique_ptr<WorkingCopy> copy, WorkingCopy::Open(call, origin));

  Outbox outbox(call, !request.change().request_id().empty());
  options.limits = LimitsOf(limits, copy->start());
  options.allowance = AllowanceOf(limits);
  if (limits.has_max_iterations()) options.iterations = limits.max_iterations();
  options.on_output = [&](const egglog::Output& output) { return outbox.Add(output); };
  options.next_device = [&, iterations = uint64_t{0}](uint64_t rows) mutable {
    call.activity().iterations = iterations++;
    call.activity().rows = rows;
    return call.MoveIfOutgrown(rows);
  };
  if (request.with_progress()) {
    options.on_progress = [&](const egglog::Progress& progress) { return outbox.Add(progress); };
  }
  const absl::StatusOr<egglog::Outcome> outcome = work(copy->session(), options);
  const absl::Status flushed = outbox.Close();
  KNASTER_RETURN_IF_ERROR(outcome.status());
  if (const std::optional<egglog::Diagnostic>& error = outcome->error) return error->ToStatus();
  KNASTER_RETURN_IF_ERROR(flushed);
  *response.mutable_summary() = SummaryOf(*outcome);
  return copy;
}

absl::Status RunEgglog(Call& call, const v1::RunEgglogRequest& request, v1::RunEgglogResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const egglog::Program program, TakeProgram(call, request));
  KNASTER_ASSIGN_OR_RETURN(const auto copy,
                           RunOnCopy(call, request, response, [&](egglog::Session& session, const auto& options) {
                             return session.Run(program, options);
                           }));
  KNASTER_RETURN_IF_ERROR(copy->EndSession());
  if (copy->is_kept()) KNASTER_RETURN_IF_ERROR(Outbox::AwaitDelivery(call));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), copy->Commit());
  return absl::OkStatus();
}

// Fills the reply's `classes` and `extraction`.
absl::Status AddRootsAndTerms(Call& call, const v1::SaturateRequest& request, const EGraphImage& image,
                              absl::Time start, v1::SaturateResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(std::optional<egraph::ClassList> added, AddedRoots(call, image, request.terms()));
  if (added.has_value()) {
    AddIds(call, "classes", call.device().Clone(added->ids), request.id_format(), {image.class_names});
  }
  if (!request.has_extract()) return absl::OkStatus();
  return AddExtraction(call, image, std::move(added),
                       {request.extract(), "extract", request.id_format(), OvertimeOf(request.limits(), start)},
                       *response.mutable_extraction());
}

absl::Status Saturate(Call& call, const v1::SaturateRequest& request, v1::SaturateResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckExtraction({request.extract(), "extract", request.id_format()}));
  KNASTER_ASSIGN_OR_RETURN(const egglog::TermsForm terms, FormOf(request.terms(), "terms"));
  KNASTER_ASSIGN_OR_RETURN(egglog::Saturation saturation, SaturationOf(request.rules(), request.rulesets()));
  if (request.has_until()) {
    KNASTER_ASSIGN_OR_RETURN(saturation.until, FormOf(request.until(), "until"));
  }
  const auto saturate = [&](egglog::Session& session, const auto& options) -> absl::StatusOr<egglog::Outcome> {
    if (request.has_terms()) KNASTER_RETURN_IF_ERROR(session.Add(terms).status());
    return session.Saturate(saturation, options);
  };
  KNASTER_ASSIGN_OR_RETURN(const auto copy, RunOnCopy(call, request, response, saturate));
  KNASTER_RETURN_IF_ERROR(copy->EndSession());
  KNASTER_RETURN_IF_ERROR(AddRootsAndTerms(call, request, copy->image(), copy->start(), response));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), copy->Commit());
  return absl::OkStatus();
}

absl::Status Search(Call& call, const v1::SearchRequest& request, v1::SearchResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckOneSource(request.name(), request.has_egraph()));
  KNASTER_RETURN_IF_ERROR(CheckLimits(request.limits()));
  if (request.limits().has_max_rows() || request.limits().has_max_iterations()) {
    return absl::InvalidArgumentError("a search has no limits.max_rows or limits.max_iterations; set max_matches");
  }
  if (request.has_pattern() != request.text().empty()) {
    return absl::InvalidArgumentError("set exactly one of pattern and text");
  }
  egglog::QueryForm pattern;
  if (request.has_pattern()) {
    KNASTER_ASSIGN_OR_RETURN(pattern, FormOf(request.pattern(), "pattern"));
  }
  const WorkingCopy::Origin origin{request.name(), v1::Change::default_instance(),
                                   request.has_egraph() ? &request.egraph() : nullptr, Purpose::kRead};
  KNASTER_ASSIGN_OR_RETURN(const auto copy, WorkingCopy::Open(call, origin));
  *response.mutable_image() = copy->original();

  // One more tells a search that is cut short from one that just fits.
  const uint64_t most = request.has_max_matches() ? std::min(request.max_matches(), UINT64_MAX - 1) + 1 : UINT64_MAX;
  const rules::Limits limits = LimitsOf(request.limits(), copy->start());
  egglog::Session& session = copy->session();
  KNASTER_ASSIGN_OR_RETURN(egglog::Found found,
                           request.has_pattern()
                               ? session.Search(pattern, most, limits)
                               : session.Search(egglog::Source{{"text"}, request.text()}, most, limits));
  AddMatches(call, request, copy->image(), std::move(found), response);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> SaturationMethods() {
  return {MethodOf(RunEgglog), MethodOf(Saturate), BatchMethod(), MethodOf(Search)};
}

}  // namespace knaster::server
