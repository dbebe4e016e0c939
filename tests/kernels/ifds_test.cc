#include "kernels/dataflow/ifds.h"

#include <algorithm>
#include <numeric>

#include "tests/kernels/harness.h"
#include "tests/reference/dataflow.h"

namespace knaster::testing {
namespace {

using dataflow::Problem;
using dataflow::Solution;
using dataflow::Summaries;
using reference::FactAt;
using reference::Ifds;
using reference::PathStep;
using Path = std::vector<PathStep>;

constexpr uint32_t kIdentity = UINT32_MAX;

// The example of docs/semantics.md. In main x is 1 and y is 2; in id p is 1 and r is 2.
Ifds Example() {
  return {.node_counts = {3, 2},
          .local_fact_counts = {2, 2},
          .entries = {0, 3},
          .exits = {2, 4},
          .edges = {{0, 1, 0}, {1, 2, 1}, {3, 4, 2}},
          .calls = {{1, 1, 2, 3, 4}},
          .flows = {{0, 0, 1}, {2, 1, 2}, {3, 1, 1}, {4, 2, 2}},
          .kills = {{1, 2}},
          .seeds = {{0, 0}}};
}

// Each procedure hands fact 1 to the next `calls` times in a row, and gets it back only from there.
Ifds Chain(uint32_t depth, uint32_t calls) {
  Ifds problem{.flows = {{0, 1, 1}}, .seeds = {{0, 1}}};
  for (uint32_t procedure = 0; procedure < depth; ++procedure) {
    const uint32_t entry = procedure * (calls + 1);
    problem.node_counts.push_back(calls + 1);
    problem.local_fact_counts.push_back(1);
    problem.entries.push_back(entry);
    problem.exits.push_back(entry + calls);
    for (uint32_t node = entry; node < entry + calls; ++node) {
      if (procedure + 1 < depth) {
        problem.calls.push_back({node, procedure + 1, node + 1, 0, 0});
      } else {
        problem.edges.push_back({node, node + 1, kIdentity});
      }
    }
  }
  return problem;
}

class IfdsTest : public KernelTest {
 protected:
  absl::StatusOr<std::shared_ptr<const Problem>> Create(const Ifds& ifds, AnyDevice* on = nullptr) {
    return On(on != nullptr ? *on : *device_, [&](auto& device) {
      return dataflow::Create(device,
                              {ifds.global_count, ifds.backward, Up(ifds.node_counts), Up(ifds.local_fact_counts),
                               Up(ifds.entries), Up(ifds.exits), Flatten(ifds.edges), Flatten(ifds.calls),
                               Flatten(ifds.flows), Flatten(ifds.kills), Flatten(ifds.seeds)},
                              {});
    });
  }

  absl::StatusOr<Solution> Solve(const Problem& problem, Summaries& summaries, const Ifds& ifds,
                                 AnyDevice* on = nullptr) {
    return On(on != nullptr ? *on : *device_, [&](auto& device) {
      return dataflow::Solve(device, problem, summaries, Flatten(ifds.seeds), {ifds.unbalanced_returns}, {});
    });
  }

  std::vector<FactAt> List(const Problem& problem, const Solution& solution,
                           const dataflow::Selection& selection = {.with_zero = true}) {
    const dataflow::Pairs pairs =
        Unwrap(On(*device_, [&](auto& device) { return ListPairs(device, problem, solution, selection); }));
    const std::vector<uint32_t> facts = Down(pairs.facts);
    std::vector<FactAt> listed;
    for (const uint32_t node : Down(pairs.nodes)) listed.push_back({node, facts[listed.size()]});
    return listed;
  }

  uint64_t Count(const Problem& problem, const Solution& solution) {
    return Unwrap(On(*device_, [&](auto& device) { return CountPairs(device, problem, solution, {}); }));
  }

  absl::StatusOr<std::vector<Path>> Explain(const Problem& problem, const Solution& solution,
                                            const std::vector<FactAt>& pairs, bool fold_calls = false) {
    const auto witnesses =
        dataflow::Explain(*device_, backend_->budget(), problem, solution, Flatten(pairs), fold_calls, {});
    if (!witnesses.ok()) return witnesses.status();
    std::vector<Path> paths;
    for (const dataflow::Witness& witness : *witnesses) {
      Path& path = paths.emplace_back();
      for (const auto& step : witness) path.push_back({{step.node, step.fact}, static_cast<PathStep::Move>(step.move)});
    }
    return paths;
  }

  // The facts in use are spread over several words, and most flow functions are shared.
  Ifds RandomProblem(bool recursive) {
    const uint32_t stride = std::array{1U, 11U, 32U}[Below(3)];
    const uint32_t used = 2 + Below(4);
    const uint32_t procedures = 1 + Below(5);
    const uint32_t functions = 1 + Below(8);
    Ifds problem{.global_count = Below(2) * stride, .backward = Below(3) == 0};
    std::vector<uint32_t> first;
    const auto node_of = [&](uint32_t procedure) { return first[procedure] + Below(problem.node_counts[procedure]); };
    const auto function = [&] { return Below(functions + 2) * 1000; };
    for (uint32_t procedure = 0; procedure < procedures; ++procedure) {
      first.push_back(std::reduce(problem.node_counts.begin(), problem.node_counts.end()));
      const uint32_t size = problem.node_counts.emplace_back(1 + Below(7));
      problem.local_fact_counts.push_back((used - 1) * stride - problem.global_count + Below(2) * Below(40));
      problem.entries.push_back(Below(4) == 0 ? node_of(procedure) : first.back());
      if (Below(10) != 0) problem.exits.push_back(first.back() + size - 1);
      if (Below(3) == 0) problem.exits.push_back(node_of(procedure));
      for (uint32_t node = first.back(); node + 1 < first.back() + size; ++node) {
        if (Below(5) != 0) problem.edges.push_back({node, node + 1, function()});
        if (Below(3) == 0) problem.edges.push_back({node_of(procedure), node_of(procedure), function()});
        for (int callees = 0; callees < 2 && Below(2) == 0; ++callees) {
          const uint32_t callee = Below(procedures);
          const uint32_t return_node = Below(5) == 0 ? node_of(procedure) : node + 1;
          if (recursive || callee > procedure)
            problem.calls.push_back({node, callee, return_node, function(), function()});
        }
      }
    }
    for (uint32_t number = 0; number < functions; ++number) {
      for (uint32_t i = Below(8) == 0 ? 9 : Below(3); i > 0; --i) {
        problem.flows.push_back({number * 1000, Below(used) * stride, Below(used) * stride});
      }
      for (uint32_t i = Below(4); i > 0; --i) problem.kills.push_back({number * 1000, Below(used) * stride});
    }
    std::ranges::shuffle(problem.edges, random_);
    std::ranges::shuffle(problem.flows, random_);
    for (int i = 0; i < 6; ++i) problem.seeds.push_back({node_of(Below(procedures)), Below(used) * stride});
    return problem;
  }
};

TEST_P(IfdsTest, SolvesAndExplainsTheExample) {
  const auto problem = Unwrap(Create(Example()));
  Summaries summaries;
  const Solution solution = Unwrap(Solve(*problem, summaries, Example()));
  EXPECT_EQ(List(*problem, solution, {}), (std::vector<FactAt>{{1, 1}, {2, 1}, {2, 2}, {3, 1}, {4, 1}, {4, 2}}));
  EXPECT_EQ(Count(*problem, solution), 6);
  const Buffer<uint32_t> chosen = Up<uint32_t>({2, 0, 2});
  EXPECT_EQ(
      Down(Unwrap(On(*device_, [&](auto& device) { return ListRows(device, *problem, solution, {&chosen, true}); }))),
      (std::vector<uint32_t>{7, 1, 7}));

  const Path whole = {{{0, 0}, PathStep::kSeed},
                      {{1, 1}, PathStep::kEdge},
                      {{3, 1}, PathStep::kCall},
                      {{4, 2}, PathStep::kEdge},
                      {{2, 2}, PathStep::kReturn}};
  EXPECT_EQ(Unwrap(Explain(*problem, solution, {{2, 2}, {1, 2}})), (std::vector<Path>{whole, {}}));
  EXPECT_EQ(Unwrap(Explain(*problem, solution, {{2, 2}}, true))[0],
            (Path{whole[0], whole[1], {{2, 2}, PathStep::kFoldedCall}}));
}

TEST(ReplayTest, RefusesAReturnToAnotherCaller) {
  const Ifds twice = Chain(2, 2);
  Path path = {{{0, 1}, PathStep::kSeed},
               {{3, 1}, PathStep::kCall},
               {{4, 1}, PathStep::kEdge},
               {{5, 1}, PathStep::kEdge},
               {{1, 1}, PathStep::kReturn}};
  EXPECT_TRUE(reference::IsValidPath(twice, path));
  path.back().pair = {2, 1};
  EXPECT_FALSE(reference::IsValidPath(twice, path));
}

TEST_P(IfdsTest, RandomProblemsAgreeWithTabulationAndInliningWhateverWasSolvedBefore) {
  for (uint32_t round = 0; round < Scaled(400, 40); ++round) {
    SCOPED_TRACE(round);
    const bool recursive = round % 2 == 0;
    Ifds ifds = RandomProblem(recursive);
    const auto problem = Unwrap(Create(ifds));
    const std::vector<FactAt> seeds = ifds.seeds;
    Summaries summaries;
    for (const auto& [begin, end] : {std::pair(0, 1), {1, 3}, {3, 6}, {0, 1}}) {
      ifds.seeds.assign(seeds.begin() + begin, seeds.begin() + end);
      ifds.unbalanced_returns = Below(2) == 0;
      const uint64_t known = summaries.context_count;
      const Solution solution = Unwrap(Solve(*problem, summaries, ifds));
      const reference::Tabulated expected = reference::Tabulate(ifds);
      const std::vector<FactAt> pairs = List(*problem, solution);
      ASSERT_EQ(pairs, std::vector(expected.pairs.begin(), expected.pairs.end()));
      // The reference does not count a context without a way in, as a backward callee without exits has.
      ASSERT_TRUE(ifds.backward ? solution.reached_contexts >= expected.contexts
                                : solution.reached_contexts == expected.contexts);
      ASSERT_EQ(summaries.context_count, known + solution.new_contexts);
      if (!recursive) {
        ASSERT_EQ(expected.pairs, reference::Inline(ifds));
      }

      const std::vector<Path> paths = Unwrap(Explain(*problem, solution, pairs));
      for (size_t i = 0; i < pairs.size(); ++i) {
        ASSERT_TRUE(reference::IsValidPath(ifds, paths[i])) << i;
        ASSERT_EQ(paths[i].back().pair, pairs[i]);
      }
      const FactAt one = pairs[Below(pairs.size())];
      const Path folded = Unwrap(Explain(*problem, solution, {one}, true))[0];
      ASSERT_TRUE(reference::IsValidPath(ifds, folded) && folded.back().pair == one);
      if (end == 6) {
        Summaries none;
        ASSERT_EQ(Unwrap(Explain(*problem, Unwrap(Solve(*problem, none, ifds)), pairs)), paths);
      }
    }
  }
}

TEST_P(IfdsTest, ACallChainOfAnyDepthIsSolvedOnceAndInFewLaunches) {
  const uint32_t depth = Scaled(100'000, 300);
  const Ifds chain = Chain(depth, 1);
  const auto problem = Unwrap(Create(chain));
  Summaries summaries;
  for (const uint64_t new_contexts : {2 * (depth - 1), 0U}) {
    const uint64_t waits = device_->counters().host_waits;
    const Solution solution = Unwrap(Solve(*problem, summaries, chain));
    EXPECT_LT(device_->counters().host_waits - waits, 100 + depth / 100);
    EXPECT_EQ(solution.new_contexts, new_contexts);
    EXPECT_EQ(solution.reached_contexts, 2 * (depth - 1));
    EXPECT_EQ(Count(*problem, solution), 2 * depth);
    EXPECT_EQ(Unwrap(Explain(*problem, solution, {{1, 1}}))[0].size(), 2 * depth);
  }
}

TEST_P(IfdsTest, AnExponentialWitnessIsRefusedUnlessItsCallsAreFolded) {
  const Ifds chain = Chain(80, 2);
  const auto problem = Unwrap(Create(chain));
  Summaries summaries;
  const Solution solution = Unwrap(Solve(*problem, summaries, chain));
  EXPECT_REFUSAL(Explain(*problem, solution, {{2, 1}}).status(), kResourceExhausted, "fold calls");
  EXPECT_EQ(Unwrap(Explain(*problem, solution, {{2, 1}}, true))[0].size(), 3);
}

// More branches than a walk can hold, more steps than a round has room for, and more returns than that too.
TEST_P(IfdsTest, AHubReachesEverySpokeAndAHotCalleeEveryCaller) {
  const uint32_t spokes = Scaled(20'000, 2500);
  const uint32_t results = 12;
  Ifds hub{.node_counts = {2, 2 * spokes + 1, 1},
           .local_fact_counts = {0, results, results},
           .entries = {0, 2, 2 * spokes + 3},
           .exits = {2 * spokes + 3},
           .calls = {{0, 1, 1, kIdentity, kIdentity}},
           .seeds = {{0, 0}}};
  for (uint32_t fact = 1; fact <= results; ++fact) hub.flows.push_back({0, 0, fact});
  for (uint32_t site = 3; site < 3 + spokes; ++site) {
    hub.edges.push_back({2, site, kIdentity});
    hub.calls.push_back({site, 2, site + spokes, kIdentity, 0});
  }
  const auto problem = Unwrap(Create(hub));
  Summaries summaries;
  const Solution solution = Unwrap(Solve(*problem, summaries, hub));
  EXPECT_EQ(Count(*problem, solution), spokes * results);
  EXPECT_EQ(solution.reached_contexts, 2);
}

TEST_P(IfdsTest, ALongProcedureWithManyFactsTakesRoomOnlyForThoseThatHold) {
  const uint32_t nodes = 10'000;
  const uint32_t facts = 1'000'000;
  for (const bool backward : {false, true}) {
    Ifds line{.backward = backward,
              .node_counts = {nodes},
              .local_fact_counts = {facts},
              .entries = {0},
              .flows = {{0, 1, facts}},
              .kills = {{0, 1}},
              .seeds = {{backward ? nodes - 1 : 0, 1}}};
    for (uint32_t node = 1; node < nodes; ++node)
      line.edges.push_back({node - 1, node, node == nodes / 2 ? 0 : kIdentity});
    const auto problem = Unwrap(Create(line));
    Summaries summaries;
    const Solution solution = Unwrap(Solve(*problem, summaries, line));
    EXPECT_EQ(solution.cells.size(), 2 * nodes);
    const Buffer<uint32_t> middle = Up<uint32_t>({nodes / 2 - 1, nodes / 2, backward ? 0 : nodes - 1});
    EXPECT_EQ(List(*problem, solution, {&middle}), (std::vector<FactAt>{{nodes / 2 - 1, backward ? facts : 1},
                                                                        {nodes / 2, backward ? 1 : facts},
                                                                        {backward ? 0 : nodes - 1, facts}}));
  }
}

TEST_P(IfdsTest, NothingFollowsFromNoSeedsOrNoProcedures) {
  Ifds unseeded = Example();
  unseeded.seeds.clear();
  for (const Ifds& ifds : {unseeded, Ifds{}}) {
    const auto problem = Unwrap(Create(ifds));
    Summaries summaries;
    EXPECT_EQ(List(*problem, Unwrap(Solve(*problem, summaries, ifds))), std::vector<FactAt>{});
  }
}

TEST_P(IfdsTest, RefusalsNameTheTuple) {
  const auto refusal_after = [&](auto change) {
    Ifds ifds = Example();
    change(ifds);
    return Create(ifds).status();
  };
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.edges[1][1] = 5; }), kInvalidArgument,
                 "edges[1] names node 5, which is outside any procedure");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.edges[2][1] = 0; }), kInvalidArgument,
                 "edges[2] leads across procedures, from node 3 of procedure 1 to node 0 of procedure 0");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.calls[0][1] = 2; }), kInvalidArgument,
                 "calls[0] names the unknown callee 2");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.calls[0][2] = 4; }), kInvalidArgument, "calls[0] leads across");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.entries[1] = 2; }), kInvalidArgument,
                 "entries[1] gives procedure 1 the entry node 2 of procedure 0");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.exits[0] = 9; }), kInvalidArgument, "exits[0] names node 9");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.flows[2][2] = 3; }), kInvalidArgument,
                 "calls[0] uses function 3, which names fact 3, but procedure 1 has 3 facts");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.flows[0][2] = UINT32_MAX; }), kInvalidArgument, "flows[0] names fact");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.kills[0][1] = 7; }), kInvalidArgument, "edges[1] uses function 1");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.seeds[0][1] = 3; }), kInvalidArgument, "seeds[0] names fact 3");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.entries.pop_back(); }), kInvalidArgument, "entries has 1 numbers");
  EXPECT_REFUSAL(refusal_after([](Ifds& p) { p.node_counts[0] = UINT32_MAX; }), kResourceExhausted, "4294967297 nodes");

  const auto problem = Unwrap(Create(Example()));
  Summaries summaries;
  const Solution solution = Unwrap(Solve(*problem, summaries, Example()));
  EXPECT_REFUSAL(Solve(*problem, summaries, {.seeds = {{0, 0}, {5, 0}}}).status(), kNotFound, "seeds[1] names node 5");
  EXPECT_EQ(summaries.context_count, 2);
  EXPECT_REFUSAL(Explain(*problem, solution, {{4, 3}}).status(), kNotFound, "explain[0] names fact 3");
}

TEST_P(IfdsTest, AStopAtAnyPointLeavesLaterAnswersRight) {
  Ifds chain = Chain(4, 2);
  absl::StatusOr<std::shared_ptr<const Problem>> created;
  ASSERT_FALSE(Create(chain, DeviceThatStopsAt(0).get()).ok());
  for (uint64_t poll = 0; !(created = Create(chain, DeviceThatStopsAt(poll).get())).ok(); poll += Scaled(1, 7)) {
    ASSERT_EQ(created.status().code(), absl::StatusCode::kCancelled);
  }
  const Problem& problem = **created;
  for (uint64_t poll = 0;; poll += Scaled(1, 7)) {
    Summaries summaries;
    ASSERT_OK(Solve(problem, summaries, {.seeds = {{3, 0}}}).status());
    const absl::Status stopped = Solve(problem, summaries, chain, DeviceThatStopsAt(poll).get()).status();
    ASSERT_EQ(Count(problem, Unwrap(Solve(problem, summaries, chain))), 12);
    if (stopped.ok() && poll > 0) break;
    ASSERT_EQ(stopped.code(), absl::StatusCode::kCancelled);
  }
}

KNASTER_KERNEL_SUITE(IfdsTest);

}  // namespace
}  // namespace knaster::testing
