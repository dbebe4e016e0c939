// Direction-optimising breadth-first search (Beamer, Asanović and Patterson, SC 2012).
//
// After level d, `visited` is exactly the nodes of depth d or less, however the levels were made. The frontier is in
// one of two forms. While it is sparse it is the tail of a queue, and a level claims nodes one by one; narrow levels
// do that in a Loop. While it is dense it is what `visited` has and `previous` lacks, and a level only sets bits, by
// pushing or pulling, and then writes the depths in order.
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/graph/derived.h"
#include "kernels/graph/edges.h"
#include "kernels/graph/graph.h"
#include "kernels/graph/hop.h"

namespace knaster::graph {
namespace {

// A pull stops at each node's first hit, so it wins once the frontier has this share of the unexplored edges. The value
// is the paper's. Nodes count too, so that a level never costs more than a constant times its frontier.
constexpr uint64_t kUnexploredPerFrontierEdge = 14;
constexpr uint64_t kNodesPerUnexploredEdge = 4;

// A level with an edge for this many nodes of the graph can afford passes over the bitsets.
constexpr uint64_t kNodesPerDenseEdge = 16;

constexpr uint64_t kShortRow = 16;

// What a level over short rows has found. The counts have 32 bits, since a GPU's shared memory adds no more at once.
struct ShortRows {
  uint32_t nodes;
  uint32_t edges;
  // Zero when the last level was sparse, and found only short rows.
  uint32_t may_have_long;
};

struct Search {
  // The frontier, when it is queued.
  uint64_t head;
  uint64_t tail;
  uint64_t frontier_nodes;
  // Known only when the frontier is queued.
  uint64_t frontier_edges;
  // An estimate, which only steers.
  uint64_t unexplored_edges;
  uint64_t visited_nodes;
  // What the level in progress has found.
  uint64_t new_nodes;
  uint32_t depth;
  uint32_t ended;
  ShortRows short_rows;
};

struct Limits {
  uint64_t narrow;
  uint32_t max_depth;
  NodeId goal;
};

struct BeginLevel {
  KNASTER_HD void operator()() const {
    search->unexplored_edges -=
        pulls ? search->unexplored_edges : Min(search->unexplored_edges, search->frontier_edges);
    search->head = search->tail;
    search->frontier_edges = search->new_nodes = 0;
    search->short_rows = {};
  }

  Search* search;
  bool pulls;
};

struct EndLevel {
  KNASTER_HD void operator()() const {
    search->new_nodes += search->short_rows.nodes;
    search->frontier_edges += search->short_rows.edges;
    search->frontier_nodes = search->new_nodes;
    if (queued) {
      search->tail += search->new_nodes;
    } else {
      search->short_rows.may_have_long = 1;
    }
    search->visited_nodes += search->frontier_nodes;
    if (search->frontier_nodes > 0) search->depth = depth;
    search->ended = search->frontier_nodes == 0 || depth >= limits.max_depth ||
                    (limits.goal != kNone && HasBit(visited, limits.goal));
  }

  Search* search;
  const uint32_t* visited;
  Limits limits;
  uint32_t depth;
  bool queued;
};

template <bool kAlone>
struct ClaimNeighbour {
  template <typename Nodes>
  KNASTER_HD void operator()(const NodeEdges&, uint64_t edge, Nodes& nodes) const {
    const NodeId node = edges.neighbours[edge];
    if (!edges.Passes(edge) || !Claim(node)) return;
    if (depth_of != nullptr) depth_of[node] = depth;
    nodes.Put(node);
    Prefetch(edges.offsets + node);
  }

  // On a GPU, to look first takes as long as the atomic that some lane of the warp needs anyway.
  KNASTER_HD bool Claim(NodeId node) const {
    if (kForGpu) return !(atomic::Or(visited[node / kWordBits], BitOf(node)) & BitOf(node));
    return ClaimBit<kAlone>(visited, node);
  }

  Edges edges;
  uint32_t* visited;
  uint32_t* depth_of;
  uint32_t depth;
};

// Apart from the claims, where each miss of the cache would hold up the next.
template <bool kAlone>
struct AddDegree {
  template <typename Degrees>
  KNASTER_HD void operator()(uint64_t i, Degrees& degrees) const {
    const uint64_t degree = edges.Degree(nodes[i]);
    degrees.Put(degree);
    if (kForGpu && degree > kShortRow) atomic::Max(search->short_rows.may_have_long, 1);
    // A narrow level's rows stay in the cache until the next one reads them.
    if (kAlone) Prefetch(edges.neighbours + edges.offsets[nodes[i]]);
  }

  Edges edges;
  const NodeId* nodes;
  Search* search;
};

// Both of the above for a GPU's team, whose level lasts as long as its longest chain of reads. A thread takes a whole
// row, and overlaps the claims of several neighbours with the reads of their degrees.
struct ClaimShortRow {
  static constexpr uint32_t kAtOnce = 4;

  KNASTER_HD void operator()(uint64_t i) const {
    const NodeEdges row = edges(frontier[i]);
    for (uint64_t first = row.begin; first < row.end; first += kAtOnce) {
      NodeId next[kAtOnce];
      uint64_t degree[kAtOnce];
      uint32_t before[kAtOnce];
      for (uint32_t j = 0; j < kAtOnce; ++j) {
        // In place of an edge that is missing stands the node itself, which is claimed already.
        const uint64_t edge = Min(first + j, row.end - 1);
        const NodeId neighbour = edges.neighbours[edge];
        next[j] = edge == first + j && edges.Passes(edge) ? neighbour : row.node;
      }
      for (uint32_t j = 0; j < kAtOnce; ++j) degree[j] = edges.Degree(next[j]);
      for (uint32_t j = 0; j < kAtOnce; ++j) before[j] = atomic::Or(visited[next[j] / kWordBits], BitOf(next[j]));
      uint32_t nodes = 0;
      uint32_t short_edges = 0;
      for (uint32_t j = 0; j < kAtOnce; ++j) {
        if (before[j] & BitOf(next[j])) continue;
        ++nodes;
        if (degree[j] <= kShortRow) {
          short_edges += degree[j];
        } else {
          atomic::Add(search->frontier_edges, degree[j]);
          atomic::Max(search->short_rows.may_have_long, 1);
        }
      }
      atomic::Add(search->short_rows.edges, short_edges);
      NodeId* out = found + atomic::Add(search->short_rows.nodes, nodes);
      for (uint32_t j = 0; j < kAtOnce; ++j) {
        if (before[j] & BitOf(next[j])) continue;
        if (depth_of != nullptr) depth_of[next[j]] = depth;
        *out++ = next[j];
      }
    }
  }

  Edges edges;
  uint32_t* visited;
  uint32_t* depth_of;
  uint32_t depth;
  const NodeId* frontier;
  NodeId* found;
  Search* search;
};

// A level from queue to queue, as a round of rounds.h.
struct SparseLevel {
  static constexpr bool kWide = true;

  KNASTER_HD static bool HasWork(const Search& now) { return !now.ended; }
  KNASTER_HD bool IsNarrow(const Search& now) const { return now.frontier_nodes + now.frontier_edges <= limits.narrow; }
  KNASTER_HD static uint64_t Cost(const Search& /*now*/) { return kPlainRoundCost; }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const Search& now) const {
    constexpr bool kGpuTeam = kForGpu && !std::is_base_of_v<AnyDevice, Executor>;
    const Queue<NodeId> found{queue + now.tail, &progress->new_nodes};
    const Sum degrees{&progress->frontier_edges};
    const ClaimNeighbour<Executor::kOneThread> claim{edges, visited, depth_of, now.depth + 1};
    executor.Once(BeginLevel{progress, false});
    if (kGpuTeam && !now.short_rows.may_have_long) {
      executor.ForEach(now.frontier_nodes,
                       ClaimShortRow{edges, visited, depth_of, now.depth + 1, queue + now.head, found.items, progress});
    } else {
      executor.ForEachInSegments(now.frontier_nodes, now.frontier_edges, ListedEdges{edges, queue + now.head}, claim,
                                 found);
      executor.ForEach(Count(now.frontier_edges, found.size),
                       AddDegree<Executor::kOneThread>{edges, found.items, progress}, degrees);
    }
    executor.Once(EndLevel{progress, visited, limits, now.depth + 1, /*queued=*/true});
  }

  Edges edges;
  Limits limits;
  Search* progress;
  NodeId* queue;
  uint32_t* visited;
  uint32_t* depth_of;
};

// Counts the nodes that `visited` has gained, and gives them their depth.
template <typename Device>
void EndDenseLevel(Device& device, const SparseLevel& level, const Buffer<uint32_t>& previous, uint32_t depth) {
  const uint32_t* before = previous.data();
  const uint32_t* visited = level.visited;
  uint32_t* depth_of = level.depth_of;
  device.ForEach(
      Count::Heavy(previous.size(), kWordWeight),
      [=] KNASTER_KERNEL(uint64_t word, auto& count) {
        const uint32_t gained = visited[word] & ~before[word];
        count.Put(PopCount(gained));
        if (depth_of != nullptr) ForEachBit(word, gained, [&](uint64_t node) { depth_of[node] = depth; });
      },
      Sum{&level.progress->new_nodes});
  device.Once(EndLevel{level.progress, visited, level.limits, depth, /*queued=*/false});
}

bool PullPays(const Graph& graph, const Search& now, uint64_t frontier_edges) {
  return frontier_edges >
         (now.unexplored_edges + graph.node_count / kNodesPerUnexploredEdge) / kUnexploredPerFrontierEdge;
}

}  // namespace

template <typename Device>
absl::StatusOr<Reached> Reach(Device& device, const Graph& graph, const uint32_t* sources,
                              const ReachOptions& options) {
  const uint64_t words = WordsFor(graph.node_count);
  const Adjacency* adjacency = AdjacencyOf(device, graph, options.direction);
  Reached result{.nodes = device.template Allocate<uint32_t>(words),
                 .depth_of = device.template Allocate<uint32_t>(options.with_depths ? graph.node_count : 0)};
  Buffer<uint32_t> previous = device.template Zeros<uint32_t>(words);
  Buffer<NodeId> queue = device.template Allocate<NodeId>(graph.node_count);
  Buffer<Search> state = device.UploadOne(Search{.unexplored_edges = graph.edge_count()});
  KNASTER_RETURN_IF_ERROR(device.status());

  Search* search = state.data();
  uint32_t* visited = result.nodes.data();
  const Limits limits{device.traits().narrow_limit, options.max_depth, options.goal};
  const SparseLevel sparse{
      Edges(*adjacency, options.allow_mask), limits, search, queue.data(), visited, result.depth_of.data()};
  const Hop hop{options.direction, options.allow_mask, visited};
  const uint64_t mean_degree = graph.edge_count() / Max<uint64_t>(graph.node_count, 1);
  const auto enqueue = [&] {
    ListFrontier(device, graph, options.direction, visited, previous.data(),
                 {queue.data(), &search->tail, &search->frontier_edges});
  };

  device.Copy(sources, words, visited);
  EndDenseLevel(device, sparse, previous, 0);
  enqueue();
  const Search last = RunRounds(device, sparse, [&](const Search& now) {
    const bool queued = now.head < now.tail;
    const uint64_t edges = queued ? now.frontier_edges : now.frontier_nodes * mean_degree;
    const bool narrow = now.frontier_nodes + edges <= limits.narrow;
    const bool pulls = !narrow && PullPays(graph, now, edges);
    if (!queued && !pulls) {
      enqueue();
      return NextRound::kDone;
    }
    if (narrow || (!pulls && edges < graph.node_count / kNodesPerDenseEdge)) return NextRound::kRun;
    device.Once(BeginLevel{search, pulls});
    device.Copy(visited, words, previous.data());
    if (pulls) {
      // An unvisited node has no neighbour in an earlier level, so all of `previous` can stand for the frontier.
      Pull(device, graph, hop, previous.data(), words, &search->unexplored_edges);
    } else {
      Push(device, graph, hop, queue.data() + now.head, now.frontier_nodes, edges);
    }
    EndDenseLevel(device, sparse, previous, now.depth + 1);
    return NextRound::kDone;
  });
  KNASTER_RETURN_IF_ERROR(device.status());
  result.node_count = last.visited_nodes;
  result.max_depth = last.depth;
  return result;
}
KNASTER_INSTANTIATE(Reach);

}  // namespace knaster::graph
