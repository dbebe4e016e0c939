// Checks a graph's columns, and turns an edge list into CSR.
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/graph/checks.h"
#include "kernels/graph/derived.h"
#include "kernels/graph/graph.h"

namespace knaster::graph {
namespace {

// An edge's place in the list is the low half of its sort key.
constexpr uint64_t kMostListedEdges = uint64_t{1} << 32;

absl::Status CheckLengths(const GraphColumns& columns) {
  if (!columns.offsets.empty() && !columns.sources.empty()) {
    return absl::InvalidArgumentError("graph has both offsets and sources; send CSR or an edge list");
  }
  const auto check = [&](const char* column, size_t size, bool optional) {
    if (size == columns.targets.size() || (optional && size == 0)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("graph.", column, " has ", size, " entries, but graph.targets has ",
                                                   columns.targets.size(), "; each needs one an edge"));
  };
  KNASTER_RETURN_IF_ERROR(check("sources", columns.sources.size(), !columns.offsets.empty()));
  KNASTER_RETURN_IF_ERROR(check("kinds", columns.kinds.size(), true));
  KNASTER_RETURN_IF_ERROR(check("sites", columns.sites.size(), true));
  if (columns.sources.size() > kMostListedEdges) {
    return absl::ResourceExhaustedError(
        absl::StrCat("an edge list has at most ", kMostListedEdges, " edges; send CSR"));
  }
  return absl::OkStatus();
}

template <typename Device>
absl::StatusOr<uint64_t> CountNodes(Device& device, const GraphColumns& columns) {
  uint64_t nodes = columns.node_count.value_or(0);
  if (!columns.offsets.empty()) {
    if (columns.node_count.has_value() && nodes != columns.offsets.size() - 1) {
      return absl::InvalidArgumentError(absl::StrCat("graph.offsets has ", columns.offsets.size(), " entries, but ",
                                                     nodes, " nodes need one more than their number"));
    }
    nodes = columns.offsets.size() - 1;
  } else if (!columns.node_count.has_value()) {
    const NodeId* sources = columns.sources.data();
    const NodeId* targets = columns.targets.data();
    nodes = Reduce<Greatest>(device, columns.sources.size(), [=] KNASTER_KERNEL(uint64_t i, auto& end) {
      end.Put(uint64_t{Max(sources[i], targets[i])} + 1);
    });
  }
  if (nodes <= kMostNodes) return nodes;
  return absl::InvalidArgumentError(
      absl::StrCat("the graph has ", nodes, " nodes, but at most ", kMostNodes, " are allowed"));
}

template <typename Device>
absl::Status CheckNodes(Device& device, const Buffer<NodeId>& column, const char* name, uint64_t nodes) {
  const uint64_t bad = FindBadNode(device, column, nodes);
  if (bad == kNotFound) return device.status();
  return absl::InvalidArgumentError(absl::StrCat("graph.", name, "[", bad, "] is ", device.Read(column.data() + bad),
                                                 ", but the graph has ", nodes, " nodes, with ids from 0"));
}

template <typename Device>
absl::Status CheckOffsets(Device& device, const Buffer<uint64_t>& column, uint64_t edges) {
  const uint64_t bad = FindBadOffset(device, column, edges);
  if (bad == kNotFound) return device.status();
  return absl::InvalidArgumentError(absl::StrCat("graph.offsets[", bad, "] is ", device.Read(column.data() + bad),
                                                 ", but offsets must begin at 0, never decrease, and end at the ",
                                                 edges, " entries of graph.targets"));
}

template <typename Device>
absl::Status CheckSites(Device& device, const Buffer<int32_t>& column, uint64_t site_count) {
  const int32_t* sites = column.data();
  const uint64_t bad = FindFirst(device, column.size(), [=] KNASTER_KERNEL(uint64_t i) {
    return static_cast<uint64_t>(Max<int64_t>(sites[i], -int64_t{sites[i]})) > site_count;
  });
  if (bad == kNotFound) return device.status();
  return absl::InvalidArgumentError(
      absl::StrCat("graph.sites[", bad, "] is ", device.Read(sites + bad), ", but the last site is ", site_count));
}

template <typename Device, typename T>
void Reorder(Device& device, const uint64_t* order, Buffer<T>& column) {
  const T* values = column.data();
  column = Tabulate<T>(device, column.size(), [=] KNASTER_KERNEL(uint64_t i) { return values[Low(order[i])]; });
}

template <typename Device>
void SortBySource(Device& device, uint64_t nodes, GraphColumns& columns) {
  const uint64_t edges = columns.sources.size();
  const NodeId* sources = columns.sources.data();
  Buffer<uint64_t> keys =
      Tabulate<uint64_t>(device, edges, [=] KNASTER_KERNEL(uint64_t i) { return Pack(sources[i], i); });
  columns.sources = {};
  device.SortByBits(keys, {32, 32 + static_cast<uint32_t>(std::bit_width(nodes))});
  const uint64_t* order = keys.data();
  columns.offsets = Tabulate<uint64_t>(
      device, nodes + 1, [=] KNASTER_KERNEL(uint64_t node) { return LowerBound(order, edges, Pack(node, 0)); });
  Reorder(device, order, columns.targets);
  Reorder(device, order, columns.kinds);
  Reorder(device, order, columns.sites);
}

}  // namespace

template <typename Device>
absl::StatusOr<std::shared_ptr<const Graph>> Create(Device& device, GraphColumns columns) {
  KNASTER_RETURN_IF_ERROR(CheckLengths(columns));
  KNASTER_ASSIGN_OR_RETURN(const uint64_t nodes, CountNodes(device, columns));
  KNASTER_RETURN_IF_ERROR(CheckOffsets(device, columns.offsets, columns.targets.size()));
  KNASTER_RETURN_IF_ERROR(CheckNodes(device, columns.sources, "sources", nodes));
  KNASTER_RETURN_IF_ERROR(CheckNodes(device, columns.targets, "targets", nodes));
  KNASTER_RETURN_IF_ERROR(CheckSites(device, columns.sites, columns.site_count.value_or(INT32_MAX)));
  if (columns.offsets.empty()) SortBySource(device, nodes, columns);

  auto graph = std::make_shared<Graph>();
  const uint32_t* kinds = columns.kinds.data();
  graph->kind_bits =
      Reduce<AnyBits>(device, columns.kinds.size(), [=] KNASTER_KERNEL(uint64_t i, auto& bits) { bits.Put(kinds[i]); });
  graph->node_count = nodes;
  graph->forward = {std::move(columns.offsets), std::move(columns.targets), std::move(columns.kinds)};
  graph->sites = std::move(columns.sites);
  if (columns.with_pull_index && PullsOverMatrix(*graph)) {
    MatrixOf(device, *graph);
  } else if (columns.with_pull_index) {
    PullIndexOf(device, *graph, Direction::kForward);
  }
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return graph;
}
KNASTER_INSTANTIATE(Create);

}  // namespace knaster::graph
