// Finds the balanced paths between the calls and the returns of each site.
#pragma once

#include "kernels/graph/graph.h"

namespace knaster::graph {

// The calls of one site to one node share a port, and so do the returns to one site from one node. A port is a node
// with a plain edge from each such caller, or to each such target of a return. Summary edges join ports, so the edges
// that share one do not multiply them.
struct Ports {
  // Pack(node, site), ascending.
  Buffer<uint64_t> keys;
  // The port of the first key. The others follow it.
  uint64_t first_node = 0;
};

// Searches start at the nodes of `near` and end at those of `far`: forward from calls, or backward from returns.
struct Tabulation {
  const Ports& near;
  const Ports& far;
  Direction direction;
};

// Pack(near port, far port) for each summary edge, in no particular order. `linked` has the ports, and the kinds of
// summaries.h.
template <typename Device>
absl::StatusOr<Buffer<uint64_t>> FindSummaries(Device& device, const Graph& linked, const Tabulation& tabulation);

}  // namespace knaster::graph
