#include "kernels/graph/graph.h"

#include <algorithm>

#include "tests/kernels/graph_fixture.h"

namespace knaster::testing {
namespace {

class GraphTest : public GraphFixture {
 protected:
  void CheckStep(const Graph& graph, const Edges& passing, graph::AllowMask mask, const Nodes& frontier) {
    const Nodes before = Below(2) == 0 ? Nodes() : RandomNodes(graph->node_count);
    Nodes expected = reference::Step(passing, frontier);
    expected.insert(expected.end(), before.begin(), before.end());
    std::ranges::sort(expected);
    expected.erase(std::ranges::unique(expected).begin(), expected.end());
    const Buffer<uint32_t> from = SetOf(graph, frontier);
    const Buffer<uint32_t> accumulate = SetOf(graph, before);
    for (const std::optional<uint32_t> pct : {std::optional<uint32_t>(), {0}, {9}, {100}}) {
      const graph::Stepped stepped = Unwrap(On(*device_, [&](auto& device) {
        return graph::Step(device, *graph, from.data(), {mask, pct, before.empty() ? nullptr : accumulate.data()});
      }));
      EXPECT_EQ(ListOf(graph, stepped.nodes), expected);
      EXPECT_EQ(stepped.node_count, expected.size());
      if (!pct.has_value()) continue;
      EXPECT_EQ(stepped.pulled, ListOf(graph, from).size() * 100 >= graph->node_count * *pct);
    }
  }

  void CheckReach(const Graph& graph, const Edges& followed, const Nodes& sources, graph::ReachOptions options) {
    Nodes nodes, depths;
    for (const auto& [node, depth] : reference::Reach(followed, sources, options.max_depth)) {
      nodes.push_back(node);
      depths.push_back(depth);
    }
    On(*device_, [&](auto& device) {
      const graph::Reached reached = Unwrap(graph::Reach(device, *graph, SetOf(graph, sources).data(), options));
      EXPECT_EQ(ListOf(graph, reached.nodes), nodes);
      EXPECT_EQ(reached.node_count, nodes.size());
      EXPECT_EQ(reached.max_depth, depths.empty() ? 0 : std::ranges::max(depths));
      if (!options.with_depths) return;
      EXPECT_EQ(Down(Unwrap(graph::ListDepths(device, reached, 4)).template As<uint32_t>()), depths);
      EXPECT_EQ(Down(Unwrap(graph::ListDepths(device, reached, 2)).template As<uint16_t>()),
                std::vector<uint16_t>(depths.begin(), depths.end()));
    });
  }

  absl::StatusOr<Nodes> Path(AnyDevice& on, const Graph& graph, const Nodes& sources, uint32_t target,
                             graph::AllowMask mask) {
    const Buffer<uint32_t> from = SetOf(graph, sources);
    const auto path = On(on, [&](auto& device) { return graph::FindPath(device, *graph, from.data(), target, mask); });
    if (!path.ok()) return path.status();
    return Down(*path);
  }

  void CheckRandomGraph(uint32_t seed, uint32_t nodes, Shape shape) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed << ", " << nodes << " nodes, shape "
                                      << static_cast<int>(shape));
    random_.seed(seed);
    const bool with_kinds = Below(2) == 0;
    const Edges edges = RandomEdges(nodes, shape, with_kinds);
    const reference::Csr csr = reference::ToCsr(nodes, edges);
    const Nodes kinds = with_kinds ? csr.kinds : Nodes();
    const Graph graph =
        Below(2) == 0 ? FromEdgeList(nodes, edges, with_kinds)
                      : Unwrap(Create({.offsets = Up(csr.offsets), .targets = Up(csr.targets), .kinds = Up(kinds)}));
    EXPECT_EQ(Down(graph->forward.offsets), csr.offsets);
    EXPECT_EQ(Down(graph->forward.neighbours), csr.targets);
    EXPECT_EQ(Down(graph->forward.kinds), kinds);

    for (const graph::AllowMask mask : {graph::AllowMask(), {std::array{0U, 1U, 4U, 0x80000005U}[Below(4)]}}) {
      const Edges passing = reference::Passing(edges, mask);
      CheckStep(graph, passing, mask, RandomNodes(nodes));
      CheckReach(graph, passing, {Below(nodes)}, {.allow_mask = mask, .with_depths = true});
      CheckReach(graph, passing, RandomNodes(nodes),
                 {.allow_mask = mask, .max_depth = Below(4), .with_depths = Below(2) == 0});
      CheckReach(graph, reference::Reversed(passing), RandomNodes(nodes),
                 {.allow_mask = mask, .direction = graph::Direction::kBackward, .with_depths = true});
      const Nodes sources = {Below(nodes), Below(nodes)};
      const uint32_t target = Below(nodes);
      EXPECT_EQ(Unwrap(Path(*device_, graph, sources, target, mask)), reference::Path(passing, sources, target));
    }
  }
};

TEST_P(GraphTest, SmallGraphsMatchTheReference) {
  for (uint32_t seed = 0; seed < Scaled(200, 24) && !HasFailure(); ++seed) {
    CheckRandomGraph(seed, 1 + seed * 37 % 200, static_cast<Shape>(seed % 4));
  }
}

TEST_P(GraphTest, LargeGraphsMatchTheReference) {
  for (uint32_t seed = 0; seed < Scaled(6, 3) && !HasFailure(); ++seed) {
    CheckRandomGraph(seed, Scaled(30'011, 20'011), static_cast<Shape>(seed % 3));
  }
  CheckRandomGraph(1, 500, Shape::kDense);
}

// A GPU walks a narrow level in one of two ways, by whether it has a row of more than 16 edges.
TEST_P(GraphTest, NarrowLevelsOfShortAndLongRowsMatchTheReference) {
  constexpr uint32_t kNodes = 3000;
  Edges edges;
  for (uint32_t node = 0; node < kNodes; ++node) {
    for (uint32_t left = Below(50) == 0 ? 15 + Below(4) : Below(10); left > 0; --left) {
      edges.push_back({node, (node + Below(40)) % kNodes, 1 + Below(3)});
    }
  }
  const Graph graph = FromEdgeList(kNodes, edges, true);
  for (const graph::AllowMask mask : {graph::AllowMask(), {1}}) {
    CheckReach(graph, reference::Passing(edges, mask), {0, 1, 2}, {.allow_mask = mask, .with_depths = true});
  }
}

TEST_P(GraphTest, KeepsTheSmallerReverseForm) {
  const Graph dense = FromEdgeList(200, RandomEdges(200, Shape::kDense, true), true);
  EXPECT_GT(dense->matrix.allocated_bytes(), 0);
  EXPECT_EQ(dense->reverse.allocated_bytes(), 0);
  const Graph sparse = FromEdgeList(2000, RandomEdges(2000, Shape::kUniform, false));
  EXPECT_EQ(sparse->matrix.allocated_bytes(), 0);
  EXPECT_GT(sparse->reverse.allocated_bytes(), 0);
}

TEST_P(GraphTest, WalksALongChainWithFewWaits) {
  const uint32_t levels = Scaled(200'000, 10'000);
  Edges edges;
  for (uint32_t node = 0; node < levels; ++node) edges.push_back({node, node + 1});
  const Graph graph = FromEdgeList(levels + 1, edges);
  const auto device = backend_->NewDevice(nullptr);
  EXPECT_EQ(Unwrap(Path(*device, graph, {0}, levels, std::nullopt)), reference::Path(edges, {0}, levels));
  EXPECT_LT(device->counters().host_waits, 200);
}

TEST_P(GraphTest, TakesAGraphWithNoNodesOrNoEdges) {
  CheckReach(Unwrap(Create({})), {}, {}, {.with_depths = true});
  CheckReach(FromEdgeList(70, {}), {}, {69, 3}, {.with_depths = true});
  CheckStep(FromEdgeList(70, {}), {}, std::nullopt, {69});
  EXPECT_EQ(Unwrap(Create({.sources = Up(Nodes{2}), .targets = Up(Nodes{7})}))->node_count, 8);
}

TEST_P(GraphTest, NamesTheEntryThatIsWrong) {
  const auto csr = [&](const std::vector<uint64_t>& offsets, const Nodes& targets, const Nodes& kinds = {}) {
    return Create({.offsets = Up(offsets), .targets = Up(targets), .kinds = Up(kinds)}).status();
  };
  EXPECT_REFUSAL(csr({0, 2, 1, 2}, {0, 0}), kInvalidArgument, "graph.offsets[2] is 1");
  EXPECT_REFUSAL(csr({1, 2}, {0, 0}), kInvalidArgument, "graph.offsets[0] is 1");
  EXPECT_REFUSAL(csr({0, 1}, {0, 0}), kInvalidArgument, "graph.offsets[1] is 1");
  EXPECT_REFUSAL(csr({0, 9, 9}, {0}), kInvalidArgument, "graph.offsets[1] is 9");
  EXPECT_REFUSAL(csr({0, 1, 2}, {1, 2}), kInvalidArgument, "graph.targets[1] is 2, but the graph has 2 nodes");
  EXPECT_REFUSAL(csr({0, 2}, {0, 0}, {1}), kInvalidArgument, "graph.kinds has 1 entries");
  EXPECT_REFUSAL(csr({}, {0}), kInvalidArgument, "graph.sources has 0 entries");
  EXPECT_REFUSAL(Create({.node_count = uint64_t{1} << 40}).status(), kInvalidArgument, "at most 4294967295");
  EXPECT_REFUSAL(
      Create({.sources = Up(Nodes{0}), .targets = Up(Nodes{0}), .sites = Up(std::vector{-3}), .site_count = 2})
          .status(),
      kInvalidArgument, "graph.sites[0] is -3");

  const Graph graph = FromEdgeList(3, {});
  EXPECT_REFUSAL(Path(*device_, graph, {0}, 3, std::nullopt).status(), kNotFound, "no node 3");
  EXPECT_REFUSAL(
      On(*device_, [&](auto& device) { return graph::SetOfNodes(device, *graph, Up(Nodes{1, 5}), "from"); }).status(),
      kNotFound, "from[1]: the graph has no node 5");
  EXPECT_REFUSAL(graph::CheckSet(*device_, *graph, Up(Nodes{8}).As<uint8_t>(), "set"), kInvalidArgument,
                 "set has bit 3 set");
  EXPECT_REFUSAL(graph::CheckSet(*device_, *graph, Up(Nodes{1, 0}).As<uint8_t>(), "set"), kInvalidArgument,
                 "set has 8 bytes");
}

// The backward index is first built by these searches, so stops land inside that too.
TEST_P(GraphTest, AStopAtAnyPointLeavesTheGraphUsable) {
  const Edges edges = RandomEdges(3000, Shape::kHubs, false);
  const Graph graph = FromEdgeList(3000, edges);
  const Buffer<uint32_t> sources = SetOf(graph, {0});
  const graph::ReachOptions options{.direction = graph::Direction::kBackward, .with_depths = true};
  StopEverywhere([&](auto& device) { return graph::Reach(device, *graph, sources.data(), options).status(); });
  CheckReach(graph, reference::Reversed(edges), {0}, options);
}

KNASTER_KERNEL_SUITE(GraphTest);

}  // namespace
}  // namespace knaster::testing
