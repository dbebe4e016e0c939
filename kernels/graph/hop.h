// One hop from a set of nodes into a bitset, by pushing or by pulling. Steps and searches are both made of these.
#pragma once

#include "kernels/device/launch.h"
#include "kernels/graph/graph.h"

namespace knaster::graph {

struct Hop {
  Direction direction;
  AllowMask allow_mask;
  // Gains the nodes that the hop reaches.
  uint32_t* reached;
};

// Counters on the device.
struct FrontierList {
  NodeId* nodes;
  uint64_t* size;
  uint64_t* edges;
};

// Appends the nodes of `set` that `except` lacks, and adds up their degrees. `except` may be null.
template <typename Device>
void ListFrontier(Device& device, const Graph& graph, Direction direction, const uint32_t* set, const uint32_t* except,
                  FrontierList list);

// Over the rows of the listed nodes, which have at most `edge_bound` edges.
template <typename Device>
void Push(Device& device, const Graph& graph, const Hop& hop, const NodeId* frontier, Count size, uint64_t edge_bound);

// Each node not yet reached, in the first `words` words, looks for a neighbour in `frontier`. The edges of those that
// find none are added to `unresolved_edges`.
template <typename Device>
void Pull(Device& device, const Graph& graph, const Hop& hop, const uint32_t* frontier, Count words,
          uint64_t* unresolved_edges);

}  // namespace knaster::graph
