#include "kernels/device/bitset.h"
#include "kernels/graph/batch.h"
#include "kernels/graph/graph.h"
#include "kernels/graph/summaries.h"
#include "knaster/v1/graph.pb.h"
#include "server/services/graph/graph_edit.h"
#include "server/services/graph/graph_messages.h"
#include "server/services/services.h"

namespace knaster::server {
namespace {

absl::Status UploadGraph(Call& call, const v1::UploadGraphRequest& request, v1::UploadGraphResponse& response) {
  GraphImage image = NewGraphImage(call.state().host.budget());
  KNASTER_ASSIGN_OR_RETURN(graph::GraphColumns columns, TakeGraph(call, request.graph(), image));
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kReplace, request.change()));
  KNASTER_ASSIGN_OR_RETURN(image.arrays,
                           call.Run([&](auto& device) { return graph::Create(device, std::move(columns)); }));
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Publish(std::move(image)));
  return absl::OkStatus();
}

absl::Status DownloadGraph(Call& call, const v1::DownloadGraphRequest& request, v1::DownloadGraphResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<GraphImage>(request.name()));
  const graph::Graph& graph = *image.arrays;
  *response.mutable_image() = image.info;
  response.mutable_graph()->set_node_count(graph.node_count);
  response.mutable_graph()->set_first_node_number(image.first_node_number);
  Reply& reply = call.reply();
  reply.AddColumn("graph.offsets", {image.arrays, graph.forward.offsets});
  reply.AddColumn("graph.targets", {image.arrays, graph.forward.neighbours});
  reply.AddColumn("graph.kinds", {image.arrays, graph.forward.kinds});
  reply.AddColumn("graph.sites", {image.arrays, graph.sites});
  if (!request.omit_names()) {
    reply.AddAllNames("graph.node_names", image.node_names);
    reply.AddAllNames("graph.kind_names", image.kind_names);
    reply.AddAllNames("graph.site_names", image.site_names);
  }
  return absl::OkStatus();
}

// What `accumulate` ORs into, or null.
absl::StatusOr<NodeBits> Accumulated(Call& call, const v1::StepRequest& request, const GraphImage& image,
                                     const std::optional<Catalog::Claim>& claim) {
  if (!request.accumulate()) return nullptr;
  if (!claim.has_value()) return absl::InvalidArgumentError("accumulate needs keep, to name the buffer");
  if (claim->current().version() == 0) return nullptr;
  KNASTER_ASSIGN_OR_RETURN(const auto buffer, call.Read<BufferImage>(request.keep().name()));
  KNASTER_RETURN_IF_ERROR(graph::CheckSet(call.device(), *image.arrays, *buffer.bytes, "the buffer of keep"));
  return buffer.bytes;
}

absl::Status Step(Call& call, const v1::StepRequest& request, v1::StepResponse& response) {
  if (request.dense_threshold_pct() > 100) {
    return absl::InvalidArgumentError(
        absl::StrCat("dense_threshold_pct is ", request.dense_threshold_pct(), ", but it must be from 0 to 100"));
  }
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.format()));
  KNASTER_ASSIGN_OR_RETURN(std::optional<Catalog::Claim> claim,
                           call.ClaimIfKept(request, request.accumulate() ? Intent::kEdit : Intent::kReplace));
  KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<GraphImage>(request.name()));
  graph::StepOptions options;
  KNASTER_ASSIGN_OR_RETURN(options.allow_mask, AllowMaskOf(request, image));
  if (request.has_dense_threshold_pct()) options.dense_threshold_pct = request.dense_threshold_pct();
  KNASTER_ASSIGN_OR_RETURN(const NodeBits accumulated, Accumulated(call, request, image, claim));
  options.accumulate = WordsOf(accumulated);
  KNASTER_ASSIGN_OR_RETURN(const NodeBits frontier, TakeNodeSet(call, request.frontier(), "frontier", image));

  KNASTER_ASSIGN_OR_RETURN(graph::Stepped stepped, call.Run([&](auto& device) {
    return graph::Step(device, *image.arrays, WordsOf(frontier), options);
  }));
  const NodeBits nodes = Share(std::move(stepped.nodes));
  KNASTER_RETURN_IF_ERROR(AddNodeSet(call, nodes, request.format(), image));
  *response.mutable_image() = image.info;
  response.set_node_count(stepped.node_count);
  response.set_method(stepped.pulled ? v1::STEP_METHOD_PULL : v1::STEP_METHOD_PUSH);
  if (claim.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(*response.mutable_kept(), claim->Publish(BufferImage{nodes}));
  }
  return absl::OkStatus();
}

uint32_t DepthBytes(const v1::ReachRequest& request, uint32_t max_depth) {
  if (!request.narrow_depths() || max_depth > UINT16_MAX) return sizeof(uint32_t);
  return max_depth > UINT8_MAX ? sizeof(uint16_t) : sizeof(uint8_t);
}

graph::Direction DirectionOf(const auto& request) {
  return request.backward() ? graph::Direction::kBackward : graph::Direction::kForward;
}

absl::Status NoDepthsFor(const char* field) {
  return absl::InvalidArgumentError(
      absl::StrCat(field, " cannot be used with matched_calls, since a summary stands for paths of any length"));
}

absl::Status CheckNoDepthLimit(const auto& request) {
  return request.matched_calls() && request.has_max_depth() ? NoDepthsFor("max_depth") : absl::OkStatus();
}

// Null when a plain search gives the answer.
absl::StatusOr<std::shared_ptr<const graph::Graph>> SummarizeIfMatched(Call& call, const auto& request,
                                                                       const GraphImage& image, graph::AllowMask mask) {
  if (!request.matched_calls()) return nullptr;
  KNASTER_ASSIGN_OR_RETURN(graph::Summarized summarized,
                           call.Run([&](auto& device) { return graph::Summarize(device, *image.arrays, mask); }));
  if (summarized.was_cached) call.CountCacheHit();
  return std::move(summarized.graph);
}

absl::Status Reach(Call& call, const v1::ReachRequest& request, v1::ReachResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.format()));
  KNASTER_RETURN_IF_ERROR(CheckNoDepthLimit(request));
  if (request.matched_calls() && request.with_depths()) return NoDepthsFor("with_depths");
  KNASTER_ASSIGN_OR_RETURN(std::optional<Catalog::Claim> claim, call.ClaimIfKept(request));
  KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<GraphImage>(request.name()));
  graph::ReachOptions options{.direction = DirectionOf(request), .with_depths = request.with_depths()};
  KNASTER_ASSIGN_OR_RETURN(options.allow_mask, AllowMaskOf(request, image));
  if (request.has_max_depth()) options.max_depth = request.max_depth();
  KNASTER_ASSIGN_OR_RETURN(const NodeBits sources, TakeNodeSet(call, request.sources(), "sources", image));

  KNASTER_ASSIGN_OR_RETURN(const auto summarized, SummarizeIfMatched(call, request, image, options.allow_mask));
  KNASTER_ASSIGN_OR_RETURN(graph::Reached reached, call.Run([&](auto& device) {
    return summarized == nullptr
               ? graph::Reach(device, *image.arrays, WordsOf(sources), options)
               : graph::ReachMatched(device, *image.arrays, *summarized, WordsOf(sources), options.direction);
  }));
  if (request.with_depths()) {
    response.set_depth_bytes(DepthBytes(request, reached.max_depth));
    KNASTER_ASSIGN_OR_RETURN(Buffer<uint8_t> depths, call.Run([&](auto& device) {
      return graph::ListDepths(device, reached, response.depth_bytes());
    }));
    call.reply().AddColumn("depths", std::move(depths));
  }
  const NodeBits nodes = Share(std::move(reached.nodes));
  KNASTER_RETURN_IF_ERROR(AddNodeSet(call, nodes, request.format(), image));
  *response.mutable_image() = image.info;
  response.set_node_count(reached.node_count);
  if (!request.matched_calls()) response.set_max_depth(reached.max_depth);
  if (claim.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(*response.mutable_kept(), claim->Publish(BufferImage{nodes}));
  }
  return absl::OkStatus();
}

absl::Status FindPath(Call& call, const v1::FindPathRequest& request, v1::FindPathResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.id_format()));
  KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<GraphImage>(request.name()));
  KNASTER_ASSIGN_OR_RETURN(const graph::AllowMask allow_mask, AllowMaskOf(request, image));
  KNASTER_ASSIGN_OR_RETURN(const NodeBits sources, TakeNodeSet(call, request.sources(), "sources", image));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<graph::NodeId> targets,
                           TakeIds(call, request.target(), "target", NodeNaming(image)));
  if (targets.size() != 1) {
    return absl::InvalidArgumentError(absl::StrCat("target has ", targets.size(), " nodes, but needs exactly one"));
  }
  const graph::NodeId target = call.device().Read(targets.data());

  KNASTER_ASSIGN_OR_RETURN(Buffer<graph::NodeId> path, call.Run([&](auto& device) {
    return graph::FindPath(device, *image.arrays, WordsOf(sources), target, allow_mask);
  }));
  *response.mutable_image() = image.info;
  response.set_found(!path.empty());
  AddIds(call, "nodes", std::move(path), request.id_format(), NodeNaming(image).spelling);
  return absl::OkStatus();
}

absl::StatusOr<graph::Batch> TakeBatch(Call& call, const v1::BatchReachRequest& request, const GraphImage& image) {
  graph::Batch batch{.source_offsets = call.columns().Take<uint64_t>("source_offsets")};
  KNASTER_ASSIGN_OR_RETURN(batch.sources, TakeIds(call, request.sources(), "sources", NodeNaming(image)));
  KNASTER_ASSIGN_OR_RETURN(Buffer<graph::NodeId> sinks, TakeIds(call, request.sinks(), "sinks", NodeNaming(image)));
  if (request.has_sinks() || !sinks.empty()) batch.sinks = std::move(sinks);
  KNASTER_RETURN_IF_ERROR(call.Run([&](auto& device) { return graph::CheckBatch(device, *image.arrays, batch); }));
  return batch;
}

graph::BatchForm FormOf(v1::NodeSetFormat format) {
  if (format == v1::NODE_SET_FORMAT_NONE) return graph::BatchForm::kCounts;
  return format == v1::NODE_SET_FORMAT_BITSET ? graph::BatchForm::kTable : graph::BatchForm::kLists;
}

absl::Status BatchReach(Call& call, const v1::BatchReachRequest& request, v1::BatchReachResponse& response) {
  KNASTER_RETURN_IF_ERROR(CheckFormat(request.format()));
  KNASTER_RETURN_IF_ERROR(CheckNoDepthLimit(request));
  KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<GraphImage>(request.name()));
  graph::BatchOptions options{.direction = DirectionOf(request), .form = FormOf(request.format())};
  KNASTER_ASSIGN_OR_RETURN(options.allow_mask, AllowMaskOf(request, image));
  if (request.has_max_depth()) options.max_depth = request.max_depth();
  KNASTER_ASSIGN_OR_RETURN(const graph::Batch batch, TakeBatch(call, request, image));

  KNASTER_ASSIGN_OR_RETURN(const auto summarized, SummarizeIfMatched(call, request, image, options.allow_mask));
  options.summarized = summarized.get();
  KNASTER_ASSIGN_OR_RETURN(graph::BatchReached reached, call.Run([&](auto& device) {
    return graph::BatchReach(device, *image.arrays, batch, options);
  }));
  *response.mutable_image() = image.info;
  call.reply().AddColumn("counts", std::move(reached.counts));
  call.reply().AddColumn("table", std::move(reached.table));
  if (options.form == graph::BatchForm::kLists) {
    // The formats that are lists have the numbers that IdFormat gives them.
    AddIds(call, "nodes", std::move(reached.lists), static_cast<v1::IdFormat>(request.format()),
           NodeNaming(image).spelling);
  }
  return absl::OkStatus();
}

absl::Status EditGraph(Call& call, const v1::EditGraphRequest& request, v1::EditGraphResponse& response) {
  KNASTER_ASSIGN_OR_RETURN(Catalog::Claim claim, call.Claim(request.name(), Intent::kEdit, request.change()));
  KNASTER_ASSIGN_OR_RETURN(GraphImage image, call.Read<GraphImage>(request.name()));
  KNASTER_ASSIGN_OR_RETURN(const graph::Edit edit, TakeEdit(call, request, image));

  KNASTER_ASSIGN_OR_RETURN(graph::Edited edited,
                           call.Run([&](auto& device) { return graph::ApplyEdit(device, *image.arrays, edit); }));
  if (edited.first_missing.has_value() && !request.ignore_missing()) {
    return NoSuchEdge(call, request, edit.remove, *edited.first_missing);
  }
  image.arrays = std::move(edited.graph);
  KNASTER_ASSIGN_OR_RETURN(*response.mutable_image(), claim.Publish(std::move(image)));
  response.set_removed_edges(edited.removed_edges);
  response.set_added_edges(edit.add.sources.size());
  response.set_added_nodes(edit.new_nodes);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> GraphMethods() {
  return {MethodOf(UploadGraph, Method::Style::kUpload),
          MethodOf(DownloadGraph),
          MethodOf(Step),
          MethodOf(Reach),
          MethodOf(FindPath),
          MethodOf(BatchReach),
          MethodOf(EditGraph)};
}

}  // namespace knaster::server
