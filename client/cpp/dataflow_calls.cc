// Client's calls about IFDS problems.
#include <numeric>

#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/wire.h"
#include "knaster/v1/dataflow.pb.h"

namespace knaster::client {
namespace {

using wire::SinkInto;

void Encode(const NodeFactsView& pairs, v1::NodeFacts* out) {
  wire::Encode(pairs.nodes, out->mutable_nodes());
  wire::Encode(pairs.facts, out->mutable_facts());
}

v1::SolutionFormat EncodeFormat(SolutionFormat format) {
  switch (format) {
    case SolutionFormat::kIds:
      return v1::SOLUTION_FORMAT_PACKED;
    case SolutionFormat::kNames:
      return v1::SOLUTION_FORMAT_NAMES;
    case SolutionFormat::kRows:
      return v1::SOLUTION_FORMAT_ROWS;
    case SolutionFormat::kNone:
      return v1::SOLUTION_FORMAT_NONE;
  }
  return v1::SOLUTION_FORMAT_UNSPECIFIED;
}

void TakeNames(v1::NodeFacts& received, NodeFacts& pairs) {
  pairs.nodes.names = wire::Take(received.mutable_nodes()->mutable_names());
  pairs.facts.names = wire::Take(received.mutable_facts()->mutable_names());
}

Ids TakeSlice(Ids& list, size_t begin, size_t end) {
  if (list.names.empty()) return {.ids = {list.ids.data() + begin, list.ids.data() + end}};
  return {.names = {std::move_iterator(list.names.data() + begin), std::move_iterator(list.names.data() + end)}};
}

// `steps` has the packed columns already.
absl::StatusOr<std::vector<Witness>> DecodeWitnesses(v1::Witnesses& received, NodeFacts steps) {
  TakeNames(*received.mutable_steps(), steps);
  const uint64_t total = std::reduce(received.step_counts().begin(), received.step_counts().end(), uint64_t{0});
  const auto is_whole = [total](const Ids& list) {
    return list.size() == total && (list.ids.empty() || list.names.empty());
  };
  if (!is_whole(steps.nodes) || !is_whole(steps.facts) || static_cast<uint64_t>(received.moves_size()) != total) {
    return absl::DataLossError("the reply's witnesses do not have the steps that it counts");
  }
  std::vector<Witness> witnesses;
  size_t step = 0;
  for (const uint32_t count : received.step_counts()) {
    const size_t end = step + count;
    Witness& witness = witnesses.emplace_back();
    witness.steps = {TakeSlice(steps.nodes, step, end), TakeSlice(steps.facts, step, end)};
    for (; step < end; ++step) {
      const int move = received.moves(static_cast<int>(step));
      witness.moves.push_back(v1::WitnessMove_IsValid(move) ? static_cast<WitnessMove>(move) : WitnessMove::kUnknown);
    }
  }
  return witnesses;
}

}  // namespace

absl::StatusOr<ImageResult> Client::UploadProblem(std::string_view name, const DataflowProblemView& problem,
                                                  const ChangeOptions& options) const {
  v1::UploadProblemRequest request;
  v1::DataflowProblem& out = *request.mutable_problem();
  out.set_global_count(problem.global_count);
  out.set_backward(problem.backward);
  out.set_unbalanced_returns(problem.unbalanced_returns);
  out.set_node_counts(BorrowColumn(problem.node_counts));
  out.set_local_fact_counts(BorrowColumn(problem.local_fact_counts));
  out.set_entries(BorrowColumn(problem.entries));
  out.set_exits(BorrowColumn(problem.exits));
  out.set_edges(BorrowColumn(problem.edges));
  out.set_calls(BorrowColumn(problem.calls));
  out.set_flows(BorrowColumn(problem.flows));
  out.set_kills(BorrowColumn(problem.kills));
  out.set_seeds(BorrowColumn(problem.seeds));
  wire::Encode(problem.procedure_names, out.mutable_procedure_names());
  wire::Encode(problem.node_names, out.mutable_node_names());
  wire::Encode(problem.global_names, out.mutable_global_names());
  wire::Encode(problem.local_fact_names, out.mutable_local_fact_names());
  return wire::CallChange<v1::UploadProblemResponse>(connection_, "/knaster.v1.DataflowService/UploadProblem", name,
                                                     std::move(request), options);
}

absl::StatusOr<DownloadProblemResult> Client::DownloadProblem(std::string_view name,
                                                              const DownloadProblemOptions& options) const {
  v1::DownloadProblemRequest request;
  request.set_name(name);
  request.set_omit_names(options.omit_names);
  DownloadProblemResult result;
  DataflowProblem& problem = result.problem;
  v1::DownloadProblemResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(
      connection_, "/knaster.v1.DataflowService/DownloadProblem", std::move(request), reply, options.call,
      {SinkInto("problem.node_counts", problem.node_counts),
       SinkInto("problem.local_fact_counts", problem.local_fact_counts), SinkInto("problem.entries", problem.entries),
       SinkInto("problem.exits", problem.exits), SinkInto("problem.edges", problem.edges),
       SinkInto("problem.calls", problem.calls), SinkInto("problem.flows", problem.flows),
       SinkInto("problem.kills", problem.kills), SinkInto("problem.seeds", problem.seeds)}));
  wire::DecodeImageResult(reply, result);
  v1::DataflowProblem& received = *reply.mutable_problem();
  problem.global_count = received.global_count();
  problem.backward = received.backward();
  problem.unbalanced_returns = received.unbalanced_returns();
  problem.procedure_names = wire::Take(received.mutable_procedure_names());
  problem.node_names = wire::Take(received.mutable_node_names());
  problem.global_names = wire::Take(received.mutable_global_names());
  problem.local_fact_names = wire::Take(received.mutable_local_fact_names());
  return result;
}

absl::StatusOr<SolveResult> Client::Solve(std::string_view name, const SolveOptions& options) const {
  v1::SolveRequest request;
  request.set_name(name);
  if (options.seeds.has_value()) Encode(*options.seeds, request.mutable_seeds());
  if (options.unbalanced_returns.has_value()) request.set_unbalanced_returns(*options.unbalanced_returns);
  if (options.nodes.has_value()) wire::Encode(*options.nodes, request.mutable_nodes());
  request.set_with_zero(options.with_zero);
  request.set_format(EncodeFormat(options.format));
  Encode(options.explain, request.mutable_explain());
  request.set_fold_calls(options.fold_calls);
  request.set_witness_format(wire::IdFormat(options.witnesses_as_names));
  request.set_without_summaries(options.without_summaries);
  SolveResult result;
  NodeFacts steps;
  v1::SolveResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(
      connection_, "/knaster.v1.DataflowService/Solve", std::move(request), reply, options.call,
      {SinkInto("pairs.nodes.packed", result.pairs.nodes.ids), SinkInto("pairs.facts.packed", result.pairs.facts.ids),
       SinkInto("rows", result.rows), SinkInto("witnesses.steps.nodes.packed", steps.nodes.ids),
       SinkInto("witnesses.steps.facts.packed", steps.facts.ids)}));
  wire::DecodeImageResult(reply, result);
  TakeNames(*reply.mutable_pairs(), result.pairs);
  result.pair_count = reply.pair_count();
  result.reached_contexts = reply.reached_contexts();
  result.new_contexts = reply.new_contexts();
  KNASTER_ASSIGN_OR_RETURN(result.witnesses, DecodeWitnesses(*reply.mutable_witnesses(), std::move(steps)));
  return result;
}

}  // namespace knaster::client
