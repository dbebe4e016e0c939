// A graph never changes, so an edit makes a new one. Its pull indexes and summaries are derived again on first use.
#pragma once

#include "kernels/graph/graph.h"

namespace knaster::graph {

// The columns have one length, but `kinds` and `sites` may be empty.
struct EdgeList {
  Buffer<NodeId> sources;
  Buffer<NodeId> targets;
  Buffer<uint32_t> kinds;
  Buffer<int32_t> sites;
};

struct Edit {
  // Each entry removes every edge that equals it in the columns given. Its nodes need not exist.
  EdgeList remove;
  // Each follows the edges that its source keeps. Its nodes must exist, counting the new ones.
  EdgeList add;
  uint64_t new_nodes = 0;
};

struct Edited {
  std::shared_ptr<const Graph> graph;
  uint64_t removed_edges = 0;
  // The first entry of `remove` that matched no edge.
  std::optional<uint64_t> first_missing;
};

template <typename Device>
absl::StatusOr<Edited> ApplyEdit(Device& device, const Graph& graph, const Edit& edit);

}  // namespace knaster::graph
