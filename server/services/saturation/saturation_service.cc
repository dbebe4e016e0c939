#include "server/services/egraph/egraph_messages.h"
#include "server/services/extraction/extraction_messages.h"
#include "server/services/saturation/outbox.h"
#include "server/services/saturation/saturation_messages.h"
#include "server/services/saturation/workbench.h"
#include "server/services/services.h"

namespace knaster::server {
namespace {

using Purpose = Workbench::Purpose;
using Work = absl::FunctionRef<absl::StatusOr<egglog::Outcome>(egglog::Session&, const egglog::Options&)>;

template <typename Request>
Workbench::Origin OriginOf(const Request& request) {
  return {request.name(), request.change(), request.has_egraph() ? &request.egraph() : nullptr,
          request.dry_run() ? Purpose::kDryRun : Purpose::kKeep};
}

// Runs `work` on the request's e-graph, streams its events, and leaves the commit to the caller.
template <typename Request, typename Response>
absl::StatusOr<std::unique_ptr<Workbench>> RunAndStream(Call& call, const Request& request,
                                                        const Workbench::Origin& origin, Response& response,
                                                        Work work) {
  const v1::SaturationLimits& limits = request.limits();
  egglog::Options options;
  KNASTER_RETURN_IF_ERROR(CheckLimits(limits));
  KNASTER_ASSIGN_OR_RETURN(options.back_off, BackOffOf(request.scheduler()));
  KNASTER_ASSIGN_OR_RETURN(std::unique_ptr<Workbench> bench, Workbench::Open(call, origin));

  Outbox outbox(call, !request.change().request_id().empty());
  options.limits = LimitsOf(limits, bench->start());
  options.allowance = AllowanceOf(limits);
  if (limits.has_max_iterations()) options.iterations = limits.max_iterations();
  options.on_output = [&](const egglog::Output& output) { return outbox.Add(output); };
  options.next_device = [&, iterations = uint64_t{0}](uint64_t rows) mutable {
    call.activity().iterations = iterations++;
    call.activity().rows = rows;
    return bench->MoveIfOutgrown(rows);
  };
  options.host = &call.state().host;
  if (request.with_progress()) {
    options.explains = request.with_plans();
    options.on_progress = [&](const egglog::IterationReport& progress) { return outbox.Add(progress); };
  }
  const absl::StatusOr<egglog::Outcome> outcome = work(bench->session(), options);
  const absl::Status flushed = outbox.Close();
  KNASTER_RETURN_IF_ERROR(outcome.status());
  if (const std::optional<egglog::Diagnostic>& error = outcome->error) return error->ToStatus();
  KNASTER_RETURN_IF_ERROR(flushed);
  *response.mutable_summary() = SummaryOf(*outcome);
  return bench;
}

// Whether a request asks for nothing but answers from an e-graph as it is.
bool OnlyReads(Call& call, const v1::RunEgglogRequest& request, const egglog::Program& program) {
  if (request.name().empty() || OriginOf(request).StartsAnew() || request.change().has_retention()) return false;
  const absl::StatusOr<v1::ImageInfo> info = call.state().catalog().Get({call.workspace(), request.name()});
  return info.ok() && info->egraph().canonical() && OnlyAsks(program, call.state().host.budget());
}

absl::Status RunEgglog(Call& call, const v1::RunEgglogRequest& request, v1::RunEgglogResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const egglog::Program program, TakeProgram(call, request));
  const auto run = [&](const Workbench::Origin& origin) {
    return RunAndStream(call, request, origin, response,
                        [&](egglog::Session& session, const auto& options) { return session.Run(program, options); });
  };
  if (OnlyReads(call, request, program)) {
    const auto read = run({request.name(), request.change(), nullptr, Purpose::kRead});
    if (read.ok()) *response.mutable_image() = (*read)->original();
    // An extraction adds its term. That shows before anything has run.
    if (!egglog::IsMustWrite(read.status())) return read.status();
    call.EndTurn();
  }
  KNASTER_ASSIGN_OR_RETURN(const auto bench, run(OriginOf(request)));
  KNASTER_RETURN_IF_ERROR(bench->EndSession());
  if (bench->is_kept()) KNASTER_RETURN_IF_ERROR(Outbox::AwaitDelivery(call));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), bench->Commit());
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
  KNASTER_ASSIGN_OR_RETURN(const auto bench, RunAndStream(call, request, OriginOf(request), response, saturate));
  KNASTER_RETURN_IF_ERROR(bench->EndSession());
  KNASTER_RETURN_IF_ERROR(AddRootsAndTerms(call, request, bench->image(), bench->start(), response));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), bench->Commit());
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
  const Workbench::Origin origin{request.name(), v1::Change::default_instance(),
                                 request.has_egraph() ? &request.egraph() : nullptr, Purpose::kRead};
  KNASTER_ASSIGN_OR_RETURN(const auto bench, Workbench::Open(call, origin));
  *response.mutable_image() = bench->original();

  // One more tells a search that is cut short from one that just fits.
  const uint64_t most = request.has_max_matches() ? std::min(request.max_matches(), UINT64_MAX - 1) + 1 : UINT64_MAX;
  const rules::Limits limits = LimitsOf(request.limits(), bench->start());
  egglog::Session& session = bench->session();
  KNASTER_ASSIGN_OR_RETURN(egglog::Found found,
                           request.has_pattern()
                               ? session.Search(pattern, most, limits)
                               : session.Search(egglog::Source{{"text"}, request.text()}, most, limits));
  return AddMatches(call, request, bench->image(), std::move(found), response);
}

absl::Status UploadFacts(Call& call, const v1::UploadFactsRequest& request, v1::UploadFactsResponse& response) {
  if (request.name().empty()) return absl::InvalidArgumentError("name is empty, but must be an e-graph's");
  KNASTER_ASSIGN_OR_RETURN(egglog::FactColumns columns, TakeFacts(call, request));
  KNASTER_ASSIGN_OR_RETURN(const auto bench,
                           Workbench::Open(call, {request.name(), request.change(), nullptr, Purpose::kKeep}));
  KNASTER_RETURN_IF_ERROR(bench->session().AddFacts(std::move(columns)));
  KNASTER_RETURN_IF_ERROR(bench->EndSession());
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), bench->Commit());
  return absl::OkStatus();
}

absl::Status DownloadFacts(Call& call, const v1::DownloadFactsRequest& request, v1::DownloadFactsResponse& response) {
  if (request.name().empty()) return absl::InvalidArgumentError("name is empty, but must be an e-graph's");
  KNASTER_ASSIGN_OR_RETURN(const auto bench, Workbench::Open(call, {request.name(), v1::Change::default_instance(),
                                                                    nullptr, Purpose::kRead}));
  *response.mutable_image() = bench->original();
  KNASTER_ASSIGN_OR_RETURN(egglog::Found found, bench->session().GetFacts(request.table()));
  return AddFacts(call, std::move(found), response);
}

}  // namespace

std::vector<Method> SaturationMethods() {
  return {MethodOf(RunEgglog), MethodOf(Saturate),    BatchMethod(),
          MethodOf(Search),    MethodOf(UploadFacts), MethodOf(DownloadFacts)};
}

}  // namespace knaster::server
