// Names, versions, workspaces and retries.
#include "tests/server/harness.h"

namespace knaster::test {
namespace {

using ImagesTest = ServiceTest;

TEST_F(ImagesTest, EveryChangeRaisesTheVersionAndMayExpectOne) {
  EXPECT_EQ(Must(knaster().UploadEGraph("e", TwoChains(2), {.change = {0}})).image.version, 1);
  EXPECT_THAT(knaster().UploadEGraph("e", TwoChains(2), {.change = {0}}), FailsWith(Code::kAborted, "is at version 1"));
  EXPECT_EQ(Must(knaster().Canonicalize("e", {.change = {1}})).image.version, 2);
  EXPECT_THAT(knaster().DeleteImage("e", {.change = {1}}), FailsWith(Code::kAborted, "expects it to be at version 1"));
  EXPECT_EQ(Must(knaster().UploadGraph("e", Chain(2), {{.replace = true}})).image.version, 3);
  EXPECT_TRUE(Must(knaster().GetImage("e")).graph.has_value());
  Must(knaster().DeleteImage("e", {.change = {3}}));
  EXPECT_THAT(knaster().GetImage("e"), FailsWith(Code::kNotFound, "no image named \"e\""));
}

TEST_F(ImagesTest, WorkspacesShareNothing) {
  const client::Client other = Must(knaster().InWorkspace("team-b"));
  Must(knaster().UploadBuffer("x", Bytes{1}, {.change = {.request_id = "same"}}));
  EXPECT_TRUE(Must(other.ListImages()).empty());
  EXPECT_THAT(other.DeleteImage("x"), FailsWith(Code::kNotFound, "workspace team-b"));
  Must(other.UploadBuffer("x", Bytes{2}, {.change = {.request_id = "same"}}));
  EXPECT_EQ(Must(knaster().DownloadBuffer("x")).data, Bytes{1});
  EXPECT_EQ(Must(other.DownloadBuffer("x")).data, Bytes{2});
  EXPECT_THAT(Must(knaster().InWorkspace("../a")).ListImages(),
              FailsWith(Code::kInvalidArgument, "cannot name a workspace"));
}

TEST_F(ImagesTest, ListsPastOnePageAndByPrefix) {
  Names expected;
  for (int i = 1000; i < 2003; ++i) Must(knaster().UploadBuffer(expected.emplace_back("b" + std::to_string(i)), {}));
  EXPECT_EQ(ImageNames(), expected);
  EXPECT_EQ(Must(knaster().ListImages({.prefix = "b200"})).size(), 3);
}

TEST_F(ImagesTest, RefusesBadNamesAndWrongKinds) {
  for (const std::string& name : Names{"", "two\nlines", std::string(100'000, 'x')}) {
    EXPECT_THAT(knaster().UploadBuffer(name, {}), FailsWith(Code::kInvalidArgument, "cannot name an image"));
  }
  Must(knaster().UploadBuffer("größe/../b", {}));
  EXPECT_THAT(knaster().Canonicalize("größe/../b"),
              FailsWith(Code::kFailedPrecondition, "is a buffer, not an e-graph"));
  EXPECT_THAT(knaster().Reach("größe/../b", {}), FailsWith(Code::kFailedPrecondition, "not a graph"));
  EXPECT_THAT(knaster().Canonicalize("none"), FailsWith(Code::kNotFound, "none"));
  EXPECT_EQ(ImageNames(), Names{"größe/../b"});
}

TEST_F(ImagesTest, AForkGoesItsOwnWay) {
  client::EGraph egraph = TwoChains(3);
  egraph.op_names = {"a", "b", "f"};
  Must(knaster().UploadEGraph("base", egraph));
  Must(knaster().ForkImage("base", "copy"));
  EXPECT_THAT(knaster().ForkImage("base", "copy"), FailsWith(Code::kAlreadyExists, "already exists"));
  const client::EGraph more{.op_names = {"g"}};
  EXPECT_EQ(Must(knaster().Canonicalize("copy", {.additions = more, .merges = {{kZero}, {kOne}}})).rewrite_count, 4);
  const client::EGraph base = Must(knaster().DownloadEGraph("base")).egraph;
  EXPECT_EQ(base.rows.eclass, egraph.rows.eclass);
  EXPECT_EQ(base.op_names, egraph.op_names);
  Must(knaster().DeleteImage("base"));
  EXPECT_EQ(Must(knaster().DownloadEGraph("copy")).egraph.op_names, (Names{"a", "b", "f", "g"}));
}

TEST_F(ImagesTest, ARetryIsAnsweredAndNotApplied) {
  Must(knaster().UploadEGraph("e", TwoChains(3)));
  const client::EGraph row{.rows = {.eclass = {50}, .op = {9}, .children_len = {0}}};
  const client::CanonicalizeOptions change{.additions = row, .merges = {{kZero}, {kOne}}, .change = {1, "attempt"}};
  const client::CanonicalizeResult first = Must(knaster().Canonicalize("e", change));
  const client::CanonicalizeResult again = Must(knaster().Canonicalize("e", change));
  EXPECT_FALSE(first.statistics.replayed);
  EXPECT_TRUE(again.statistics.replayed);
  EXPECT_EQ(again.rewrites.eclass.ids, (Ids{1, 3, 5, 7}));
  EXPECT_EQ(Must(knaster().GetImage("e")).version, 2);
  EXPECT_THAT(knaster().DeleteImage("e", {.change = {.request_id = "attempt"}}),
              FailsWith(Code::kInvalidArgument, "already used"));

  Must(knaster().DeleteImage("e", {.change = {.request_id = "delete"}}));
  EXPECT_TRUE(Must(knaster().DeleteImage("e", {.change = {.request_id = "delete"}})).replayed);
  EXPECT_THAT(knaster().Canonicalize("e", change), FailsWith(Code::kAlreadyExists, "no longer held"));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));
}

TEST_F(ImagesTest, NamesOutliveMergesAndAFailedChangeAddsNone) {
  client::EGraph egraph = TwoChains(1);
  egraph.rows.names = {"r0", "r1", "r2", "r3"};
  egraph.op_names = {"a", "b", "f"};
  egraph.classes = {
      .ids = {0, 1, 2, 3, 40}, .names = {"A", "B", "fA", "fB", "alone"}, .data = {"", "int", "x", "y", ""}};
  Must(knaster().UploadEGraph("e", egraph));
  const client::EGraph extra{.op_names = {"g"}, .classes = {.ids = {9}, .names = {"new"}}};
  const Names a = {"A"}, b = {"B"}, unknown = {"C"}, f = {"f"};
  EXPECT_THAT(knaster().Canonicalize("e", {.additions = extra, .merges = {{.names = a}, {.names = unknown}}}),
              FailsWith(Code::kNotFound, "merges.right.names[0]: there is no class \"C\""));
  EXPECT_THAT(knaster().AddRows("e", client::EGraph{.classes = {.ids = {9}, .names = {"A"}}}),
              FailsWith(Code::kInvalidArgument, "\"A\" is already the name of id 0"));

  const auto result = Must(knaster().Canonicalize("e", {.merges = {{.names = b}, {.names = a}}, .as_names = true}));
  EXPECT_EQ(result.rewrites, (client::Rewrites{{.names = {"B", "fB"}}, {.names = {"A", "fA"}}}));
  EXPECT_EQ(Must(knaster().LookUpRows("e", {.names = f}, {}, {.names = b}, {.as_names = true})).classes.names,
            Names{"fA"});
  EXPECT_EQ(Must(knaster().ListClasses("e", {.names = b})).rows.names, (Names{"r0", "r1"}));
  const client::EGraph closed = Must(knaster().DownloadEGraph("e")).egraph;
  EXPECT_EQ(closed.rows.names, (Names{"r0", "r1", "r2"}));
  EXPECT_EQ(closed.op_names, egraph.op_names);
  EXPECT_EQ(closed.classes, (client::Classes{{0, 2, 40}, {"A", "fA", "alone"}, {"int", "x", ""}}));
}

TEST_F(ImagesTest, FrontiersStayResidentAndAccumulate) {
  Must(knaster().UploadGraph("g", Chain(99)));
  Must(knaster().Step("g", {kZero}, {.format = client::NodeSetFormat::kNone, .keep = {"front"}}));
  const auto moved = Must(knaster().Step("g", {.buffer = "front"}, {.keep = {"front"}}));
  EXPECT_EQ(moved.nodes.ids, Ids{2});
  EXPECT_EQ(moved.statistics.bytes_to_device, 0);
  const auto grown =
      Must(knaster().Step("g", {.buffer = "front"}, {.dense_threshold_pct = 1, .keep = {"front"}, .accumulate = true}));
  EXPECT_EQ(grown.nodes.ids, (Ids{2, 3}));
  EXPECT_EQ(grown.method, client::StepMethod::kPull);
  EXPECT_EQ(Must(knaster().DownloadBuffer("front")).data.at(0), 0b1100);

  Must(knaster().UploadBuffer("short", Bytes(4)));
  EXPECT_THAT(knaster().Step("g", {.buffer = "short"}),
              FailsWith(Code::kInvalidArgument, "a bitset of 100 nodes has 16"));
  EXPECT_THAT(knaster().Step("g", {Ids{100}}, {.keep = {"front"}}), FailsWith(Code::kNotFound, "no node 100"));
  EXPECT_EQ(Must(knaster().GetImage("front")).version, 3);
}

TEST_F(ImagesTest, RulesSentAgainAreNeitherCopiedNorBuilt) {
  client::ExplodeRules rules{
      .num_procs = 1, .blocks_per_proc = 2, .facts_per_proc = 2, .intra_edges = {0, 0, 1}, .flow_kill = {0, 0, 1}};
  EXPECT_EQ(Must(knaster().Explode(rules)).statistics.cache_hits, 0);
  const client::ExplodeResult again = Must(knaster().Explode(rules, {.keep = {"kept"}}));
  EXPECT_EQ(again.col_idx, Ids{2});
  EXPECT_EQ(again.statistics.cache_hits, 1);
  EXPECT_EQ(again.statistics.bytes_to_device, 0);
  EXPECT_EQ(again.statistics.launches, 0);
  EXPECT_EQ(Must(knaster().Reach("kept", {Ids{2}}, {.backward = true})).nodes.ids, (Ids{0, 2}));
  Must(knaster().DeleteImage("kept"));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));

  EXPECT_EQ(Must(knaster().Explode(rules)).statistics.cache_hits, 0);
  EXPECT_EQ(Must(Must(knaster().InWorkspace("other")).Explode(rules)).statistics.cache_hits, 0);
  // The same numbers in another list are other rules.
  std::swap(rules.flow_gen, rules.flow_kill);
  EXPECT_EQ(Must(knaster().Explode(rules)).col_idx, (Ids{2, 3, 3}));
}

TEST_F(ImagesTest, LongRulesThatDifferAnywhereAreOtherRules) {
  constexpr uint32_t kKills = 100'000;
  client::ExplodeRules rules{.num_procs = 1, .blocks_per_proc = 2, .facts_per_proc = 4, .intra_edges = {0, 0, 1}};
  rules.flow_kill.resize(size_t{3} * kKills);
  uint64_t edges = 3;
  EXPECT_EQ(Must(knaster().Explode(rules)).edge_count, edges);
  for (const uint32_t kill : {kKills - 1, kKills / 2, 0U}) {
    rules.flow_kill[3 * kill + 2] = edges--;
    EXPECT_EQ(Must(knaster().Explode(rules)).edge_count, edges);
  }
  EXPECT_EQ(Must(knaster().Explode(rules)).statistics.cache_hits, 1);
}

}  // namespace
}  // namespace knaster::test
