// Graph operations in the plainest serial form, straight from docs/semantics.md.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace knaster::reference {

struct Edge {
  uint32_t source;
  uint32_t target;
  uint32_t kind = 1;
  int32_t site = 0;
};

using Edges = std::vector<Edge>;
using Nodes = std::vector<uint32_t>;

struct Csr {
  std::vector<uint64_t> offsets;
  std::vector<uint32_t> targets;
  std::vector<uint32_t> kinds;
  std::vector<int32_t> sites;
};

struct Rules {
  uint32_t procs = 0;
  uint32_t blocks = 0;
  uint32_t facts = 0;
  std::vector<std::array<uint32_t, 3>> intra;
  std::vector<std::array<uint32_t, 4>> inter;
  std::vector<std::array<uint32_t, 3>> gens;
  std::vector<std::array<uint32_t, 3>> kills;
};

Csr ToCsr(uint64_t node_count, const Edges& edges);
Edges Passing(Edges edges, std::optional<uint32_t> mask);
Edges Reversed(Edges edges);

Nodes Step(const Edges& edges, const Nodes& frontier);
// From node to depth.
std::map<uint32_t, uint32_t> Reach(const Edges& edges, const Nodes& sources, uint32_t max_depth = UINT32_MAX);
// Empty when there is none.
Nodes Path(const Edges& edges, const Nodes& sources, uint32_t target);

// Whether a valid path leads from one node to another, by the grammar of such paths.
std::vector<std::vector<bool>> ValidPaths(uint32_t node_count, const Edges& edges);
// What valid paths reach, by walking them with their stacks of open calls. The graph must have no cycle.
Nodes WalkValidPaths(const Edges& edges, const Nodes& sources);

// Sorted.
Edges Explode(const Rules& rules);

}  // namespace knaster::reference
