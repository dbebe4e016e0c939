// A shortest path: a search that ends at the target's level, and a walk back over the reverse edges.
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/graph/derived.h"
#include "kernels/graph/edges.h"
#include "kernels/graph/graph.h"

namespace knaster::graph {
namespace {

// A Loop returns to the host after about this many blocks of edges.
constexpr uint64_t kBlocksPerLoop = 4096;

struct Walk {
  // The path is known from here to its end.
  uint64_t depth;
  uint64_t predecessor;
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
    walk->predecessor = Least::kIdentity;
  }

  Walk* walk;
  NodeId* path;
};

struct WalkBack {
  KNASTER_EITHER_SIDE
  template <typename Team>
  KNASTER_HD void operator()(Team& team) const {
    for (uint64_t blocks = 0; blocks < kBlocksPerLoop && walk->depth > 0;) {
      const NodeEdges row = edges(path[walk->depth]);
      team.ForEach(row.end - row.begin, OfferPredecessor{edges, visited, depth_of, row.begin, walk->depth - 1},
                   Least{&walk->predecessor});
      team.Once(TakePredecessor{walk, path});
      blocks += DivideUp(row.end - row.begin, block_size);
    }
  }

  Edges edges;
  const uint32_t* visited;
  const uint32_t* depth_of;
  Walk* walk;
  NodeId* path;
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
  Buffer<Walk> walk = device.UploadOne(Walk{reached.max_depth, Least::kIdentity});
  KNASTER_RETURN_IF_ERROR(device.status());
  device.Write(std::span<const NodeId>(&target, 1), path.data() + reached.max_depth);
  const WalkBack walk_back{
      Edges(*reverse, allow_mask), reached.nodes.data(), reached.depth_of.data(), walk.data(), path.data(),
      device.traits().block_size};
  do {
    device.Loop(walk_back);
  } while (device.Read(walk.data()).depth > 0);
  KNASTER_RETURN_IF_ERROR(device.status());
  return path;
}
KNASTER_INSTANTIATE(FindPath);

}  // namespace knaster::graph
