#include "kernels/graph/derived.h"

#include "kernels/device/primitives.h"
#include "kernels/graph/edges.h"

namespace knaster::graph {
namespace {

// Places an edge's reverse, counting down from the end of its row.
struct ScatterReverse {
  KNASTER_HD void operator()(const NodeEdges& row, uint64_t edge) const {
    const uint64_t at = atomic::Add(cursors[edges.neighbours[edge]], UINT64_MAX) - 1;
    sources[at] = row.node;
    if (kinds != nullptr) kinds[at] = edges.kinds[edge];
  }

  Edges edges;
  uint64_t* cursors;
  NodeId* sources;
  uint32_t* kinds;
};

// A counting sort by target. Each offset starts at its row's end, and the scatter walks it back to the beginning.
template <typename Device>
Adjacency BuildReverse(Device& device, const Graph& graph) {
  const Edges edges(graph.forward);
  Buffer<uint64_t> counts = device.template Zeros<uint64_t>(graph.node_count + 2);
  uint64_t* in_degree = counts.data();
  device.ForEach(graph.edge_count(),
                 [=] KNASTER_KERNEL(uint64_t edge) { atomic::Add(in_degree[edges.neighbours[edge]], 1); });
  device.ExclusiveScan(counts);
  Adjacency reverse;
  reverse.offsets = Tabulate<uint64_t>(device, graph.node_count + 1,
                                       [=] KNASTER_KERNEL(uint64_t node) { return in_degree[node + 1]; });
  counts = {};
  reverse.neighbours = device.template Allocate<NodeId>(graph.edge_count());
  reverse.kinds = device.template Allocate<uint32_t>(graph.forward.kinds.size());
  device.ForEachInSegments(
      graph.node_count, graph.edge_count(), edges,
      ScatterReverse{edges, reverse.offsets.data(), reverse.neighbours.data(), reverse.kinds.data()});
  return reverse;
}

template <typename Device>
PullIndex BuildPullIndex(Device& device, const Graph& graph, const Adjacency& pushed_over,
                         const Adjacency& pulled_over) {
  const Edges push(pushed_over);
  const Edges pull(pulled_over);
  const uint64_t nodes = graph.node_count;
  // Degrees by order of magnitude, which keeps the scattered reads below in cache.
  const Buffer<uint8_t> magnitudes = Tabulate<uint8_t>(device, nodes, [=] KNASTER_KERNEL(uint64_t node) {
    uint8_t magnitude = 0;
    for (uint64_t degree = push.Degree(node); degree > 0; degree /= 2) ++magnitude;
    return magnitude;
  });
  const uint8_t* magnitude = magnitudes.data();
  Buffer<uint64_t> bests = device.template Zeros<uint64_t>(nodes);
  uint64_t* best = bests.data();
  device.ForEachInSegments(nodes, graph.edge_count(), pull, [=] KNASTER_KERNEL(const NodeEdges& row, uint64_t edge) {
    atomic::Max(best[row.node], Pack(magnitude[pull.neighbours[edge]], pull.neighbours[edge]));
  });
  PullIndex index;
  index.likeliest = Tabulate<NodeId>(device, nodes, [=] KNASTER_KERNEL(uint64_t node) { return Low(best[node]); });
  index.connected = BitsWhere(device, nodes, [=] KNASTER_KERNEL(uint64_t node) { return pull.Degree(node) > 0; });
  constexpr uint64_t kHead = PullIndex::kHeadLength;
  // With more short rows than this, as in a power-law graph, the pass over the heads costs more than it saves.
  const uint64_t short_rows = Reduce<Sum>(
      device, nodes, [=] KNASTER_KERNEL(uint64_t node, auto& count) { count.Put(pull.Degree(node) < kHead); });
  if (short_rows <= nodes / 4) {
    index.heads = Tabulate<NodeId>(device, nodes * kHead, [=] KNASTER_KERNEL(uint64_t i) {
      const NodeEdges row = pull(i / kHead);
      return row.begin == row.end ? 0 : pull.neighbours[Min(row.begin + i % kHead, row.end - 1)];
    });
  }
  index.longest_row = Reduce<Greatest>(
      device, nodes, [=] KNASTER_KERNEL(uint64_t node, auto& longest) { longest.Put(pull.Degree(node)); });
  return index;
}

template <typename Device>
BitMatrix BuildMatrix(Device& device, const Graph& graph) {
  const Edges edges(graph.forward);
  const uint64_t nodes = graph.node_count;
  const uint64_t plane_words = WordsFor(nodes) * nodes;
  const uint32_t kind_bits = graph.kind_bits;
  BitMatrix matrix{device.template Zeros<uint32_t>((1 + PopCount(kind_bits)) * plane_words)};
  uint32_t* words = matrix.words.data();
  device.ForEachInSegments(nodes, graph.edge_count(), edges, [=] KNASTER_KERNEL(const NodeEdges& row, uint64_t edge) {
    uint32_t* word = words + row.node / kWordBits * nodes + edges.neighbours[edge];
    atomic::Or(*word, BitOf(row.node));
    ForEachBit(0, edges.kinds != nullptr ? edges.kinds[edge] : 0, [&](uint64_t bit) {
      atomic::Or(word[(1 + PopCount(kind_bits & (BitOf(bit) - 1))) * plane_words], BitOf(row.node));
    });
  });
  return matrix;
}

}  // namespace

template <typename Device>
const Adjacency* AdjacencyOf(Device& device, const Graph& graph, Direction direction) {
  if (direction == Direction::kForward) return &graph.forward;
  return graph.reverse.Get(device, [&] { return BuildReverse(device, graph); });
}
KNASTER_INSTANTIATE(AdjacencyOf);

template <typename Device>
const PullIndex* PullIndexOf(Device& device, const Graph& graph, Direction direction) {
  const Adjacency* push = AdjacencyOf(device, graph, direction);
  const Adjacency* pull = AdjacencyOf(device, graph, Opposite(direction));
  if (push == nullptr || pull == nullptr) return nullptr;
  const Derived<PullIndex>& index = direction == Direction::kForward ? graph.forward_pull : graph.backward_pull;
  return index.Get(device, [&] { return BuildPullIndex(device, graph, *push, *pull); });
}
KNASTER_INSTANTIATE(PullIndexOf);

template <typename Device>
const BitMatrix* MatrixOf(Device& device, const Graph& graph) {
  return graph.matrix.Get(device, [&] { return BuildMatrix(device, graph); });
}
KNASTER_INSTANTIATE(MatrixOf);

}  // namespace knaster::graph
