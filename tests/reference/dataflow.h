// IFDS straight from its definition, in three ways that share only the flow functions.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <vector>

namespace knaster::reference {

// Node and fact.
using FactAt = std::array<uint32_t, 2>;

// The columns of dataflow::ProblemColumns.
struct Ifds {
  uint32_t global_count = 0;
  bool backward = false;
  bool unbalanced_returns = false;
  std::vector<uint32_t> node_counts;
  std::vector<uint32_t> local_fact_counts;
  std::vector<uint32_t> entries;
  std::vector<uint32_t> exits;
  std::vector<std::array<uint32_t, 3>> edges;
  std::vector<std::array<uint32_t, 5>> calls;
  std::vector<std::array<uint32_t, 3>> flows;
  std::vector<std::array<uint32_t, 2>> kills;
  std::vector<FactAt> seeds;
};

struct Tabulated {
  std::set<FactAt> pairs;
  uint64_t contexts = 0;
};

// Applies every rule to every path edge until nothing changes.
Tabulated Tabulate(const Ifds& problem);

// Follows each path with its whole stack of calls, which is to inline them all. It ends only without recursion.
std::set<FactAt> Inline(const Ifds& problem);

struct PathStep {
  enum Move : uint8_t { kSeed, kEdge, kCall, kReturn, kFoldedCall };

  FactAt pair;
  Move move;

  bool operator==(const PathStep&) const = default;
};

// Whether the steps lead from a seed along the problem's edges, with each return matching its call.
bool IsValidPath(const Ifds& problem, const std::vector<PathStep>& path);

}  // namespace knaster::reference
