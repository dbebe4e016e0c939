// Client's calls that take or make graphs: GraphService and DataflowService.
#include <array>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/cpp/client.h"
#include "client/cpp/wire.h"
#include "knaster/v1/dataflow.pb.h"
#include "knaster/v1/graph.pb.h"

namespace knaster::client {
namespace {

using wire::SinkInto;

void EncodeNodes(const NodeSetView& nodes, v1::NodeSet* out) {
  // With nothing given, an empty list of ids stands for the empty set.
  if (!nodes.ids.empty() || !nodes.names.empty() || (nodes.bitset.empty() && nodes.buffer.empty())) {
    wire::Encode(IdsView{nodes.ids, nodes.names}, out->mutable_ids());
  }
  out->set_bitset(BorrowColumn(nodes.bitset));
  out->set_buffer(nodes.buffer);
}

template <typename Request>
void EncodeFilter(const std::optional<EdgeFilter>& filter, Request& request) {
  if (!filter.has_value()) return;
  request.mutable_filter()->set_allow_mask(filter->allow_mask);
  wire::Encode(filter->allow_names, request.mutable_filter()->mutable_allow_names());
}

void EncodeEdges(const EdgeListView& edges, v1::EdgeList* out) {
  wire::Encode(edges.sources, out->mutable_sources());
  wire::Encode(edges.targets, out->mutable_targets());
  out->set_kinds(BorrowColumn(edges.kinds));
  out->set_sites(BorrowColumn(edges.sites));
  wire::Encode(edges.kind_names, out->mutable_kind_names());
  wire::Encode(edges.site_names, out->mutable_site_names());
}

v1::NodeSetFormat EncodeFormat(NodeSetFormat format) {
  switch (format) {
    case NodeSetFormat::kIds:
      return v1::NODE_SET_FORMAT_PACKED;
    case NodeSetFormat::kNames:
      return v1::NODE_SET_FORMAT_NAMES;
    case NodeSetFormat::kBitset:
      return v1::NODE_SET_FORMAT_BITSET;
    case NodeSetFormat::kNone:
      return v1::NODE_SET_FORMAT_NONE;
  }
  return v1::NODE_SET_FORMAT_UNSPECIFIED;
}

// Makes a call that starts from a set of nodes and answers with one, in the fields that Step and Reach share.
template <typename Request, typename Options, typename Reply, typename Result>
absl::Status Traverse(const Connection& connection, std::string_view method, Request request, const Options& options,
                      Reply& reply, Result& result) {
  EncodeFilter(options.filter, request);
  request.set_format(EncodeFormat(options.format));
  if (!options.keep.name.empty()) wire::Encode(options.keep, request.mutable_keep());
  KNASTER_RETURN_IF_ERROR(
      Exchange(connection, method, std::move(request), reply, options.call,
               {SinkInto("nodes.ids.packed", result.nodes.ids), SinkInto("nodes.bitset", result.nodes.bitset)}));
  wire::DecodeImageResult(reply, result);
  result.nodes.names = wire::Take(reply.mutable_nodes()->mutable_ids()->mutable_names());
  result.node_count = reply.node_count();
  if (reply.has_kept()) result.kept = wire::Decode(reply.kept());
  return absl::OkStatus();
}

// Pieces may be misaligned and may end within a value, so they pass through a block that stays in the cache.
template <typename Narrow>
std::vector<uint32_t> Widen(const absl::Cord& column) {
  std::vector<uint32_t> values;
  ReserveHugePages(values, column.size() / sizeof(Narrow));
  std::array<Narrow, 4096> block;
  size_t filled = 0;
  for (std::string_view piece : column.Chunks()) {
    while (!piece.empty()) {
      const size_t taken = piece.copy(reinterpret_cast<char*>(block.data()) + filled, sizeof block - filled);
      piece.remove_prefix(taken);
      filled = (filled + taken) % sizeof block;
      if (filled == 0) values.insert(values.end(), block.begin(), block.end());
    }
  }
  values.insert(values.end(), block.begin(), block.begin() + filled / sizeof(Narrow));
  return values;
}

absl::StatusOr<std::vector<uint32_t>> DecodeDepths(const v1::ReachResponse& reply) {
  if (reply.depths().empty() || reply.depth_bytes() == 1) return Widen<uint8_t>(reply.depths());
  if (reply.depth_bytes() == 2) return Widen<uint16_t>(reply.depths());
  if (reply.depth_bytes() == 4) return Widen<uint32_t>(reply.depths());
  return absl::DataLossError(absl::StrCat("the reply has depths of ", reply.depth_bytes(), " bytes"));
}

}  // namespace

absl::StatusOr<ImageResult> Client::UploadGraph(std::string_view name, const GraphView& graph,
                                                const ChangeOptions& options) const {
  v1::UploadGraphRequest request;
  v1::Graph& out = *request.mutable_graph();
  if (graph.node_count.has_value()) out.set_node_count(*graph.node_count);
  out.set_offsets(BorrowColumn(graph.offsets));
  out.set_sources(BorrowColumn(graph.sources));
  out.set_targets(BorrowColumn(graph.targets));
  out.set_kinds(BorrowColumn(graph.kinds));
  out.set_sites(BorrowColumn(graph.sites));
  wire::Encode(graph.node_names, out.mutable_node_names());
  wire::Encode(graph.kind_names, out.mutable_kind_names());
  wire::Encode(graph.site_names, out.mutable_site_names());
  out.set_first_node_number(graph.first_node_number);
  return wire::CallChange<v1::UploadGraphResponse>(connection_, "/knaster.v1.GraphService/UploadGraph", name,
                                                   std::move(request), options);
}

absl::StatusOr<DownloadGraphResult> Client::DownloadGraph(std::string_view name,
                                                          const DownloadGraphOptions& options) const {
  v1::DownloadGraphRequest request;
  request.set_name(name);
  request.set_omit_names(options.omit_names);
  DownloadGraphResult result;
  Graph& graph = result.graph;
  v1::DownloadGraphResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.GraphService/DownloadGraph", std::move(request), reply,
                                   options.call,
                                   {SinkInto("graph.offsets", graph.offsets), SinkInto("graph.targets", graph.targets),
                                    SinkInto("graph.kinds", graph.kinds), SinkInto("graph.sites", graph.sites)}));
  wire::DecodeImageResult(reply, result);
  v1::Graph& received = *reply.mutable_graph();
  graph.node_count = reply.image().graph().nodes();
  graph.node_names = wire::Take(received.mutable_node_names());
  graph.kind_names = wire::Take(received.mutable_kind_names());
  graph.site_names = wire::Take(received.mutable_site_names());
  graph.first_node_number = received.first_node_number();
  return result;
}

absl::StatusOr<StepResult> Client::Step(std::string_view name, const NodeSetView& frontier,
                                        const StepOptions& options) const {
  v1::StepRequest request;
  request.set_name(name);
  EncodeNodes(frontier, request.mutable_frontier());
  if (options.dense_threshold_pct.has_value()) request.set_dense_threshold_pct(*options.dense_threshold_pct);
  request.set_accumulate(options.accumulate);
  StepResult result;
  v1::StepResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Traverse(connection_, "/knaster.v1.GraphService/Step", std::move(request), options, reply, result));
  if (reply.method() == v1::STEP_METHOD_PUSH) result.method = StepMethod::kPush;
  if (reply.method() == v1::STEP_METHOD_PULL) result.method = StepMethod::kPull;
  return result;
}

absl::StatusOr<ReachResult> Client::Reach(std::string_view name, const NodeSetView& sources,
                                          const ReachOptions& options) const {
  v1::ReachRequest request;
  request.set_name(name);
  EncodeNodes(sources, request.mutable_sources());
  request.set_backward(options.backward);
  if (options.max_depth.has_value()) request.set_max_depth(*options.max_depth);
  request.set_with_depths(options.with_depths);
  request.set_narrow_depths(options.with_depths);
  request.set_matched_calls(options.matched_calls);
  ReachResult result;
  v1::ReachResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Traverse(connection_, "/knaster.v1.GraphService/Reach", std::move(request), options, reply, result));
  KNASTER_ASSIGN_OR_RETURN(result.depths, DecodeDepths(reply));
  result.max_depth = reply.max_depth();
  return result;
}

absl::StatusOr<BatchReachResult> Client::BatchReach(std::string_view name, const IdsView& sources,
                                                    const BatchReachOptions& options) const {
  v1::BatchReachRequest request;
  request.set_name(name);
  wire::Encode(sources, request.mutable_sources());
  request.set_source_offsets(BorrowColumn(options.source_offsets));
  EncodeFilter(options.filter, request);
  request.set_backward(options.backward);
  if (options.max_depth.has_value()) request.set_max_depth(*options.max_depth);
  request.set_matched_calls(options.matched_calls);
  if (options.sinks.has_value()) wire::Encode(*options.sinks, request.mutable_sinks());
  request.set_format(EncodeFormat(options.format));
  BatchReachResult result;
  v1::BatchReachResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.GraphService/BatchReach", std::move(request), reply,
                                   options.call,
                                   {SinkInto("counts", result.counts), SinkInto("nodes.packed", result.nodes.ids),
                                    SinkInto("table", result.table)}));
  wire::DecodeImageResult(reply, result);
  result.nodes.names = wire::Take(reply.mutable_nodes()->mutable_names());
  return result;
}

absl::StatusOr<EditGraphResult> Client::EditGraph(std::string_view name, const GraphEdit& edit,
                                                  const ChangeOptions& options) const {
  v1::EditGraphRequest request;
  request.set_name(name);
  wire::Encode(options.change, request.mutable_change());
  EncodeEdges(edit.remove, request.mutable_remove());
  request.set_ignore_missing(edit.ignore_missing);
  EncodeEdges(edit.add, request.mutable_add());
  wire::Encode(edit.new_node_names, request.mutable_new_node_names());
  request.set_new_node_count(edit.new_node_count);
  v1::EditGraphResponse reply;
  KNASTER_RETURN_IF_ERROR(
      Exchange(connection_, "/knaster.v1.GraphService/EditGraph", std::move(request), reply, options.call));
  EditGraphResult result;
  wire::DecodeImageResult(reply, result);
  result.removed_edges = reply.removed_edges();
  result.added_edges = reply.added_edges();
  result.added_nodes = reply.added_nodes();
  return result;
}

absl::StatusOr<FindPathResult> Client::FindPath(std::string_view name, const NodeSetView& sources,
                                                const IdsView& target, const FindPathOptions& options) const {
  v1::FindPathRequest request;
  request.set_name(name);
  EncodeNodes(sources, request.mutable_sources());
  wire::Encode(target, request.mutable_target());
  EncodeFilter(options.filter, request);
  request.set_id_format(wire::IdFormat(options.as_names));
  FindPathResult result;
  v1::FindPathResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.GraphService/FindPath", std::move(request), reply,
                                   options.call, {SinkInto("nodes.packed", result.nodes.ids)}));
  wire::DecodeImageResult(reply, result);
  result.found = reply.found();
  result.nodes.names = wire::Take(reply.mutable_nodes()->mutable_names());
  return result;
}

absl::StatusOr<ExplodeResult> Client::Explode(const ExplodeRulesView& rules, const ExplodeOptions& options) const {
  v1::ExplodeRequest request;
  v1::ExplodeRules& out = *request.mutable_rules();
  out.set_num_procs(rules.num_procs);
  out.set_blocks_per_proc(rules.blocks_per_proc);
  out.set_facts_per_proc(rules.facts_per_proc);
  out.set_intra_edges(BorrowColumn(rules.intra_edges));
  out.set_inter_edges(BorrowColumn(rules.inter_edges));
  out.set_flow_gen(BorrowColumn(rules.flow_gen));
  out.set_flow_kill(BorrowColumn(rules.flow_kill));
  if (!options.keep.name.empty()) wire::Encode(options.keep, request.mutable_keep());
  request.set_omit_csr(options.omit_csr);
  ExplodeResult result;
  v1::ExplodeResponse reply;
  KNASTER_RETURN_IF_ERROR(Exchange(connection_, "/knaster.v1.DataflowService/Explode", std::move(request), reply,
                                   options.call,
                                   {SinkInto("row_ptr", result.row_ptr), SinkInto("col_idx", result.col_idx)}));
  result.node_count = reply.node_count();
  result.edge_count = reply.edge_count();
  if (reply.has_kept()) result.kept = wire::Decode(reply.kept());
  result.statistics = wire::Decode(reply.statistics());
  return result;
}

}  // namespace knaster::client
