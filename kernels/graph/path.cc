// A shortest path: a search that ends at the target's level, and a walk back over the reverse edges.
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/graph/derived.h"
#include "kernels/graph/edges.h"
#include "kernels/graph/graph.h"

namespace knaster::graph {
namespace {

struct Walk {
  // The path is known from here to its end.
  uint64_t depth;
  uint64_t predecessor;
  // Those that lead to the node at `depth`.
  Segment edges;
};

struct OfferPredecessor {
  template <typename Smallest>
  KNASTER_HD void operator()(uint64_t i, Smallest& smallest) const {
    const NodeId node = edges.neighbours[first + i];
    if (edges.Passes(first + i) && HasBit(visited, node) && depth_of[node] == depth) smallest.Put(node);
  }

  Edges edges;
  const uint32_t* visited;
  const uint32_t* depth_of;
  uint64_t first;
  uint64_t depth;
};

struct TakePredecessor {
  KNASTER_HD void operator()() const {
    path[--walk->depth] = walk->predecessor;
    const NodeEdges row = edges(walk->predecessor);
    walk->edges = {row.begin, row.end};
    walk->predecessor = Least::kIdentity;
  }

  Edges edges;
  Walk* walk;
  NodeId* path;
};

// One edge of the path, as a round of rounds.h.
struct StepBack {
  KNASTER_HD static uint64_t Degree(const Walk& now) { return now.edges.end - now.edges.begin; }
  KNASTER_HD static bool HasWork(const Walk& now) { return now.depth > 0; }
  KNASTER_HD bool IsNarrow(const Walk& now) const { return Degree(now) <= narrow_limit; }
  // A block of edges takes about half as long as a level of the search.
  KNASTER_HD uint64_t Cost(const Walk& now) const { return DivideUp(Degree(now), block_size) * (kPlainRoundCost / 2); }

  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void Run(Executor& executor, const Walk& now) const {
    executor.ForEach(Degree(now), OfferPredecessor{edges, visited, depth_of, now.edges.begin, now.depth - 1},
                     Least{&progress->predecessor});
    executor.Once(TakePredecessor{edges, progress, path});
  }

  Edges edges;
  const uint32_t* visited;
  const uint32_t* depth_of;
  Walk* progress;
  NodeId* path;
  uint64_t narrow_limit;
  uint32_t block_size;
};

}  // namespace

template <typename Device>
absl::StatusOr<Buffer<NodeId>> FindPath(Device& device, const Graph& graph, const uint32_t* sources, NodeId target,
                                        AllowMask allow_mask) {
  if (target >= graph.node_count) return NoSuchNode(graph, "target", 0, target);
  KNASTER_ASSIGN_OR_RETURN(
      const Reached reached,
      Reach(device, graph, sources, {.allow_mask = allow_mask, .with_depths = true, .goal = target}));
  const bool found = device.Read(reached.nodes.data() + target / kWordBits) & BitOf(target);
  KNASTER_RETURN_IF_ERROR(device.status());
  if (!found) return Buffer<NodeId>();

  const Adjacency* reverse = AdjacencyOf(device, graph, Direction::kBackward);
  Buffer<NodeId> path = device.template Allocate<NodeId>(uint64_t{reached.max_depth} + 1);
  Buffer<Walk> walk = device.UploadOne(Walk{.depth = path.size(), .predecessor = target});
  KNASTER_RETURN_IF_ERROR(device.status());
  const Edges edges(*reverse, allow_mask);
  device.Once(TakePredecessor{edges, walk.data(), path.data()});
  RunRounds(device, StepBack{edges, reached.nodes.data(), reached.depth_of.data(), walk.data(), path.data(),
                             device.traits().narrow_limit, device.traits().block_size});
  KNASTER_RETURN_IF_ERROR(device.status());
  return path;
}
KNASTER_INSTANTIATE(FindPath);

}  // namespace knaster::graph
