// How kernels read adjacency lists.
#pragma once

#include "kernels/device/launch.h"
#include "kernels/graph/graph.h"

namespace knaster::graph {

struct NodeEdges {
  uint64_t begin;
  uint64_t end;
  uint64_t node;
};

struct Edges {
  explicit Edges(const Adjacency& adjacency, AllowMask allow_mask = std::nullopt)
      : offsets(adjacency.offsets.data()),
        neighbours(adjacency.neighbours.data()),
        kinds(adjacency.kinds.data()),
        mask(allow_mask.value_or(0)),
        filtered(allow_mask.has_value() && (kinds != nullptr || !(mask & 1))) {}

  // The segments of all nodes, in order.
  KNASTER_HD NodeEdges operator()(uint64_t node) const { return {offsets[node], offsets[node + 1], node}; }

  KNASTER_HD uint64_t Degree(uint64_t node) const { return offsets[node + 1] - offsets[node]; }
  KNASTER_HD bool Passes(uint64_t edge) const { return !filtered || (kinds != nullptr && (kinds[edge] & mask)); }

  const uint64_t* offsets;
  const NodeId* neighbours;
  const uint32_t* kinds;
  uint32_t mask;
  bool filtered;
};

// The segments of the nodes in a list.
struct ListedEdges {
  KNASTER_HD NodeEdges operator()(uint64_t i) const { return edges(nodes[i]); }

  KNASTER_HD void Prefetch(int stage, uint64_t i) const {
    if (stage == 0) return knaster::Prefetch(edges.offsets + nodes[i]);
    const NodeEdges row = edges(nodes[i]);
    knaster::Prefetch(edges.neighbours + row.begin);
    if (row.end - row.begin <= 8) return;
    knaster::Prefetch(edges.neighbours + Min(row.end, row.begin + 16));
    knaster::Prefetch(edges.neighbours + Min(row.end, row.begin + 32));
  }

  Edges edges;
  const NodeId* nodes;
};

}  // namespace knaster::graph
