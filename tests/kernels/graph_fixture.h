// Random graphs on the device, for the tests of the graph kernels.
#pragma once

#include <algorithm>

#include "kernels/graph/edit.h"
#include "kernels/graph/graph.h"
#include "tests/kernels/harness.h"
#include "tests/reference/graph.h"

namespace knaster::testing {

using reference::Edges;
using reference::Nodes;
using Graph = std::shared_ptr<const graph::Graph>;

enum class Shape : uint8_t { kUniform, kHubs, kLocal, kDense };

class GraphFixture : public KernelTest {
 protected:
  absl::StatusOr<Graph> Create(graph::GraphColumns columns) {
    return On(*device_, [&](auto& device) { return graph::Create(device, std::move(columns)); });
  }

  graph::EdgeList ColumnsOf(const Edges& edges, bool with_kinds, bool with_sites) {
    Nodes sources, targets, kinds;
    std::vector<int32_t> sites;
    for (const reference::Edge& edge : edges) {
      sources.push_back(edge.source);
      targets.push_back(edge.target);
      if (with_kinds) kinds.push_back(edge.kind);
      if (with_sites) sites.push_back(edge.site);
    }
    return {Up(sources), Up(targets), Up(kinds), Up(sites)};
  }

  Graph FromEdgeList(uint32_t nodes, const Edges& edges, bool with_kinds = false, bool with_sites = false) {
    auto [sources, targets, kinds, sites] = ColumnsOf(edges, with_kinds, with_sites);
    return Unwrap(Create({nodes, {}, std::move(sources), std::move(targets), std::move(kinds), std::move(sites)}));
  }

  Edges RandomEdges(uint32_t nodes, Shape shape, bool with_kinds) {
    Edges edges(shape == Shape::kDense ? nodes * nodes / 4 : nodes * (1 + Below(6)));
    for (auto& [source, target, kind, site] : edges) {
      source = shape == Shape::kHubs && Below(3) == 0 ? Below(2) * (nodes - 1) : Below(nodes);
      target = shape == Shape::kLocal ? (source + Below(40)) % nodes : Below(nodes);
      if (shape == Shape::kHubs && Below(2) == 0) std::swap(source, target);
      kind = with_kinds ? std::array{0U, 1U, 4U, 5U, 1U << 31}[Below(5)] : 1;
    }
    return edges;
  }

  Nodes RandomNodes(uint32_t nodes) {
    Nodes chosen(std::array{0U, 1U, 1U, 3U, nodes / 10, nodes}[Below(6)]);
    std::ranges::generate(chosen, [&] { return Below(nodes); });
    return chosen;
  }

  Buffer<uint32_t> SetOf(const Graph& graph, const Nodes& nodes) {
    return Unwrap(On(*device_, [&](auto& device) { return graph::SetOfNodes(device, *graph, Up(nodes), "nodes"); }));
  }

  Nodes ListOf(const Graph& graph, const Buffer<uint32_t>& set) {
    return Down(Unwrap(On(*device_, [&](auto& device) { return graph::ListNodes(device, *graph, set.data()); })));
  }

  // Runs `work(device)` with a stop at later and later polls, until it succeeds.
  template <typename Work>
  void StopEverywhere(Work work) {
    for (uint64_t poll = 0;; poll += 1 + poll / 16) {
      const absl::Status status = On(*DeviceThatStopsAt(poll), work);
      if (status.ok() && poll > 0) break;
      ASSERT_TRUE(absl::IsCancelled(status)) << status;
    }
  }
};

}  // namespace knaster::testing
