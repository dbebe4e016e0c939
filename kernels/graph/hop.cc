#include "kernels/graph/hop.h"

#include "kernels/device/primitives.h"
#include "kernels/graph/derived.h"
#include "kernels/graph/edges.h"

namespace knaster::graph {
namespace {

// The part of a FilterBits body that all pulls share.
struct Unreached {
  KNASTER_HD uint32_t Candidates(uint64_t word) const {
    return (connected != nullptr ? connected[word] : BitsInRange(word, node_count)) & ~reached[word];
  }
  KNASTER_HD void Store(uint64_t word, uint32_t passed) const {
    if (passed != 0) reached[word] |= passed;
  }

  const uint32_t* connected;
  uint64_t node_count;
  const uint32_t* frontier;
  uint32_t* reached;
};

// No branches and no scattered reads but the frontier's bits, so it costs far less a node than walking a row.
struct PullLikeliest : Unreached {
  KNASTER_HD bool Test(uint64_t node) const { return HasBit(frontier, likeliest[node]); }

  const NodeId* likeliest;
};

KNASTER_HD bool AnyOfHead(const uint32_t* frontier, const NodeId* head) {
  uint32_t any = 0;
  for (uint32_t i = 0; i < PullIndex::kHeadLength; ++i) any |= frontier[head[i] / kWordBits] >> head[i] % kWordBits;
  return any & 1;
}

struct PullHeads : Unreached {
  KNASTER_HD void Prefetch(uint64_t node) const { knaster::Prefetch(heads + node * PullIndex::kHeadLength); }
  KNASTER_HD bool Test(uint64_t node) const { return AnyOfHead(frontier, heads + node * PullIndex::kHeadLength); }

  const NodeId* heads;
};

// A row that has no hit in its first `serial_limit` edges is left for a balanced launch.
struct PullRows : Unreached {
  KNASTER_HD void Prefetch(uint64_t node) const {
    // A row that has been dealt with gets an address that is already in the cache.
    const NodeEdges row = edges(node);
    const bool has_more = row.begin + tried < row.end;
    knaster::Prefetch(edges.neighbours + (has_more ? row.begin + tried : 0));
    knaster::Prefetch(edges.neighbours + (has_more ? Min(row.end - 1, row.begin + tried + 15) : 0));
  }

  template <typename LongRows, typename Unresolved>
  KNASTER_HD bool Test(uint64_t node, LongRows& long_rows, Unresolved& unresolved) const {
    const NodeEdges row = edges(node);
    const uint64_t end = Min(row.end, row.begin + serial_limit);
    uint64_t edge = row.begin + tried;
    for (; !edges.filtered && edge + PullIndex::kHeadLength <= end; edge += PullIndex::kHeadLength) {
      if (AnyOfHead(frontier, edges.neighbours + edge)) return true;
    }
    for (; edge < end; ++edge) {
      if (HasBit(frontier, edges.neighbours[edge]) && edges.Passes(edge)) return true;
    }
    if (end < row.end) long_rows.Put(node);
    unresolved.Put(row.end - row.begin);
    return false;
  }

  Edges edges;
  uint64_t serial_limit;
  // How many edges of each row are known to miss.
  uint64_t tried;
};

struct PushEdge {
  template <typename Reached>
  KNASTER_HD void operator()(const NodeEdges&, uint64_t edge, Reached& reached) const {
    if (edges.Passes(edge)) reached.Put(edges.neighbours[edge]);
  }

  Edges edges;
};

struct PullMatrix : Unreached {
  template <typename Unresolved>
  KNASTER_HD bool Test(uint64_t node, Unresolved& unresolved) const {
    const uint64_t words = WordsFor(node_count);
    for (uint64_t plane = 0; planes >> plane != 0; ++plane) {
      if (!(planes >> plane & 1)) continue;
      for (uint64_t word = 0; word < words; ++word) {
        if (matrix[(plane * words + word) * node_count + node] & frontier[word]) return true;
      }
      unresolved.Put(words);
    }
    return false;
  }

  const uint32_t* matrix;
  // Bit p is set when plane p holds passing edges.
  uint64_t planes;
};

uint64_t PassingPlanes(const Graph& graph, AllowMask allow_mask) {
  if (!Edges(graph.forward, allow_mask).filtered) return 1;
  uint64_t planes = 0;
  ForEachBit(0, graph.kind_bits & allow_mask.value_or(0),
             [&](uint64_t bit) { planes |= uint64_t{2} << PopCount(graph.kind_bits & (BitOf(bit) - 1)); });
  return planes;
}

template <typename Device>
void PullOverRows(Device& device, const Graph& graph, const Hop& hop, const uint32_t* frontier, Count words,
                  uint64_t* unresolved_edges) {
  const PullIndex* index = PullIndexOf(device, graph, hop.direction);
  if (index == nullptr) return;
  const Edges edges(*AdjacencyOf(device, graph, Opposite(hop.direction)), hop.allow_mask);
  const Unreached unreached{index->connected.data(), graph.node_count, frontier, hop.reached};
  if (!edges.filtered) device.FilterBits(words, PullLikeliest{unreached, index->likeliest.data()});
  const bool tries_heads = !edges.filtered && !index->heads.empty();
  if (tries_heads) device.FilterBits(words, PullHeads{unreached, index->heads.data()});

  const uint64_t limit = device.traits().serial_limit;
  Buffer<NodeId> long_rows =
      device.template Allocate<NodeId>(index->longest_row > limit ? graph.edge_count() / limit : 0);
  Buffer<uint64_t> long_row_count = device.template Zeros<uint64_t>(long_rows.empty() ? 0 : 1);
  device.FilterBits(words, PullRows{unreached, edges, limit, tries_heads ? PullIndex::kHeadLength : 0},
                    Queue<NodeId>{long_rows.data(), long_row_count.data()}, Sum{unresolved_edges});
  uint32_t* reached = hop.reached;
  device.ForEachInSegments(Count(long_rows.size(), long_row_count.data()), graph.edge_count(),
                           ListedEdges{edges, long_rows.data()},
                           [=] KNASTER_KERNEL(const NodeEdges& row, uint64_t edge) {
                             if (HasBit(frontier, edges.neighbours[edge]) && edges.Passes(edge))
                               ClaimBit(reached, row.node);
                           });
}

}  // namespace

template <typename Device>
void ListFrontier(Device& device, const Graph& graph, Direction direction, const uint32_t* set, const uint32_t* except,
                  FrontierList list) {
  const Adjacency* adjacency = AdjacencyOf(device, graph, direction);
  if (adjacency == nullptr) return;
  const Edges edges(*adjacency);
  device.ForEach(
      Count::Heavy(WordsFor(graph.node_count), kWordWeight),
      [=] KNASTER_KERNEL(uint64_t word, auto& nodes, auto& degrees) {
        ForEachBit(word, set[word] & ~(except != nullptr ? except[word] : 0), [&](uint64_t node) {
          nodes.Put(node);
          degrees.Put(edges.Degree(node));
        });
      },
      Queue<NodeId>{list.nodes, list.size}, Sum{list.edges});
}
KNASTER_INSTANTIATE(ListFrontier);

template <typename Device>
void Push(Device& device, const Graph& graph, const Hop& hop, const NodeId* frontier, Count size, uint64_t edge_bound) {
  const Adjacency* adjacency = AdjacencyOf(device, graph, hop.direction);
  if (adjacency == nullptr) return;
  const Edges edges(*adjacency, hop.allow_mask);
  const uint64_t known_edges = size.on_device == nullptr ? edge_bound : 0;
  WithBitSink(device, hop.reached, WordsFor(graph.node_count), known_edges, [&](SetBits reached) {
    device.ForEachInSegments(size, edge_bound, ListedEdges{edges, frontier}, PushEdge{edges}, reached);
  });
}
KNASTER_INSTANTIATE(Push);

template <typename Device>
void Pull(Device& device, const Graph& graph, const Hop& hop, const uint32_t* frontier, Count words,
          uint64_t* unresolved_edges) {
  if (hop.direction == Direction::kBackward || !PullsOverMatrix(graph)) {
    return PullOverRows(device, graph, hop, frontier, words, unresolved_edges);
  }
  const BitMatrix* matrix = MatrixOf(device, graph);
  if (matrix == nullptr) return;
  const Unreached unreached{nullptr, graph.node_count, frontier, hop.reached};
  device.FilterBits(words, PullMatrix{unreached, matrix->words.data(), PassingPlanes(graph, hop.allow_mask)},
                    Sum{unresolved_edges});
}
KNASTER_INSTANTIATE(Pull);

}  // namespace knaster::graph
