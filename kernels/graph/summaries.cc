#include "kernels/graph/summaries.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/graph/edges.h"
#include "kernels/graph/edit.h"
#include "kernels/graph/tabulation.h"

namespace knaster::graph {
namespace {

// The key of the port that a labelled edge belongs to.
KNASTER_HD uint64_t PortKey(NodeId source, NodeId target, int32_t site) {
  return site > 0 ? Pack(target, site) : Pack(source, -site);
}

struct ListPortKeys {
  template <typename Keys>
  KNASTER_HD void operator()(const NodeEdges& row, uint64_t edge, Keys& keys) const {
    if (sites[edge] * sign > 0 && edges.Passes(edge)) keys.Put(PortKey(row.node, edges.neighbours[edge], sites[edge]));
  }

  Edges edges;
  const int32_t* sites;
  int32_t sign;
};

// Those of calls for a sign of 1, and those of returns for -1.
template <typename Device>
Ports FindPorts(Device& device, const Graph& graph, const Edges& edges, int32_t sign, uint64_t first_node) {
  Ports ports{device.template Allocate<uint64_t>(graph.edge_count()), first_node};
  Buffer<uint64_t> size = device.template Zeros<uint64_t>(1);
  device.ForEachInSegments(graph.node_count, graph.edge_count(), edges, ListPortKeys{edges, graph.sites.data(), sign},
                           Queue<uint64_t>{ports.keys.data(), size.data()});
  ports.keys.Truncate(device.Read(size.data()));
  SortUnique(device, ports.keys);
  return ports;
}

template <typename Device>
uint64_t CountNodesOf(Device& device, const Ports& ports) {
  const uint64_t* keys = ports.keys.data();
  return Reduce<Sum>(device, ports.keys.size(), [=] KNASTER_KERNEL(uint64_t i, auto& count) {
    count.Put(i == 0 || High(keys[i - 1]) != High(keys[i]));
  });
}

struct PortFinder {
  explicit PortFinder(const Ports& ports)
      : keys(ports.keys.data()), count(ports.keys.size()), first(ports.first_node) {}

  KNASTER_HD NodeId operator()(uint64_t key) const { return first + LowerBound(keys, count, key); }

  const uint64_t* keys;
  uint64_t count;
  uint64_t first;
};

// Writes each passing edge, and after a labelled one the edge of its port.
struct LinkEdge {
  KNASTER_HD void operator()(const NodeEdges& row, uint64_t edge) const {
    if (!edges.Passes(edge)) return;
    const NodeId target = edges.neighbours[edge];
    const int32_t site = sites[edge];
    Write(places[edge], row.node, target, site == 0 ? kPlainKind : site > 0 ? kCallKind : kReturnKind);
    if (site > 0) Write(places[edge] + 1, row.node, calls(PortKey(row.node, target, site)), kPlainKind);
    if (site < 0) Write(places[edge] + 1, returns(PortKey(row.node, target, site)), target, kPlainKind);
  }

  KNASTER_HD void Write(uint64_t at, NodeId source, NodeId target, uint32_t kind) const {
    sources[at] = source;
    targets[at] = target;
    kinds[at] = kind;
  }

  Edges edges;
  const int32_t* sites;
  const uint64_t* places;
  PortFinder calls;
  PortFinder returns;
  NodeId* sources;
  NodeId* targets;
  uint32_t* kinds;
};

// The summarized graph, but for the summary edges.
template <typename Device>
absl::StatusOr<Edited> LinkPorts(Device& device, const Graph& graph, const Edges edges, const Ports& calls,
                                 const Ports& returns) {
  const int32_t* sites = graph.sites.data();
  const Buffer<uint64_t> places = Offsets(device, graph.edge_count(), [=] KNASTER_KERNEL(uint64_t edge) {
    return edges.Passes(edge) ? uint64_t{1} + (sites[edge] != 0) : 0;
  });
  const uint64_t count = TotalOf(device, places);
  Edit edit{.add = {device.template Allocate<NodeId>(count), device.template Allocate<NodeId>(count),
                    device.template Allocate<uint32_t>(count)},
            .new_nodes = returns.first_node + returns.keys.size()};
  device.ForEachInSegments(graph.node_count, graph.edge_count(), edges,
                           LinkEdge{edges, sites, places.data(), PortFinder(calls), PortFinder(returns),
                                    edit.add.sources.data(), edit.add.targets.data(), edit.add.kinds.data()});
  return ApplyEdit(device, Graph(), edit);
}

template <typename Device>
absl::StatusOr<Edited> AddSummaries(Device& device, const Graph& graph, AllowMask allow_mask) {
  const Edges edges(graph.forward, allow_mask);
  const Ports calls = FindPorts(device, graph, edges, 1, graph.node_count);
  const Ports returns = FindPorts(device, graph, edges, -1, graph.node_count + calls.keys.size());
  KNASTER_ASSIGN_OR_RETURN(const Edited linked, LinkPorts(device, graph, edges, calls, returns));

  // Each node on the near side costs a search.
  const bool forward = CountNodesOf(device, calls) <= CountNodesOf(device, returns);
  KNASTER_ASSIGN_OR_RETURN(const Buffer<uint64_t> found,
                           FindSummaries(device, *linked.graph,
                                         forward ? Tabulation{calls, returns, Direction::kForward}
                                                 : Tabulation{returns, calls, Direction::kBackward}));
  const uint64_t* pairs = found.data();
  Edit edit{.add = {Tabulate<NodeId>(device, found.size(), [=] KNASTER_KERNEL(uint64_t i) { return High(pairs[i]); }),
                    Tabulate<NodeId>(device, found.size(), [=] KNASTER_KERNEL(uint64_t i) { return Low(pairs[i]); })}};
  if (!forward) std::swap(edit.add.sources, edit.add.targets);
  return ApplyEdit(device, *linked.graph, edit);
}

}  // namespace

template <typename Device>
absl::StatusOr<Summarized> Summarize(Device& device, const Graph& graph, AllowMask allow_mask) {
  if (graph.sites.empty()) return Summarized();
  // Masks that differ only in bits that no edge has are one filter.
  if (allow_mask.has_value()) *allow_mask &= graph.forward.kinds.empty() ? 1 : graph.kind_bits;
  if (auto cached = graph.summaries.Find(allow_mask)) return Summarized{std::move(cached), /*was_cached=*/true};
  // No lock is held meanwhile, since a call that waited for one could not be stopped.
  const absl::StatusOr<Edited> summarized = AddSummaries(device, graph, allow_mask);
  if (absl::IsResourceExhausted(summarized.status())) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot compute the summaries of matched calls: ", summarized.status().message()));
  }
  KNASTER_RETURN_IF_ERROR(summarized.status());
  graph.summaries.Insert(allow_mask, summarized->graph);
  return Summarized{summarized->graph};
}
KNASTER_INSTANTIATE(Summarize);

template <typename Device>
absl::StatusOr<Reached> ReachMatched(Device& device, const Graph& graph, const Graph& summarized,
                                     const uint32_t* sources, Direction direction) {
  const uint64_t nodes = graph.node_count;
  Buffer<uint32_t> reached = device.template Zeros<uint32_t>(WordsFor(summarized.node_count));
  device.Copy(sources, WordsFor(nodes), reached.data());
  for (const uint32_t kinds : ValidPathPhases(direction)) {
    KNASTER_ASSIGN_OR_RETURN(Reached phase, Reach(device, summarized, reached.data(), {kinds, direction}));
    reached = std::move(phase.nodes);
  }
  Reached result{.nodes = device.template Allocate<uint32_t>(WordsFor(nodes))};
  const uint32_t* with_ports = reached.data();
  uint32_t* own = result.nodes.data();
  result.node_count = Reduce<Sum>(device, WordsFor(nodes), [=] KNASTER_KERNEL(uint64_t word, auto& count) {
    own[word] = with_ports[word] & BitsInRange(word, nodes);
    count.Put(PopCount(own[word]));
  });
  KNASTER_RETURN_IF_ERROR(device.status());
  return result;
}
KNASTER_INSTANTIATE(ReachMatched);

}  // namespace knaster::graph
