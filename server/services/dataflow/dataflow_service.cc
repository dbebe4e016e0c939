#include <array>

#include "kernels/dataflow/explode.h"
#include "kernels/device/cpu/cpu_device.h"
#include "knaster/v1/dataflow.pb.h"
#include "server/services/dataflow/dataflow_messages.h"
#include "server/services/services.h"
#include "server/text/digest.h"

namespace knaster::server {
namespace {

// In host memory, in the order of dataflow::Rules.
using RuleLists = std::array<Buffer<uint32_t>, 4>;

// Of the digests of pieces, which the host's threads share out. On one thread it takes longer than a GPU's whole build.
absl::StatusOr<std::string> DigestOf(Backend& host, const v1::ExplodeRules& rules, const RuleLists& lists) {
  constexpr size_t kPieceBytes = size_t{512} << 10;
  std::string sizes = absl::StrCat(rules.num_procs(), " ", rules.blocks_per_proc(), " ", rules.facts_per_proc());
  std::vector<std::string_view> pieces;
  size_t total = 0;
  for (const Buffer<uint32_t>& list : lists) {
    const std::string_view bytes(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(uint32_t));
    for (size_t at = 0; at < bytes.size(); at += kPieceBytes) pieces.push_back(bytes.substr(at, kPieceBytes));
    absl::StrAppend(&sizes, " ", list.size());
    total += bytes.size();
  }
  std::vector<absl::StatusOr<std::string>> digests(pieces.size());
  AsCpuDevice(*host.NewDevice(nullptr))
      .ForEach(Count::Heavy(pieces.size(), total > kPieceBytes ? UINT32_MAX : 1),
               [&](uint64_t i) { digests[i] = Digest({pieces[i]}); });
  std::string joined;
  for (const absl::StatusOr<std::string>& digest : digests) {
    KNASTER_RETURN_IF_ERROR(digest.status());
    joined += *digest;
  }
  return Digest({sizes, joined});
}

absl::StatusOr<std::shared_ptr<const graph::Graph>> Build(Call& call, const v1::ExplodeRules& rules,
                                                          const RuleLists& lists) {
  const auto upload = [&](int list) { return call.device().Upload(std::span(lists[list].data(), lists[list].size())); };
  return call.Run([&](auto& device) {
    return dataflow::Explode(device, {rules.num_procs(), rules.blocks_per_proc(), rules.facts_per_proc(), upload(0),
                                      upload(1), upload(2), upload(3)});
  });
}

absl::Status Explode(Call& call, const v1::ExplodeRequest& request, v1::ExplodeResponse& response) {
  Columns& columns = call.columns();
  const RuleLists lists = {columns.Take<uint32_t>("rules.intra_edges"), columns.Take<uint32_t>("rules.inter_edges"),
                           columns.Take<uint32_t>("rules.flow_gen"), columns.Take<uint32_t>("rules.flow_kill")};
  KNASTER_RETURN_IF_ERROR(columns.status());
  KNASTER_ASSIGN_OR_RETURN(const std::string digest, DigestOf(call.state().host, request.rules(), lists));
  const std::string key = absl::StrCat(call.workspace(), "/", call.processor().id, "/", digest);
  KNASTER_ASSIGN_OR_RETURN(std::optional<Catalog::Claim> claim, call.ClaimIfKept(request));
  KNASTER_ASSIGN_OR_RETURN(const Hold sole_builder, call.Lock(call.state().digests_in_progress, key));

  GraphCache& cache = call.state().exploded;
  std::shared_ptr<const graph::Graph> graph = cache.Find(key);
  if (graph != nullptr) {
    call.CountCacheHit();
  } else {
    KNASTER_ASSIGN_OR_RETURN(graph, Build(call, request.rules(), lists));
    if (!claim.has_value()) cache.Keep(key, graph);
  }
  if (claim.has_value()) {
    cache.Watch(key, graph);
    GraphImage image = NewGraphImage(call.state().host.budget());
    image.arrays = graph;
    KNASTER_ASSIGN_OR_RETURN(*response.mutable_kept(), claim->Publish(std::move(image)));
  }

  response.set_node_count(graph->node_count);
  response.set_edge_count(graph->edge_count());
  if (!request.omit_csr()) {
    call.reply().AddColumn("row_ptr", {graph, graph->forward.offsets});
    call.reply().AddColumn("col_idx", {graph, graph->forward.neighbours});
  }
  return absl::OkStatus();
}

absl::Status UploadProblem(Call& call, const v1::UploadProblemRequest& request, v1::UploadProblemResponse& response) {
  const auto resident = std::make_shared<ResidentProblem>();
  dataflow::ProblemColumns columns = TakeProblemColumns(call, request.problem());
  KNASTER_ASSIGN_OR_RETURN(resident->names, TakeProblemNames(call, request.problem(), columns));
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kReplace, request.change()));
  KNASTER_ASSIGN_OR_RETURN(resident->problem, call.Run([&](auto& device) {
    return dataflow::Create(device, std::move(columns), SpellingsOf(*resident->names));
  }));
  resident->unbalanced_returns = request.problem().unbalanced_returns();
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Publish(DataflowImage{resident}));
  return absl::OkStatus();
}

// With the summaries as they are now.
v1::ImageInfo CurrentInfo(const Leased<DataflowImage>& image) {
  v1::ImageInfo info = Describe(DataflowImage{image.resident});
  info.set_name(image.info.name());
  info.set_version(image.info.version());
  return info;
}

absl::Status DownloadProblem(Call& call, const v1::DownloadProblemRequest& request,
                             v1::DownloadProblemResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<DataflowImage>(request.name()));
  *response.mutable_image() = CurrentInfo(image);
  AddProblem(call, *image.resident, !request.omit_names(), *response.mutable_problem());
  return absl::OkStatus();
}

absl::Status CheckFormats(const v1::SolveRequest& request) {
  if (!v1::SolutionFormat_IsValid(request.format())) {
    return absl::InvalidArgumentError(
        absl::StrCat("format is ", static_cast<int>(request.format()), ", which is no SolutionFormat"));
  }
  if (v1::IdFormat_IsValid(request.witness_format())) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("witness_format is ", static_cast<int>(request.witness_format()), ", which is no IdFormat"));
}

// The summaries are let go as soon as the facts are known, before they are listed or explained.
absl::StatusOr<dataflow::Solution> FindFacts(Call& call, const v1::SolveRequest& request, ResidentProblem& resident,
                                             const Buffer<uint32_t>& seeds) {
  dataflow::Summaries own_summaries;
  Hold sole_user;
  if (!request.without_summaries()) {
    KNASTER_ASSIGN_OR_RETURN(sole_user, call.Lock(resident.summaries_in_use, ""));
  }
  const dataflow::SolveOptions options{.unbalanced_returns = request.has_unbalanced_returns()
                                                                 ? request.unbalanced_returns()
                                                                 : resident.unbalanced_returns};
  return call.Run([&](auto& device) {
    return dataflow::Solve(device, *resident.problem, sole_user ? resident.summaries : own_summaries, seeds, options,
                           SpellingsOf(*resident.names));
  });
}

// Returns how many pairs there are.
absl::StatusOr<uint64_t> AddFacts(Call& call, v1::SolutionFormat format, const ResidentProblem& resident,
                                  const dataflow::Solution& solution, const dataflow::Selection& selection) {
  const dataflow::Problem& problem = *resident.problem;
  if (format == v1::SOLUTION_FORMAT_ROWS) {
    KNASTER_ASSIGN_OR_RETURN(Buffer<uint32_t> rows, call.Run([&](auto& device) {
      return dataflow::ListRows(device, problem, solution, selection);
    }));
    call.reply().AddColumn("rows", std::move(rows));
  }
  if (format == v1::SOLUTION_FORMAT_ROWS || format == v1::SOLUTION_FORMAT_NONE) {
    return call.Run([&](auto& device) { return dataflow::CountPairs(device, problem, solution, selection); });
  }
  KNASTER_ASSIGN_OR_RETURN(dataflow::Pairs pairs, call.Run([&](auto& device) {
    return dataflow::ListPairs(device, problem, solution, selection);
  }));
  const uint64_t count = pairs.nodes.size();
  // The formats that are lists have the numbers that IdFormat gives them.
  AddNodeFacts(call, "pairs", std::move(pairs), static_cast<v1::IdFormat>(format), resident.names);
  return count;
}

absl::Status Solve(Call& call, const v1::SolveRequest& request, v1::SolveResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormats(request));
  KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<DataflowImage>(request.name()));
  ResidentProblem& resident = *image.resident;
  const ProblemNames& names = *resident.names;
  KNASTER_ASSIGN_OR_RETURN(const Buffer<uint32_t> seeds, TakeNodeFacts(call, request.seeds(), "seeds", names));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<uint32_t> nodes, TakeIds(call, request.nodes(), "nodes", NodeNaming(names)));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<uint32_t> asked, TakeNodeFacts(call, request.explain(), "explain", names));

  KNASTER_ASSIGN_OR_RETURN(
      const dataflow::Solution solution,
      FindFacts(call, request, resident, request.has_seeds() ? seeds : resident.problem->columns.seeds));
  const dataflow::Selection selection{.nodes = request.has_nodes() ? &nodes : nullptr,
                                      .with_zero = request.with_zero()};
  KNASTER_ASSIGN_OR_RETURN(const uint64_t pair_count, AddFacts(call, request.format(), resident, solution, selection));
  if (!asked.empty()) {
    KNASTER_ASSIGN_OR_RETURN(const std::vector<dataflow::Witness> witnesses,
                             dataflow::Explain(call.device(), call.state().host.budget(), *resident.problem, solution,
                                               asked, request.fold_calls(), SpellingsOf(names)));
    AddWitnesses(call, witnesses, request.witness_format(), resident.names);
  }
  if (solution.new_contexts < solution.reached_contexts) call.CountCacheHit();
  *response.mutable_image() = CurrentInfo(image);
  response.set_pair_count(pair_count);
  response.set_reached_contexts(solution.reached_contexts);
  response.set_new_contexts(solution.new_contexts);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> DataflowMethods() {
  return {MethodOf(Explode, Method::Style::kColumnsOnHost), MethodOf(UploadProblem, Method::Style::kUpload),
          MethodOf(DownloadProblem), MethodOf(Solve)};
}

}  // namespace knaster::server
