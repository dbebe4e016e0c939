// Reach with matched calls. A valid path is some returns and then some calls, with balanced paths among them. So with
// a summary edge in place of each balanced path through a call, it takes two plain searches.
#pragma once

#include <array>

#include "kernels/graph/graph.h"

namespace knaster::graph {

// The kinds of a summarized graph. Summary edges are plain.
inline constexpr uint32_t kPlainKind = 1;
inline constexpr uint32_t kCallKind = 2;
inline constexpr uint32_t kReturnKind = 4;

// The kinds that the first search follows, and those of the second.
inline std::array<uint32_t, 2> ValidPathPhases(Direction direction) {
  if (direction == Direction::kForward) return {kPlainKind | kReturnKind, kPlainKind | kCallKind};
  return {kPlainKind | kCallKind, kPlainKind | kReturnKind};
}

struct Summarized {
  // The passing edges and their summaries. It has more nodes, after the graph's own. Null if the graph has no sites.
  std::shared_ptr<const Graph> graph;
  bool was_cached = false;
};

// From the graph's cache, or else computed into it.
template <typename Device>
absl::StatusOr<Summarized> Summarize(Device& device, const Graph& graph, AllowMask allow_mask);

// Backward, the nodes from which a valid path leads to a source. There are no depths.
template <typename Device>
absl::StatusOr<Reached> ReachMatched(Device& device, const Graph& graph, const Graph& summarized,
                                     const uint32_t* sources, Direction direction);

}  // namespace knaster::graph
