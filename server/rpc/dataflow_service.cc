#include <array>

#include "kernels/dataflow/explode.h"
#include "knaster/v1/dataflow.pb.h"
#include "server/rpc/services.h"
#include "server/text/digest.h"

namespace knaster::server {
namespace {

// In host memory, in the order of dataflow::Rules.
using RuleLists = std::array<Buffer<uint32_t>, 4>;

absl::StatusOr<std::string> DigestOf(const v1::ExplodeRules& rules, const RuleLists& lists) {
  const auto bytes = [&](int list) {
    return std::string_view(reinterpret_cast<const char*>(lists[list].data()), lists[list].size() * sizeof(uint32_t));
  };
  return Digest({absl::StrCat(rules.num_procs(), " ", rules.blocks_per_proc(), " ", rules.facts_per_proc()), bytes(0),
                 bytes(1), bytes(2), bytes(3)});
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
  KNASTER_ASSIGN_OR_RETURN(const std::string digest, DigestOf(request.rules(), lists));
  const std::string key = call.workspace() + "/" + digest;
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
    image.tables = graph;
    *response.mutable_kept() = claim->Publish(std::move(image));
  }

  response.set_node_count(graph->node_count);
  response.set_edge_count(graph->edge_count());
  if (!request.omit_csr()) {
    call.reply().AddColumn("row_ptr", {graph, graph->forward.offsets});
    call.reply().AddColumn("col_idx", {graph, graph->forward.neighbours});
  }
  return absl::OkStatus();
}

template <typename Request, typename Response>
absl::Status Refuse(Call& /*call*/, const Request& /*request*/, Response& /*response*/) {
  return absl::UnimplementedError("this build has no IFDS solver");
}

}  // namespace

std::vector<Method> DataflowMethods() {
  return {MethodOf(Explode, Method::Style::kColumnsOnHost),
          MethodOf(Refuse<v1::UploadProblemRequest, v1::UploadProblemResponse>),
          MethodOf(Refuse<v1::DownloadProblemRequest, v1::DownloadProblemResponse>),
          MethodOf(Refuse<v1::SolveRequest, v1::SolveResponse>)};
}

}  // namespace knaster::server
