// Batched reach, matched calls and edits. They share a file because each is checked through the others.
#include <numeric>

#include "kernels/device/bitset.h"
#include "kernels/graph/batch.h"
#include "kernels/graph/summaries.h"
#include "tests/kernels/graph_fixture.h"

namespace knaster::testing {
namespace {

using graph::Direction;

Nodes AllNodes(uint32_t count) {
  Nodes nodes(count);
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

// Function i has the nodes 2i and 2i + 1, and calls the next at site i + 1, or at site 1 if they all share it.
Edges CallChain(uint32_t depth, bool share_site) {
  Edges edges = {{2 * depth, 2 * depth + 1}};
  for (uint32_t i = 0; i < depth; ++i) {
    const auto site = static_cast<int32_t>(share_site ? 1 : i + 1);
    edges.push_back({2 * i, 2 * i + 2, 1, site});
    edges.push_back({2 * i + 3, 2 * i + 1, 1, -site});
  }
  return edges;
}

// Function i has a caller, an entry, an exit and a return site from node 4i on. All pass their values through the
// `shared` nodes after those.
Edges SharedBody(uint32_t functions, uint32_t shared) {
  Edges edges;
  for (uint32_t i = 0; i < functions; ++i) {
    const auto site = static_cast<int32_t>(i + 1);
    edges.insert(edges.end(), {{4 * i, 4 * i + 1, 1, site},
                               {4 * i + 1, 4 * functions},
                               {4 * functions + shared - 1, 4 * i + 2},
                               {4 * i + 2, 4 * i + 3, 1, -site}});
  }
  for (uint32_t i = 1; i < shared; ++i) edges.push_back({4 * functions + i - 1, 4 * functions + i});
  return edges;
}

class GraphQueriesTest : public GraphFixture {
 protected:
  graph::Batch BatchOf(const std::vector<Nodes>& searches) {
    Nodes sources;
    std::vector<uint64_t> offsets = {0};
    for (const Nodes& search : searches) {
      sources.insert(sources.end(), search.begin(), search.end());
      offsets.push_back(sources.size());
    }
    if (std::ranges::all_of(searches, [](const Nodes& search) { return search.size() == 1; })) offsets.clear();
    return {Up(sources), Up(offsets)};
  }

  graph::BatchReached Search(const Graph& graph, const graph::Batch& batch, const graph::BatchOptions& options) {
    return Unwrap(On(*device_, [&](auto& device) { return graph::BatchReach(device, *graph, batch, options); }));
  }

  // With random sinks, and in a random form. `reached` has a sorted list for each search.
  void CheckBatch(const Graph& graph, const std::vector<Nodes>& searches, graph::BatchOptions options,
                  const std::vector<Nodes>& reached) {
    graph::Batch batch = BatchOf(searches);
    Nodes sinks = AllNodes(graph->node_count);
    if (Below(3) == 0) batch.sinks = Up(sinks = RandomNodes(graph->node_count));
    options.form = static_cast<graph::BatchForm>(Below(3));
    std::vector<uint64_t> counts(searches.size());
    Nodes lists, table(searches.size() * WordsFor(sinks.size()));
    for (size_t search = 0; search < searches.size(); ++search) {
      for (size_t place = 0; place < sinks.size(); ++place) {
        if (!std::ranges::binary_search(reached[search], sinks[place])) continue;
        ++counts[search];
        lists.push_back(sinks[place]);
        table[search * WordsFor(sinks.size()) + place / kWordBits] |= BitOf(place);
      }
    }
    const graph::BatchReached result = Search(graph, batch, options);
    EXPECT_EQ(Down(result.counts), counts);
    EXPECT_EQ(Down(result.lists), options.form == graph::BatchForm::kLists ? lists : Nodes());
    EXPECT_EQ(Down(result.table), options.form == graph::BatchForm::kTable ? table : Nodes());
  }

  void CheckPlainBatch(const Graph& graph, const Edges& edges, uint32_t search_count) {
    graph::BatchOptions options{.direction = static_cast<Direction>(Below(2))};
    if (Below(2) == 0) options.allow_mask = std::array{1U, 4U, 0x80000005U}[Below(3)];
    if (Below(2) == 0) options.max_depth = std::array{0U, 1U, 2U, 3U, 5U, 1000U}[Below(6)];
    Edges followed = reference::Passing(edges, options.allow_mask);
    if (options.direction == Direction::kBackward) followed = reference::Reversed(followed);
    // The reference is slow, so searches repeat.
    std::vector<Nodes> distinct(23), answers;
    const bool grouped = Below(2) == 0;
    for (Nodes& sources : distinct) {
      sources = grouped ? RandomNodes(graph->node_count) : Nodes{Below(graph->node_count)};
      answers.emplace_back();
      for (const auto& [node, depth] : reference::Reach(followed, sources, options.max_depth)) {
        answers.back().push_back(node);
      }
    }
    std::vector<Nodes> searches, reached;
    while (searches.size() < search_count) {
      const uint32_t chosen = Below(distinct.size());
      searches.push_back(distinct[chosen]);
      reached.push_back(answers[chosen]);
    }
    CheckBatch(graph, searches, options, reached);
  }

  absl::StatusOr<graph::Summarized> Summarize(const Graph& graph, graph::AllowMask mask = std::nullopt) {
    return On(*device_, [&](auto& device) { return graph::Summarize(device, *graph, mask); });
  }

  Nodes Matched(const Graph& graph, const Nodes& sources, graph::AllowMask mask = std::nullopt,
                Direction direction = Direction::kForward) {
    const Graph summarized = Unwrap(Summarize(graph, mask)).graph;
    const graph::Reached reached = Unwrap(On(*device_, [&](auto& device) {
      return graph::ReachMatched(device, *graph, *summarized, SetOf(graph, sources).data(), direction);
    }));
    const Nodes nodes = ListOf(graph, reached.nodes);
    EXPECT_EQ(reached.node_count, nodes.size());
    return nodes;
  }

  // Sparse enough that most pairs have no valid path.
  Edges RandomLabelledEdges(uint32_t nodes) {
    const uint32_t sites = std::array{1U, 2U, 5U, nodes}[Below(4)];
    const uint32_t plain_pct = std::array{0U, 30U, 60U}[Below(3)];
    Edges edges(nodes + Below(uint64_t{2} * nodes));
    for (auto& [source, target, kind, site] : edges) {
      source = Below(nodes);
      target = Below(nodes);
      kind = std::array{1U, 1U, 4U, 5U, 5U, 0U}[Below(6)];
      if (Below(100) >= plain_pct) site = static_cast<int32_t>(INT32_MAX - Below(sites)) * (Below(2) == 0 ? 1 : -1);
    }
    return edges;
  }

  // Between all pairs of nodes.
  void CheckValidPaths(const Graph& graph, const Edges& edges, graph::AllowMask mask) {
    const uint32_t nodes = graph->node_count;
    const auto valid = reference::ValidPaths(nodes, reference::Passing(edges, mask));
    const Direction direction = static_cast<Direction>(Below(2));
    std::vector<Nodes> searches, reached(nodes);
    for (uint32_t source = 0; source < nodes; ++source) {
      searches.push_back({source});
      for (uint32_t node = 0; node < nodes; ++node) {
        if (direction == Direction::kForward ? valid[source][node] : valid[node][source])
          reached[source].push_back(node);
      }
    }
    const Graph summarized = Unwrap(Summarize(graph, mask)).graph;
    CheckBatch(graph, searches, {.allow_mask = mask, .direction = direction, .summarized = summarized.get()}, reached);
    const uint32_t source = Below(nodes);
    EXPECT_EQ(Matched(graph, {source}, mask, direction), reached[source]);
  }

  // Makes one random edit to both, and returns the new graph.
  Graph EditAtRandom(const Graph& graph, Edges& edges) {
    const bool by_kind = Below(2) == 0, by_site = Below(2) == 0;
    Edges remove(Below(2) * Below(edges.size() + 1) / 2);
    for (reference::Edge& edge : remove) edge = edges[Below(edges.size())];
    if (Below(2) == 0) remove.push_back({Below(graph->node_count + 9), Below(graph->node_count)});
    const auto matches = [&](const reference::Edge& a, const reference::Edge& b) {
      return a.source == b.source && a.target == b.target && (!by_kind || a.kind == b.kind) &&
             (!by_site || a.site == b.site);
    };
    const auto has_match = [&](const Edges& list, const reference::Edge& edge) {
      return std::ranges::any_of(list, [&](const reference::Edge& other) { return matches(edge, other); });
    };
    const bool last_is_missing = !remove.empty() && !has_match(edges, remove.back());
    const size_t removed = std::erase_if(edges, [&](const reference::Edge& edge) { return has_match(remove, edge); });

    const uint32_t new_nodes = Below(2) * Below(40);
    const bool labelled = Below(2) == 0;
    Edges add = RandomLabelledEdges(graph->node_count + new_nodes);
    add.resize(Below(add.size()));
    for (reference::Edge& edge : add) edges.push_back(labelled ? edge : reference::Edge{edge.source, edge.target});
    const graph::Edit edit{ColumnsOf(remove, by_kind, by_site), ColumnsOf(add, labelled, labelled), new_nodes};
    const graph::Edited edited =
        Unwrap(On(*device_, [&](auto& device) { return graph::ApplyEdit(device, *graph, edit); }));
    EXPECT_EQ(edited.removed_edges, removed);
    EXPECT_EQ(edited.first_missing, last_is_missing ? std::optional(remove.size() - 1) : std::nullopt);
    EXPECT_EQ(edited.graph->node_count, graph->node_count + new_nodes);
    return edited.graph;
  }

  void CheckColumns(const Graph& graph, const Edges& edges) {
    const reference::Csr csr = reference::ToCsr(graph->node_count, edges);
    EXPECT_EQ(Down(graph->forward.offsets), csr.offsets);
    EXPECT_EQ(Down(graph->forward.neighbours), csr.targets);
    EXPECT_EQ(graph->forward.kinds.empty() ? Nodes(edges.size(), 1) : Down(graph->forward.kinds), csr.kinds);
    EXPECT_EQ(graph->sites.empty() ? std::vector<int32_t>(edges.size()) : Down(graph->sites), csr.sites);
  }
};

TEST_P(GraphQueriesTest, BatchesMatchTheReference) {
  for (uint32_t seed = 0; seed < Scaled(90, 16) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    const bool large = seed % 15 == 14;
    const uint32_t nodes = large ? 3001 : 1 + seed * 37 % 150;
    const bool with_kinds = Below(2) == 0;
    const Edges edges = RandomEdges(nodes, static_cast<Shape>(seed % (large ? 2 : 4)), with_kinds);
    CheckPlainBatch(FromEdgeList(nodes, edges, with_kinds), edges, std::array{0, 1, 64, 65, 300, 512, 600}[seed % 7]);
  }
}

TEST_P(GraphQueriesTest, ABatchNarrowsItsMasksToFitInMemory) {
  const Edges edges = {{0, 1}, {1, 2}};
  const Graph graph = FromEdgeList(20'000, edges);
  const graph::Batch batch = BatchOf(std::vector<Nodes>(130, {0}));
  const Reservation rest = LeaveOnly(backend_->budget(), 64 * graph->node_count);
  EXPECT_EQ(Down(Search(graph, batch, {}).counts), std::vector<uint64_t>(130, 3));
}

TEST_P(GraphQueriesTest, ABatchWalksALongChainWithFewLaunches) {
  const uint32_t levels = Scaled(100'000, 3000);
  Edges edges;
  for (uint32_t node = 0; node < levels; ++node) edges.push_back({node, node + 1});
  const Graph graph = FromEdgeList(levels + 1, edges);
  std::vector<Nodes> searches(70, {0});
  searches.back() = {9};
  std::vector<uint64_t> counts(70, levels);
  counts.back() = levels - 8;
  const uint64_t waits = device_->counters().host_waits;
  EXPECT_EQ(Down(Search(graph, BatchOf(searches), {.max_depth = levels - 1}).counts), counts);
  EXPECT_LT(device_->counters().host_waits - waits, 200);
}

TEST_P(GraphQueriesTest, ValidPathsMatchTheirGrammar) {
  for (uint32_t seed = 0; seed < Scaled(150, 12) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    const uint32_t nodes = 1 + seed * 29 % (seed % 10 == 9 ? 200 : 50);
    const Edges edges = RandomLabelledEdges(nodes);
    const Graph graph = FromEdgeList(nodes, edges, true, true);
    CheckValidPaths(graph, edges, std::nullopt);
    CheckValidPaths(graph, edges, std::array{0U, 1U, 1U, 4U, 5U}[Below(5)]);
  }
}

TEST_P(GraphQueriesTest, ValidPathsMatchAWalkWithAStack) {
  for (uint32_t seed = 0; seed < Scaled(100, 6) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    constexpr uint32_t kNodes = 24;
    Edges edges = RandomLabelledEdges(kNodes);
    for (reference::Edge& edge : edges) edge.target = edge.source + 1 + edge.target % 4;
    const Nodes sources = {Below(kNodes), Below(3)};
    EXPECT_EQ(Matched(FromEdgeList(kNodes + 4, edges, false, true), sources),
              reference::WalkValidPaths(edges, sources));
  }
}

TEST_P(GraphQueriesTest, SummarizesADeepCallChainInLinearMemory) {
  const uint32_t depth = Scaled(100'000, 300);
  for (const bool share_site : {false, true}) {
    Edges edges = CallChain(depth, share_site);
    const uint32_t stray = 2 * depth + 2;
    edges.push_back({3, stray, 1, -INT32_MAX});
    const Graph graph = FromEdgeList(stray + 1, edges, false, true);
    const Reservation rest = LeaveOnly(backend_->budget(), uint64_t{1500} * depth);
    EXPECT_EQ(Matched(graph, {0}), AllNodes(stray));
    EXPECT_EQ(Matched(graph, {2}).back(), stray);
  }
}

// Every entry reaches every exit, and a table of those pairs would not fit.
TEST_P(GraphQueriesTest, AGlobalDoesNotPairAllFunctions) {
  const uint32_t functions = Scaled(4000, 1000);
  const Graph graph = FromEdgeList(4 * functions + 1, SharedBody(functions, 1), false, true);
  const Reservation rest = LeaveOnly(backend_->budget(), uint64_t{2500} * functions);
  Nodes reached = Matched(graph, {4 * 77});
  std::erase_if(reached, [](uint32_t node) { return node % 4 != 3; });
  EXPECT_EQ(reached, Nodes{4 * 77 + 3});
}

TEST_P(GraphQueriesTest, RefusesSummariesPastTheMemoryLimit) {
  Edges edges = SharedBody(600, 1);
  for (reference::Edge& edge : edges) edge.site = std::clamp(edge.site, -1, 1);
  const Graph graph = FromEdgeList(2401, edges, false, true);
  const Reservation rest = LeaveOnly(backend_->budget(), 1'000'000);
  const auto summarize = [&](auto& device) { return graph::Summarize(device, *graph, {}).status(); };
  EXPECT_REFUSAL(On(*backend_->NewDevice(nullptr), summarize), kResourceExhausted,
                 "summaries of matched calls: over the memory limit");
  EXPECT_EQ(graph->summaries.allocated_bytes(), 0);
}

TEST_P(GraphQueriesTest, KeepsTheSummariesOfTheLatestFilters) {
  const Graph graph = FromEdgeList(2, {{0, 1, 0b111, 1}}, true, true);
  const auto was_cached = [&](graph::AllowMask mask) { return Unwrap(Summarize(graph, mask)).was_cached; };
  for (const graph::AllowMask mask : {graph::AllowMask(), {1}, {2}, {3}}) EXPECT_FALSE(was_cached(mask));
  EXPECT_TRUE(was_cached(std::nullopt));
  EXPECT_FALSE(was_cached(4));
  EXPECT_TRUE(was_cached(0b1010));
  EXPECT_TRUE(was_cached(std::nullopt));
  EXPECT_FALSE(was_cached(1));
}

TEST_P(GraphQueriesTest, EditsMatchTheReferenceAndLeaveTheOriginalAlone) {
  for (uint32_t seed = 0; seed < Scaled(30, 4) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    const uint32_t nodes = 1 + Below(40);
    const bool labelled = seed % 2 == 0;
    Edges edges = labelled ? RandomLabelledEdges(nodes) : RandomEdges(nodes, Shape::kDense, false);
    Graph graph = FromEdgeList(nodes, edges, labelled, labelled);
    for (int round = 0; round < 3; ++round) {
      const Edges before = edges;
      const Graph original = std::exchange(graph, EditAtRandom(graph, edges));
      CheckColumns(original, before);
      CheckColumns(graph, edges);
      CheckPlainBatch(graph, edges, 70);
      if (!graph->sites.empty()) CheckValidPaths(graph, edges, std::nullopt);
      const Nodes frontier = RandomNodes(graph->node_count);
      const graph::Stepped pulled = Unwrap(On(*device_, [&](auto& device) {
        return graph::Step(device, *graph, SetOf(graph, frontier).data(), {.allow_mask = 5, .dense_threshold_pct = 0});
      }));
      EXPECT_EQ(ListOf(graph, pulled.nodes), reference::Step(reference::Passing(edges, 5), frontier));
    }
  }
}

TEST_P(GraphQueriesTest, AStopAtAnyPointKeepsNothingWrong) {
  const Edges edges = RandomLabelledEdges(40);
  const Graph graph = FromEdgeList(40, edges, true, true);
  const graph::Batch batch = BatchOf(std::vector<Nodes>(70, {0}));
  const graph::Edit edit{ColumnsOf(edges, true, true), ColumnsOf(edges, false, false), 3};
  StopEverywhere([&](auto& device) { return graph::Summarize(device, *graph, {}).status(); });
  StopEverywhere([&](auto& device) {
    return graph::BatchReach(device, *graph, batch, {.form = graph::BatchForm::kLists}).status();
  });
  StopEverywhere([&](auto& device) { return graph::ApplyEdit(device, *graph, edit).status(); });
  CheckValidPaths(graph, edges, std::nullopt);
}

KNASTER_KERNEL_SUITE(GraphQueriesTest);

}  // namespace
}  // namespace knaster::testing
