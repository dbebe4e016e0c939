// IFDS problems through a real daemon. The solver's own tests hold its answers against a reference.
#include <thread>

#include "absl/strings/str_cat.h"
#include "client/cpp/exchange.h"
#include "knaster/v1/dataflow.pb.h"
#include "tests/server/harness.h"

namespace knaster::test {
namespace {

using client::DataflowProblem;
using client::NodeFacts;
using client::SolutionFormat;
using client::SolveResult;
using client::WitnessMove;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// main makes x, and then y = id(x). id is r = p. There is a global g.
DataflowProblem Identity() {
  return {.global_count = 1,
          .node_counts = {3, 2},
          .local_fact_counts = {2, 2},
          .entries = {0, 3},
          .exits = {2, 4},
          .edges = {0, 1, 1, 1, 2, 2, 3, 4, 3},
          .calls = {1, 1, 2, 4, 5},
          .flows = {1, 0, 2, 3, 2, 3, 4, 2, 2, 5, 3, 3},
          .kills = {2, 3},
          .seeds = {0, 0},
          .procedure_names = {"main", "id"},
          .node_names = {"m0", "m1", "m2", "i0", "i1"},
          .global_names = {"g"},
          .local_fact_names = {"x", "y", "p", "r"}};
}

DataflowProblem WithoutNames(DataflowProblem problem) {
  problem.procedure_names = problem.node_names = problem.global_names = problem.local_fact_names = {};
  return problem;
}

// One procedure, whose first edge makes all its facts.
DataflowProblem Line(uint32_t nodes, uint32_t facts) {
  DataflowProblem problem{.node_counts = {nodes}, .local_fact_counts = {facts}, .entries = {0}, .seeds = {0, 0}};
  for (uint32_t node = 1; node < nodes; ++node) {
    problem.edges.insert(problem.edges.end(), {node - 1, node, node == 1 ? 1U : 0U});
  }
  for (uint32_t fact = 1; fact <= facts; ++fact) problem.flows.insert(problem.flows.end(), {1, 0, fact});
  return problem;
}

NodeFacts Named(Names nodes, Names facts) { return {{.names = std::move(nodes)}, {.names = std::move(facts)}}; }
NodeFacts Numbered(Ids nodes, Ids facts) { return {{.ids = std::move(nodes)}, {.ids = std::move(facts)}}; }

std::string Text(const NodeFacts& pairs) {
  std::string text;
  for (size_t i = 0; i < pairs.size(); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : " ", pairs.nodes.names.at(i), ":", pairs.facts.names.at(i));
  }
  return text;
}

class DataflowTest : public ServiceTest {
 protected:
  client::ImageInfo Upload(const DataflowProblem& problem) { return Must(knaster().UploadProblem("p", problem)).image; }
  SolveResult Solve(const client::SolveOptions& options = {}) { return Must(knaster().Solve("p", options)); }
  std::string Facts(client::SolveOptions options = {}) {
    options.format = SolutionFormat::kNames;
    return Text(Solve(options).pairs);
  }
};

constexpr char kIdentityFacts[] = "m1:x m2:x m2:y i0:p i1:p i1:r";

TEST_F(DataflowTest, AProblemComesBackAsItWasSent) {
  DataflowProblem problem = Identity();
  problem.backward = problem.unbalanced_returns = true;
  const client::DataflowInfo info = Upload(problem).dataflow.value_or(client::DataflowInfo());
  EXPECT_THAT(
      (std::array{info.procedures, info.nodes, info.edges, info.calls, info.globals, info.local_facts, info.seeds}),
      ElementsAre(2, 5, 3, 1, 1, 4, 1));
  EXPECT_TRUE(info.backward && info.unbalanced_returns);
  EXPECT_EQ(Must(knaster().DownloadProblem("p")).problem, problem);
  EXPECT_EQ(Must(knaster().DownloadProblem("p", {.omit_names = true})).problem, WithoutNames(problem));
  EXPECT_EQ(Upload({}).version, 2);
  EXPECT_EQ(Facts(), "");
}

TEST_F(DataflowTest, AnswersInEachFormat) {
  Upload(Identity());
  EXPECT_EQ(Facts(), kIdentityFacts);
  EXPECT_EQ(Solve().pairs, Numbered({1, 2, 2, 3, 4, 4}, {2, 2, 3, 2, 2, 3}));
  const SolveResult rows = Solve({.format = SolutionFormat::kRows});
  EXPECT_THAT(rows.rows, ElementsAre(0, 0b100, 0b1100, 0b100, 0b1100));
  EXPECT_EQ(rows.pair_count, 6);
  const SolveResult counted = Solve({.with_zero = true, .format = SolutionFormat::kNone});
  EXPECT_EQ(counted.pair_count, 11);
  EXPECT_EQ(counted.pairs, NodeFacts());

  EXPECT_EQ(Facts({.nodes = client::IdsView{.names = {"i0", "m1", "i0"}}}), "i0:p m1:x i0:p");
  EXPECT_EQ(Facts({.nodes = client::IdsView{.ids = {1}}, .with_zero = true}), "m1:0 m1:x");
  EXPECT_EQ(Facts({.nodes = client::IdsView()}), "");
  Upload(WithoutNames(Identity()));
  EXPECT_EQ(Facts({.seeds = Named({"3"}, {"2"})}), "3:2 4:2 4:3");
}

TEST_F(DataflowTest, TakesAndGivesPlainValues) {
  Upload(Identity());
  v1::SolveRequest request;
  request.set_name("p");
  request.mutable_seeds()->mutable_nodes()->add_values(3);
  request.mutable_seeds()->mutable_facts()->add_names("r");
  request.set_format(v1::SOLUTION_FORMAT_VALUES);
  v1::SolveResponse reply;
  const auto send = [&] {
    return client::Exchange(knaster().connection(), "/knaster.v1.DataflowService/Solve", v1::SolveRequest(request),
                            reply);
  };
  ASSERT_EQ(send(), absl::OkStatus());
  EXPECT_THAT(reply.pairs().nodes().values(), ElementsAre(3, 4));
  EXPECT_THAT(reply.pairs().facts().values(), ElementsAre(3, 3));
  request.set_format(static_cast<v1::SolutionFormat>(9));
  EXPECT_THAT(send(), FailsWith(Code::kInvalidArgument, "format is 9"));
}

TEST_F(DataflowTest, SeedsAndOptionsOfASolveReplaceTheProblemsOwn) {
  DataflowProblem problem = Identity();
  Upload(problem);
  const NodeFacts inside = Named({"i0"}, {"p"});
  EXPECT_EQ(Facts({.seeds = NodeFacts()}), "");
  EXPECT_EQ(Facts({.seeds = Numbered({1}, {1})}), "m1:g m2:g i0:g i1:g");
  EXPECT_EQ(Facts({.seeds = inside}), "i0:p i1:p i1:r");
  EXPECT_EQ(Facts({.seeds = inside, .unbalanced_returns = true}), "m2:y i0:p i1:p i1:r");
  EXPECT_EQ(Facts(), kIdentityFacts);
  problem.unbalanced_returns = true;
  Upload(problem);
  EXPECT_EQ(Facts({.seeds = inside}), "m2:y i0:p i1:p i1:r");
  EXPECT_EQ(Facts({.seeds = inside, .unbalanced_returns = false}), "i0:p i1:p i1:r");
}

TEST_F(DataflowTest, ExplainsPairs) {
  Upload(Identity());
  const NodeFacts pairs = Named({"m2", "m0", "i0"}, {"y", "x", "p"});
  const std::vector<client::Witness> full = Solve({.explain = pairs, .witnesses_as_names = true}).witnesses;
  ASSERT_EQ(full.size(), 3);
  EXPECT_EQ(Text(full[0].steps), "m0:0 m1:x i0:p i1:r m2:y");
  EXPECT_THAT(full[0].moves, ElementsAre(WitnessMove::kSeed, WitnessMove::kEdge, WitnessMove::kCall, WitnessMove::kEdge,
                                         WitnessMove::kReturn));
  EXPECT_EQ(full[1], client::Witness());
  EXPECT_EQ(Text(full[2].steps), "m0:0 m1:x i0:p");
  const client::Witness folded = Solve({.explain = pairs, .fold_calls = true}).witnesses.at(0);
  EXPECT_EQ(folded.steps, Numbered({0, 1, 2}, {0, 2, 3}));
  EXPECT_THAT(folded.moves, ElementsAre(WitnessMove::kSeed, WitnessMove::kEdge, WitnessMove::kFoldedCall));
}

TEST_F(DataflowTest, SummariesAreReusedSharedByForksAndFreedWithTheImage) {
  const uint64_t empty = MemoryUsed();
  const uint64_t unsolved = Upload(Identity()).size_bytes;
  EXPECT_EQ(Solve({.without_summaries = true}).image.size_bytes, unsolved);
  const SolveResult first = Solve();
  EXPECT_GT(first.new_contexts, 0);
  EXPECT_EQ(first.new_contexts, first.reached_contexts);
  EXPECT_EQ(first.statistics.cache_hits, 0);
  const client::ImageInfo image = Must(knaster().GetImage("p"));
  EXPECT_EQ(image.version, 1);
  EXPECT_GT(image.size_bytes, unsolved);
  EXPECT_EQ(image.size_bytes, first.image.size_bytes);
  EXPECT_GT(image.dataflow.value_or(client::DataflowInfo()).summarized_contexts, 0);

  Must(knaster().ForkImage("p", "q"));
  const SolveResult later =
      Must(knaster().Solve("q", {.seeds = Named({"m1"}, {"x"}), .format = SolutionFormat::kNames}));
  EXPECT_EQ(Text(later.pairs), kIdentityFacts);
  EXPECT_LT(later.new_contexts, later.reached_contexts);
  EXPECT_EQ(later.statistics.cache_hits, 1);
  EXPECT_EQ(Solve({.without_summaries = true}).statistics.cache_hits, 0);
  Must(knaster().DeleteImage("p"));
  Must(knaster().DeleteImage("q"));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == empty; }));
}

TEST_F(DataflowTest, SimultaneousSolvesGetTheirOwnAnswers) {
  Upload(Identity());
  const std::pair<NodeFacts, const char*> cases[] = {{Named({"m0"}, {"0"}), kIdentityFacts},
                                                     {Named({"m1"}, {"g"}), "m1:g m2:g i0:g i1:g"},
                                                     {Named({"m1"}, {"y"}), "m1:y"}};
  std::vector<std::jthread> threads;
  for (const auto& each : cases) {
    threads.emplace_back([&] {
      for (int i = 0; i < 10; ++i) EXPECT_EQ(Facts({.seeds = each.first}), each.second);
    });
  }
}

TEST_F(DataflowTest, NamesAndWitnessesSpanManyParts) {
  constexpr uint32_t kNodes = 500;
  DataflowProblem problem = Line(kNodes, 3);
  const std::string padding(2000, '_');
  for (uint32_t node = 0; node < kNodes; ++node) problem.node_names.push_back(absl::StrCat(padding, node));
  problem.local_fact_names = {padding + "a", padding + "b", padding + "c"};
  Upload(problem);
  const SolveResult result =
      Solve({.format = SolutionFormat::kNames, .explain = Numbered({kNodes - 1}, {2}), .witnesses_as_names = true});
  ASSERT_EQ(result.pairs.facts.size(), 3 * (kNodes - 1));
  for (size_t i = 0; i < result.pairs.size(); ++i) {
    ASSERT_EQ(result.pairs.nodes.names[i], problem.node_names[1 + i / 3]);
    ASSERT_EQ(result.pairs.facts.names[i], problem.local_fact_names[i % 3]);
  }
  EXPECT_TRUE(result.witnesses.at(0).steps.nodes.names == problem.node_names);
}

TEST_F(DataflowTest, ABadProblemIsRefusedAndReplacesNothing) {
  Upload(Identity());
  const std::pair<void (*)(DataflowProblem&), const char*> cases[] = {
      {[](auto& p) { p.edges[1] = 4; }, "\"i1\""},
      {[](auto& p) { p.edges[1] = 77; }, "77"},
      {[](auto& p) { p.calls[1] = 66; }, "66"},
      {[](auto& p) { p.calls[2] = 4; }, "\"i1\""},
      {[](auto& p) { p.entries[1] = 1; }, "\"m1\""},
      {[](auto& p) { p.flows[2] = 55; }, "55"},
      {[](auto& p) { p.kills[1] = 44; }, "44"},
      {[](auto& p) { p.edges.pop_back(); }, "edges"},
      {[](auto& p) { p.local_fact_counts.pop_back(); }, "problem.local_fact_counts has 1 entries"},
      {[](auto& p) { p.node_names.pop_back(); }, "problem.node_names has 4 entries, but needs one a node: 5"},
      {[](auto& p) { p.node_names[3] = "m0"; }, "problem.node_names[3]: \"m0\" is already"},
      {[](auto& p) { p.global_names.clear(); }, "problem.global_names has 0 entries"},
      {[](auto& p) { p.global_names[0] = "0"; }, "\"0\" is already the name of the zero fact"},
      {[](auto& p) { p.local_fact_names[2] = "g"; }, "local_fact_names[2]: \"g\" is already the name of a global"},
      {[](auto& p) { p.local_fact_names[3] = "p"; }, "\"p\" is already the name of a fact of the same procedure"},
  };
  for (const auto& [spoil, message] : cases) {
    DataflowProblem problem = Identity();
    spoil(problem);
    EXPECT_THAT(knaster().UploadProblem("p", problem), FailsWith(Code::kInvalidArgument, message));
  }
  EXPECT_EQ(Facts(), kIdentityFacts);
}

TEST_F(DataflowTest, WhatTheProblemLacksIsNotFound) {
  Upload(Identity());
  const std::pair<NodeFacts, const char*> cases[] = {
      {Named({"m9"}, {"0"}), "nodes.names[0]: there is no node \"m9\""},
      {Named({"m0", "m1"}, {"x", "p"}), "facts.names[1]: there is no fact \"p\" in procedure \"main\""},
      {{{.ids = {99}}, {.names = {"x"}}}, "there is no node 99"},
      {Numbered({88}, {0}), "88"},
      {Numbered({0}, {77}), "77"},
  };
  for (const auto& [pairs, message] : cases) {
    EXPECT_THAT(knaster().Solve("p", {.seeds = pairs}), FailsWith(Code::kNotFound, message));
    EXPECT_THAT(knaster().Solve("p", {.explain = pairs}), FailsWith(Code::kNotFound, message));
  }
  EXPECT_THAT(knaster().Solve("p", {.nodes = client::IdsView{.ids = {66}}}), FailsWith(Code::kNotFound, "66"));
  EXPECT_THAT(knaster().Solve("p", {.seeds = Named({"m0"}, {})}),
              FailsWith(Code::kInvalidArgument, "seeds.facts has 0"));
  EXPECT_THAT(knaster().Reach("p", {}), FailsWith(Code::kFailedPrecondition, "is a dataflow problem, not a graph"));
  EXPECT_EQ(Facts(), kIdentityFacts);
}

TEST_F(DataflowTest, ASolvePastTheMemoryLimitFailsAlone) {
  Start({.flags = {"--memory-limit", "8MiB"}});
  Upload(Line(2000, 50'000));
  EXPECT_THAT(knaster().Solve("p"), FailsWith(Code::kResourceExhausted, "over the memory limit"));
  const SolveResult result = Solve({.seeds = Numbered({1998}, {7})});
  EXPECT_EQ(result.pairs, Numbered({1998, 1999}, {7, 7}));
  EXPECT_THAT(result.witnesses, IsEmpty());
}

}  // namespace
}  // namespace knaster::test
