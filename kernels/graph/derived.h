// What searches derive from a graph. Each is built on first use, and is null when the device fails.
#pragma once

#include "kernels/graph/arrays.h"

namespace knaster::graph {

// The lists that a search in `direction` pushes over.
template <typename Device>
const Adjacency* AdjacencyOf(Device& device, const Graph& graph, Direction direction);

template <typename Device>
const PullIndex* PullIndexOf(Device& device, const Graph& graph, Direction direction);

template <typename Device>
const BitMatrix* MatrixOf(Device& device, const Graph& graph);

inline Direction Opposite(Direction direction) {
  return direction == Direction::kForward ? Direction::kBackward : Direction::kForward;
}

// Whether the reverse bit matrix is smaller than the reverse CSR, and so serves forward pulls.
inline bool PullsOverMatrix(const Graph& graph) {
  const uint64_t plane_bytes = DivideUp(graph.node_count, 32) * graph.node_count * sizeof(uint32_t);
  const uint64_t csr_bytes =
      (graph.node_count + 1) * sizeof(uint64_t) + (graph.edge_count() + graph.forward.kinds.size()) * sizeof(uint32_t);
  return plane_bytes < csr_bytes / (1 + PopCount(graph.kind_bits));
}

}  // namespace knaster::graph
