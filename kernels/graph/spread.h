// Many searches at once: each node has a mask, with a bit for each search that has reached it.
#pragma once

#include "kernels/graph/graph.h"

namespace knaster::graph {

inline constexpr uint32_t kMaskWordBits = 64;
// A mask is one word, or else a cache line of them.
inline constexpr uint32_t kWideMaskWords = 8;

// Wide masks, if one word is too few and the memory limit has room for two copies of them and two queues.
inline uint32_t MaskWordsFor(const AnyDevice& device, const Graph& graph, uint64_t searches) {
  const MemoryBudget& budget = device.backend().budget();
  const uint64_t wide_bytes = 4 * graph.node_count * kWideMaskWords * sizeof(uint64_t);
  return searches > kMaskWordBits && wide_bytes <= budget.limit() - budget.used() ? kWideMaskWords : 1;
}

struct Route {
  AllowMask allow_mask;
  Direction direction = Direction::kForward;
  uint32_t max_depth = UINT32_MAX;
};

// Gives each node the bits of all nodes that reach it. `masks` has `words` words for each node.
template <typename Device>
absl::Status Spread(Device& device, const Graph& graph, const Route& route, uint32_t words, uint64_t* masks);

}  // namespace knaster::graph
