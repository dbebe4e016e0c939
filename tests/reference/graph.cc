#include "tests/reference/graph.h"

#include <algorithm>
#include <queue>
#include <set>

namespace knaster::reference {
namespace {

std::map<uint32_t, Nodes> Successors(const Edges& edges) {
  std::map<uint32_t, Nodes> successors;
  for (const Edge& edge : edges) successors[edge.source].push_back(edge.target);
  return successors;
}

using Relation = std::vector<std::vector<bool>>;

void CloseTransitively(Relation& relation) {
  for (size_t via = 0; via < relation.size(); ++via) {
    for (std::vector<bool>& from : relation) {
      for (size_t to = 0; from[via] && to < relation.size(); ++to) from[to] = from[to] || relation[via][to];
    }
  }
}

Relation BalancedPaths(uint32_t node_count, const Edges& edges) {
  Relation balanced(node_count, std::vector<bool>(node_count));
  for (uint32_t node = 0; node < node_count; ++node) balanced[node][node] = true;
  for (const Edge& edge : edges) {
    if (edge.site == 0) balanced[edge.source][edge.target] = true;
  }
  for (Relation before; before != balanced;) {
    before = balanced;
    CloseTransitively(balanced);
    for (const Edge& call : edges) {
      for (const Edge& ret : edges) {
        if (call.site > 0 && ret.site == -call.site && balanced[call.target][ret.source]) {
          balanced[call.source][ret.target] = true;
        }
      }
    }
  }
  return balanced;
}

}  // namespace

Csr ToCsr(uint64_t node_count, const Edges& edges) {
  std::vector<Edges> rows(node_count);
  for (const Edge& edge : edges) rows[edge.source].push_back(edge);
  Csr csr{.offsets = {0}};
  for (const Edges& row : rows) {
    for (const Edge& edge : row) {
      csr.targets.push_back(edge.target);
      csr.kinds.push_back(edge.kind);
      csr.sites.push_back(edge.site);
    }
    csr.offsets.push_back(csr.targets.size());
  }
  return csr;
}

Edges Passing(Edges edges, std::optional<uint32_t> mask) {
  if (mask.has_value()) std::erase_if(edges, [&](const Edge& edge) { return (edge.kind & *mask) == 0; });
  return edges;
}

Edges Reversed(Edges edges) {
  for (Edge& edge : edges) std::swap(edge.source, edge.target);
  return edges;
}

Nodes Step(const Edges& edges, const Nodes& frontier) {
  const std::set<uint32_t> from(frontier.begin(), frontier.end());
  std::set<uint32_t> targets;
  for (const Edge& edge : edges) {
    if (from.contains(edge.source)) targets.insert(edge.target);
  }
  return {targets.begin(), targets.end()};
}

std::map<uint32_t, uint32_t> Reach(const Edges& edges, const Nodes& sources, uint32_t max_depth) {
  std::map<uint32_t, Nodes> successors = Successors(edges);
  std::map<uint32_t, uint32_t> depths;
  std::queue<uint32_t> queue;
  for (const uint32_t source : sources) {
    if (depths.emplace(source, 0).second) queue.push(source);
  }
  for (; !queue.empty(); queue.pop()) {
    const uint32_t depth = depths[queue.front()];
    for (const uint32_t target : successors[queue.front()]) {
      if (depth < max_depth && depths.emplace(target, depth + 1).second) queue.push(target);
    }
  }
  return depths;
}

Nodes Path(const Edges& edges, const Nodes& sources, uint32_t target) {
  const std::map<uint32_t, uint32_t> depths = Reach(edges, sources);
  if (!depths.contains(target)) return {};
  std::map<uint32_t, Nodes> predecessors = Successors(Reversed(edges));
  Nodes path = {target};
  for (uint32_t depth = depths.at(target); depth > 0; --depth) {
    uint32_t smallest = UINT32_MAX;
    for (const uint32_t node : predecessors[path.back()]) {
      if (depths.contains(node) && depths.at(node) == depth - 1) smallest = std::min(smallest, node);
    }
    path.push_back(smallest);
  }
  std::ranges::reverse(path);
  return path;
}

Relation ValidPaths(uint32_t node_count, const Edges& edges) {
  Relation returning = BalancedPaths(node_count, edges);
  Relation calling = returning;
  for (const Edge& edge : edges) (edge.site < 0 ? returning : calling)[edge.source][edge.target] = true;
  CloseTransitively(returning);
  CloseTransitively(calling);
  Relation valid = returning;
  for (uint32_t from = 0; from < node_count; ++from) {
    for (uint32_t via = 0; via < node_count; ++via) {
      for (uint32_t to = 0; returning[from][via] && to < node_count; ++to) {
        if (calling[via][to]) valid[from][to] = true;
      }
    }
  }
  return valid;
}

Nodes WalkValidPaths(const Edges& edges, const Nodes& sources) {
  using State = std::pair<uint32_t, std::vector<int32_t>>;
  std::set<State> seen;
  std::set<uint32_t> reached;
  std::queue<State> queue;
  for (const uint32_t source : sources) queue.push({source, {}});
  for (; !queue.empty(); queue.pop()) {
    if (!seen.insert(queue.front()).second) continue;
    reached.insert(queue.front().first);
    for (const Edge& edge : edges) {
      if (edge.source != queue.front().first) continue;
      std::vector<int32_t> open = queue.front().second;
      if (edge.site > 0) open.push_back(edge.site);
      if (edge.site < 0 && !open.empty()) {
        if (open.back() != -edge.site) continue;
        open.pop_back();
      }
      queue.push({edge.target, open});
    }
  }
  return {reached.begin(), reached.end()};
}

Edges Explode(const Rules& rules) {
  const auto node = [&](uint32_t p, uint32_t b, uint32_t f) { return (p * rules.blocks + b) * rules.facts + f; };
  const std::set<std::array<uint32_t, 3>> kills(rules.kills.begin(), rules.kills.end());
  Edges edges;
  for (const auto& [p, src, dst] : rules.intra) {
    for (uint32_t f = 0; f < rules.facts; ++f) {
      if (!kills.contains({p, src, f})) edges.push_back({node(p, src, f), node(p, dst, f)});
    }
    for (const auto& [gen_p, gen_b, g] : rules.gens) {
      if (gen_p == p && gen_b == src) edges.push_back({node(p, src, 0), node(p, dst, g)});
    }
  }
  for (const auto& [src_p, src_b, dst_p, dst_b] : rules.inter) {
    for (uint32_t f = 0; f < rules.facts; ++f) edges.push_back({node(src_p, src_b, f), node(dst_p, dst_b, f)});
  }
  std::ranges::sort(edges, {}, [](const Edge& edge) { return std::pair(edge.source, edge.target); });
  return edges;
}

}  // namespace knaster::reference
