// Structured rules: known answers, limits, searches, and e-graphs that were uploaded.
#include <cmath>
#include <random>
#include <set>

#include "knaster/v1/saturation.pb.h"
#include "tests/server/harness.h"
#include "tests/server/rules.h"

namespace knaster::test {
namespace {

using client::Resident;
using client::StopReason;
using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;
using Counts = std::vector<uint64_t>;

client::Terms RingProduct() { return TermsOf({"(Mul (Add a b) (Mul (Add c d) (Mul (Add e f) (Add g h))))"}); }

// (Add x y), whose classes have the names that new ones would get from their ids.
client::EGraph NamedSum() {
  return {.rows = {.eclass = {0, 1, 2},
                   .op = {0, 1, 2},
                   .children_len = {0, 0, 2},
                   .children = {0, 1},
                   .cost = {1, 1, 10},
                   .names = {"nx", "ny", "nsum"}},
          .roots = {2},
          .op_names = {"x", "y", "Add"},
          .classes = {.names = {"3", "4", "sum"}}};
}

// Every row has a name, a cost and a class of its own with a sparse id. Many rows are equal.
client::EGraph RandomEGraph(std::mt19937& random) {
  constexpr uint32_t kRows = 60, kSpacing = 1000;
  client::EGraph egraph{.op_names = {"a", "f", "Add", "wide"}};
  for (uint32_t row = 0; row < kRows; ++row) {
    const uint32_t arity = row < 3 ? 0 : 1 + random() % 3;
    egraph.rows.eclass.push_back(row * kSpacing);
    egraph.rows.op.push_back(arity);
    egraph.rows.children_len.push_back(arity);
    egraph.rows.cost.push_back(row);
    egraph.rows.names.push_back(std::to_string(row));
    for (uint32_t i = 0; i < arity; ++i) egraph.rows.children.push_back(random() % row * kSpacing);
  }
  return egraph;
}

class SaturationTest : public ServiceTest {
 protected:
  // An upload of the download, closed again, loses no row and no class.
  void ExpectCongruent(const client::SaturateResult& result) {
    Must(knaster().UploadEGraph("copy", Must(knaster().DownloadEGraph(result.image.name)).egraph));
    const auto closed = Must(knaster().Canonicalize("copy"));
    EXPECT_EQ(closed.rewrite_count, 0);
    EXPECT_EQ(InfoOf(closed.image).rows, result.summary.rows);
    EXPECT_EQ(InfoOf(closed.image).classes, result.summary.classes);
  }

  absl::Status Apply(const client::Rule& rule) { return knaster().Saturate("e", {}, {rule}).status(); }
};

TEST_F(SaturationTest, ASumSaturatesAtItsKnownSize) {
  for (uint64_t n = 2, threes = 9; n <= (OnCuda() ? 5 : 8); ++n, threes *= 3) {
    const auto result = Must(knaster().Saturate("", TermsOf({SumOf(static_cast<int>(n))}), AcRules()));
    EXPECT_EQ(result.summary.stop_reason, StopReason::kSaturated);
    EXPECT_EQ(result.summary.classes, (1U << n) - 1);
    EXPECT_EQ(result.summary.rows, threes - (2U << n) + 1 + n);
    EXPECT_EQ(InfoOf(result.image).rows, result.summary.rows);
  }
  EXPECT_EQ(ImageNames(), Names{});
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));
}

TEST_F(SaturationTest, ARingGrowsByItsKnownCountsAcrossRequests) {
  Counts expected_rows = {29, 76, 190, 504, 1468, 4170, 11896, 47480};
  Counts expected_classes = {19, 40, 78, 188, 491, 1251, 3707, 15553};
  const size_t iterations = OnCuda() ? 5 : 8;
  expected_rows.resize(iterations);
  expected_classes.resize(iterations);
  Counts rows, classes;
  const auto record = [&](const client::IterationProgress& progress) {
    ASSERT_EQ(progress.rules.size(), 6);
    if (rows.empty()) {
      EXPECT_EQ(progress.rules[0].name, "commute");
      EXPECT_EQ(progress.rules[0].matches, 4);
      EXPECT_EQ(progress.rules[5].matches, 0);
      EXPECT_GT(progress.seconds, 0);
    }
    rows.push_back(progress.rows);
    classes.push_back(progress.classes);
  };
  const auto first =
      Must(knaster().Saturate("e", RingProduct(), RingRules(),
                              {.limits = {.max_iterations = 3}, .on_iteration = record, .change = Creating()}));
  EXPECT_EQ(first.summary.stop_reason, StopReason::kIterationLimit);
  EXPECT_EQ(first.summary.iterations, 3);
  const auto second = Must(
      knaster().Saturate("e", {}, RingRules(), {.limits = {.max_iterations = iterations - 3}, .on_iteration = record}));
  EXPECT_EQ(second.image.version, 2);
  EXPECT_EQ(rows, expected_rows);
  EXPECT_EQ(classes, expected_classes);
  ExpectCongruent(second);
}

TEST_F(SaturationTest, EachLimitNamesItselfAndLeavesAUsableEGraph) {
  const auto rows = Must(
      knaster().Saturate("rows", RingProduct(), RingRules(), {.limits = {.max_rows = 1000}, .change = Creating()}));
  EXPECT_EQ(rows.summary.stop_reason, StopReason::kRowLimit);
  EXPECT_GT(rows.summary.rows, 190);
  EXPECT_LE(rows.summary.rows, 1000);
  ExpectCongruent(rows);

  constexpr uint64_t kBytes = 1 << 20;
  const auto memory = Must(knaster().Saturate("memory", RingProduct(), RingRules(),
                                              {.limits = {.max_memory_bytes = kBytes}, .change = Creating()}));
  EXPECT_EQ(memory.summary.stop_reason, StopReason::kMemoryLimit);
  EXPECT_LE(memory.image.size_bytes, kBytes);
  ExpectCongruent(memory);

  const auto time = Must(knaster().Saturate("time", TermsOf({"(f z)"}), Counting(),
                                            {.limits = {.max_seconds = 0.05}, .change = Creating()}));
  EXPECT_EQ(time.summary.stop_reason, StopReason::kTimeLimit);
  ExpectCongruent(time);

  const auto none = Must(knaster().Saturate("", RingProduct(), RingRules(), {.limits = {.max_iterations = 0}}));
  EXPECT_EQ(none.summary.stop_reason, StopReason::kIterationLimit);
  EXPECT_EQ(none.summary.rows, 15);
}

TEST_F(SaturationTest, WorkThatALimitCutGoesOnToTheSameEnd) {
  const auto cut =
      Must(knaster().Saturate("e", TermsOf({SumOf(5)}), AcRules(), {.limits = {.max_rows = 60}, .change = Creating()}));
  EXPECT_EQ(cut.summary.stop_reason, StopReason::kRowLimit);
  const auto rest = Must(knaster().Saturate("e", {}, AcRules(), {.limits = {.max_rows = 100'000}}));
  EXPECT_EQ(rest.summary.stop_reason, StopReason::kSaturated);
  EXPECT_EQ(rest.summary.rows, 185);
}

TEST_F(SaturationTest, StopsAtAGoal) {
  const auto result =
      Must(knaster().Saturate("", TermsOf({"(f z)"}), Counting(), {.until = PatternOf("(s (s (s z)))")}));
  EXPECT_EQ(result.summary.stop_reason, StopReason::kGoal);
  EXPECT_EQ(result.summary.iterations, 3);
}

TEST_F(SaturationTest, BackingOffBansRulesAndReachesTheSameEnd) {
  int bans = 0;
  const auto count_bans = [&](const client::IterationProgress& progress) {
    for (const client::RuleProgress& rule : progress.rules) bans += int{rule.banned};
  };
  const auto result = Must(knaster().Saturate("", TermsOf({SumOf(5)}), AcRules(),
                                              {.back_off = client::BackOff{8, 1}, .on_iteration = count_bans}));
  EXPECT_GT(bans, 0);
  EXPECT_EQ(result.summary.stop_reason, StopReason::kSaturated);
  EXPECT_EQ(result.summary.rows, 185);
}

TEST_F(SaturationTest, AddsTermsAndUnionsAndExtractsThem) {
  client::Terms terms = TermsOf({"(Div (Mul a two) two)", "b"});
  terms.unions = {{AddTerm("(g c)", terms.nodes), terms.roots[1]}};
  const std::vector<client::Rule> rules = {Rewrite("", "(Div (Mul ?x ?y) ?y)", "?x")};
  const auto result = Must(knaster().Saturate(
      "e", terms, rules, {.extract = client::ExtractionOptions{}, .as_names = true, .change = Creating()}));
  EXPECT_THAT(result.extraction.costs, ElementsAre(1, 1));
  EXPECT_EQ(TextOf(result.extraction.terms, result.extraction.nodes.at(0)), "a");
  EXPECT_EQ(result.classes.names, result.extraction.roots.names);

  const auto again = Must(knaster().Saturate("e", TermsOf({"(g c)"}), {}, {.as_names = true}));
  EXPECT_THAT(again.classes.names, ElementsAre(result.classes.names.at(1)));
  EXPECT_EQ(Must(knaster().DownloadEGraph("e")).egraph.roots.size(), 3);
}

TEST_F(SaturationTest, AnUploadKeepsItsNamesAndCostsAndTakesEditsAfterwards) {
  Must(knaster().UploadEGraph("e", NamedSum()));
  const auto result = Must(knaster().Saturate("e", {}, {Rewrite("", "(Add ?a ?b)", "(Sub ?a (Neg ?b))")}));
  EXPECT_FALSE(InfoOf(result.image).has_egglog_state);
  const client::EGraph egraph = Must(knaster().DownloadEGraph("e")).egraph;
  EXPECT_THAT(egraph.rows.names, ElementsAre("nx", "ny", "nsum", "", ""));
  EXPECT_THAT(egraph.rows.cost, ElementsAre(1, 1, 10, 1, 1));
  EXPECT_THAT(egraph.op_names, UnorderedElementsAre("x", "y", "Add", "Sub", "Neg"));

  const auto negation = Must(knaster().Search(Resident{"e"}, PatternOf("(Neg ?b)"), {.as_text = true}));
  ASSERT_THAT(negation.texts, ElementsAre(::testing::AnyOf("3'", "4'"), "4"));
  const Names pair_left = {negation.texts[0]}, pair_right = {"4"};
  const client::ClassPairsView pair = {{.names = pair_left}, {.names = pair_right}};
  EXPECT_EQ(Must(knaster().TestEquality("e", pair)).equal, Bytes{0});
  EXPECT_EQ(Must(knaster().Canonicalize("e", {.merges = pair})).rewrite_count, 1);
  EXPECT_EQ(Must(knaster().Search(Resident{"e"}, PatternOf("(Sub x y)"))).matches, 1);
}

// An upload of the download stands in for the reference.
TEST_F(SaturationTest, RulesAndEditsTakeTurnsOnOneImage) {
  std::vector<client::Rule> rules = AcRules();
  rules.push_back(Rewrite("", "(wide ?a ?b ?c)", "(wide (f ?c) ?a ?b)"));
  for (uint32_t seed = 0; seed < (OnCuda() ? 2 : 12); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const client::EGraph upload = RandomEGraph(random);
    Must(knaster().UploadEGraph("e", upload));
    Ids known = upload.rows.eclass;
    for (int turn = 0; turn < 3; ++turn) {
      ExpectCongruent(Must(knaster().Saturate("e", {}, rules, {.limits = {.max_rows = 2000, .max_iterations = 2}})));
      const client::Rows rows = Must(knaster().DownloadEGraph("e")).egraph.rows;
      for (size_t row = 0; row < rows.op.size(); ++row) {
        if (rows.names.at(row).empty()) continue;
        EXPECT_EQ(rows.op[row], upload.rows.op.at(std::stoi(rows.names[row])));
      }
      std::ranges::copy(rows.eclass, std::back_inserter(known));
      const Ids now = Must(knaster().FindRepresentatives("e", {known})).representatives.ids;
      const Ids left = {now[random() % now.size()]}, right = {now[random() % now.size()]}, absent = {UINT32_MAX};
      const client::EGraph row{.rows = {.eclass = left, .op = {1}, .children_len = {1}, .children = right}};
      EXPECT_FALSE(knaster().Canonicalize("e", {.additions = row, .merges = {{left}, {absent}}}).ok());
      const auto edited = Must(knaster().Canonicalize("e", {.additions = row, .merges = {{left}, {right}}}));
      const auto reference = Must(knaster().Canonicalize("copy", {.additions = row, .merges = {{left}, {right}}}));
      EXPECT_EQ(edited.rewrites, reference.rewrites);
      EXPECT_EQ(InfoOf(edited.image).rows, InfoOf(reference.image).rows);
    }
  }
}

TEST_F(SaturationTest, TheLastIdsAndOpsWorkOrAreRefused) {
  const auto wrap = [](uint32_t op, client::TermNode wrapper) {
    wrapper.children = {0};
    return client::Rule{.nodes = {{client::OpNumber{op}}, wrapper}, .query = {.terms = {0}}, .additions = {1}};
  };
  const client::EGraph last_class{.rows = {.eclass = {UINT32_MAX}, .op = {0}, .children_len = {0}}};
  EXPECT_THAT(knaster().Saturate("", {}, {wrap(0, {client::Op{"f"}})}, {.egraph = last_class}),
              FailsWith(Code::kResourceExhausted, "new classes"));

  constexpr uint32_t kLastOpOfRules = UINT32_MAX - 256;
  for (const uint32_t op : {1U << 30, kLastOpOfRules, kLastOpOfRules + 1, UINT32_MAX}) {
    SCOPED_TRACE(op);
    const client::EGraph leaf{.rows = {.eclass = {0}, .op = {op}, .children_len = {0}}, .roots = {0}};
    const auto by_number = knaster().Saturate("", {}, {wrap(op, {client::OpNumber{7}})}, {.egraph = leaf});
    if (op <= kLastOpOfRules) {
      EXPECT_EQ(Must(by_number).summary.rows, 2);
    } else {
      EXPECT_THAT(by_number, FailsWith(Code::kInvalidArgument, "is not within"));
    }
    EXPECT_FALSE(knaster().Saturate("", {}, {wrap(op, {client::Op{"f"}})}, {.egraph = leaf}).ok());
    EXPECT_THAT(Must(knaster().Extract(leaf)).extraction.terms.op.ids, ElementsAre(op));
  }
}

TEST_F(SaturationTest, DeepAndSharedTermsTakeLinearRoom) {
  const uint32_t depth = OnCuda() ? 2000 : 100'000;
  client::Terms tower{.nodes = {{client::Op{"z"}}}, .roots = {depth}};
  for (uint32_t below = 0; below < depth; ++below) tower.nodes.push_back({client::Op{"twice"}, {below, below}});
  const auto result = Must(knaster().Saturate(
      "e", tower, {}, {.extract = client::ExtractionOptions{.model = client::CostModel::kDag}, .change = Creating()}));
  EXPECT_EQ(result.summary.rows, depth + 1);
  EXPECT_EQ(result.extraction.total_cost, depth + 1);

  tower.nodes.resize(65);
  tower.nodes[0] = {client::PatternVariable{"x"}};
  EXPECT_EQ(Must(knaster().Search(Resident{"e"}, client::Pattern{tower.nodes, {.terms = {64}}})).matches, depth - 63);
}

TEST_F(SaturationTest, OpsWithoutNamesGoByNumber) {
  client::Rule collapse{.nodes = {{client::PatternVariable{"x"}}, {client::OpNumber{2}, {0}}, {client::Op{"new"}, {0}}},
                        .query = {.terms = {1}},
                        .additions = {2},
                        .unions = {{0, 1}}};
  const client::EGraph chains = TwoChains(20);
  const auto result = Must(knaster().Saturate("e", {}, {collapse}, {.egraph = chains}));
  EXPECT_EQ(result.summary.classes, 4);
  EXPECT_THAT(Must(knaster().DownloadEGraph("e")).egraph.op_names, ElementsAre("0", "1", "2", "new"));
}

TEST_F(SaturationTest, ASearchSeesTheClosureAndChangesNothing) {
  // The two leaves are equal rows, so the closure has one chain.
  client::EGraph chains = TwoChains(10);
  chains.rows.op[1] = 0;
  chains.op_names = {"leaf", "unused", "f"};
  const client::ImageInfo before = Must(knaster().UploadEGraph("e", chains)).image;
  const auto all = Must(knaster().Search(Resident{"e"}, PatternOf("(f (f ?x))")));
  EXPECT_EQ(all.stop_reason, StopReason::kCompleted);
  ASSERT_EQ(all.matches, 9);
  ASSERT_EQ(all.columns.size(), 2);
  EXPECT_EQ(all.columns[1].name, "x");
  std::set<uint64_t> inner;
  for (size_t i = 0; i < all.values.size(); i += 2) {
    EXPECT_EQ(all.values[i], all.values[i + 1] + 4);
    inner.insert(all.values[i + 1]);
  }
  EXPECT_THAT(inner, ElementsAre(0, 2, 4, 6, 8, 10, 12, 14, 16));
  EXPECT_EQ(Must(knaster().Search(chains, "(f (f x))")).values, all.values);

  const auto fits = Must(knaster().Search(Resident{"e"}, PatternOf("(f (f ?x))"), {.max_matches = 9}));
  EXPECT_EQ(fits.stop_reason, StopReason::kCompleted);
  const auto cut = Must(knaster().Search(Resident{"e"}, PatternOf("(f (f ?x))"), {.max_matches = 2}));
  EXPECT_EQ(cut.stop_reason, StopReason::kMatchLimit);
  EXPECT_EQ(cut.values, Counts(all.values.begin(), all.values.begin() + 4));
  EXPECT_EQ(Must(knaster().Search(Resident{"e"}, PatternOf("(absent ?x)"))).matches, 0);

  const client::ImageInfo after = Must(knaster().GetImage("e"));
  EXPECT_EQ(after.version, 1);
  EXPECT_EQ(after.size_bytes, before.size_bytes);
  EXPECT_EQ(InfoOf(after).rows, 22);
  EXPECT_EQ(InfoOf(after).named_ops, 3);
}

TEST_F(SaturationTest, ManyMatchesComeInParts) {
  const uint32_t depth = OnCuda() ? 100 : 200;
  client::EGraph chains = TwoChains(depth);
  chains.op_names = {"a", "b", "f"};
  client::Pattern pairs = PatternOf("(f ?x)");
  pairs.query.different = {{pairs.query.terms[0], AddTerm("(f ?y)", pairs.nodes)}};
  const auto values = Must(knaster().Search(chains, pairs));
  EXPECT_EQ(values.matches, 2 * depth * (2 * depth - 1));
  Names spelled;
  for (const uint64_t value : values.values) spelled.push_back(std::to_string(value));
  EXPECT_EQ(spelled.size(), values.matches * values.columns.size());
  EXPECT_TRUE(Must(knaster().Search(chains, pairs, {.as_text = true})).texts == spelled);
}

TEST_F(SaturationTest, CancellingLeavesTheImageWhichReadersHadThroughout) {
  Must(knaster().Saturate("e", TermsOf({"(f z)"}), {}, {.change = Creating()}));
  // The arrays may keep a little of the room that they have grown.
  const uint64_t used = Must(knaster().GetImage("e")).size_bytes + (16 << 10);
  client::Cancellation cancellation;
  const auto look_and_cancel = [&](const client::IterationProgress& progress) {
    if (progress.iteration != 5) return;
    EXPECT_EQ(Must(knaster().DownloadEGraph("e")).egraph.rows.op.size(), 2);
    cancellation.Cancel();
  };
  EXPECT_EQ(
      knaster()
          .Saturate("e", {}, Counting(), {.on_iteration = look_and_cancel, .call = {.cancellation = &cancellation}})
          .status()
          .code(),
      Code::kCancelled);
  EXPECT_EQ(knaster().Saturate("e", {}, Counting(), {.call = {.timeout = absl::Milliseconds(50)}}).status().code(),
            Code::kDeadlineExceeded);
  EXPECT_TRUE(Eventually([&] { return Must(knaster().GetInfo()).running_jobs == 0 && MemoryUsed() <= used; }));
  const auto after = Must(knaster().DownloadEGraph("e"));
  EXPECT_EQ(after.image.version, 1);
  EXPECT_LE(after.image.size_bytes, used);
  EXPECT_THAT(after.egraph.op_names, UnorderedElementsAre("f", "z"));
}

TEST_F(SaturationTest, TheDaemonsMemoryLimitIsAnErrorThatChangesNothing) {
  Start({.flags = {"--memory-limit", "2MiB"}});
  Must(knaster().Saturate("e", RingProduct(), {}, {.change = Creating()}));
  EXPECT_THAT(knaster().Saturate("e", {}, RingRules()), FailsWith(Code::kResourceExhausted, "--memory-limit"));
  EXPECT_EQ(InfoOf(Must(knaster().GetImage("e"))).rows, 15);
  Must(knaster().DeleteImage("e"));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));
}

TEST_F(SaturationTest, RefusesBadRequestsByField) {
  Must(knaster().Saturate("e", TermsOf({"(f z)"}), {}, {.change = Creating()}));
  const client::Rule good = Rewrite("", "(f ?x)", "?x");
  const auto broken = [&](const std::function<void(client::Rule&)>& change) {
    client::Rule rule = good;
    change(rule);
    return Apply(rule);
  };
  const auto invalid = [](const char* text) { return FailsWith(Code::kInvalidArgument, text); };
  EXPECT_THAT(broken([](auto& rule) { rule.nodes[1].children = {1}; }), invalid("rules[0].nodes[1]"));
  EXPECT_THAT(broken([](auto& rule) { rule.nodes[2].children = {0}; }), invalid("rules[0].nodes[2] has children"));
  EXPECT_THAT(broken([](auto& rule) { rule.query.terms = {3}; }), invalid("rules[0]"));
  EXPECT_THAT(broken([](auto& rule) { rule.query.different = {{0, UINT32_MAX}}; }), invalid("rules[0]"));
  EXPECT_THAT(broken([](auto& rule) { rule.unions = {{1, 3}}; }), invalid("rules[0]"));
  EXPECT_THAT(broken([](auto& rule) { rule.subsumptions = {0}; }), invalid("rules[0]"));
  EXPECT_THAT(broken([](auto& rule) { rule.nodes[1].children.resize(70'000); }), invalid("rules[0]"));
  EXPECT_THAT(Apply(Rewrite("", "(f ?x)", "?unbound")), invalid("unbound"));
  EXPECT_THAT(knaster().Saturate("e", TermsOf({"(f ?x)"}), {}), invalid("terms.nodes[0]"));
  EXPECT_THAT(knaster().Saturate("e", {.roots = {0}}, {}), invalid("terms"));
  EXPECT_THAT(knaster().Saturate("e", {}, {}, {.until = client::Pattern{}}), invalid("until.query is empty"));
  EXPECT_THAT(knaster().Saturate("e", {}, {}, {.limits = {.max_seconds = NAN}}), invalid("limits.max_seconds is nan"));
  EXPECT_THAT(knaster().Saturate("e", {}, {}, {.back_off = client::BackOff{0}}), invalid("match_limit is 0"));
  EXPECT_THAT(knaster().Saturate("e", {}, {good}, {.extract = client::ExtractionOptions{.op_costs = {{"g", 1}}}}),
              FailsWith(Code::kNotFound, "extract.op_costs[0]: there is no op \"g\""));
  EXPECT_THAT(knaster().Saturate("e", {}, {good}, {.change = {.expected_version = 2}}),
              FailsWith(Code::kAborted, "at version 1"));

  EXPECT_THAT(knaster().Search(Resident{"e"}, ""), invalid("exactly one of pattern and text"));
  EXPECT_THAT(knaster().Search(Resident{""}, "(f x)"), invalid("exactly one of name and egraph"));
  EXPECT_THAT(knaster().Search(Resident{"e"}, "(f x"), invalid("text:1:"));
  EXPECT_THAT(knaster().Search(Resident{"e"}, "(f x)", {.limits = {.max_rows = 1}}), invalid("set max_matches"));
  EXPECT_THAT(knaster().Search(Resident{"absent"}, "(f x)"), FailsWith(Code::kNotFound, "no image"));
  Must(knaster().UploadGraph("g", Chain(1)));
  EXPECT_THAT(knaster().Saturate("g", {}, {}), FailsWith(Code::kFailedPrecondition, "is a graph, not an e-graph"));

  v1::SaturateRequest blank_node;
  blank_node.mutable_terms()->add_nodes();
  client::Stream stream = knaster().connection().Start("/knaster.v1.SaturationService/Saturate");
  stream.WriteLast(blank_node);
  EXPECT_THAT(stream.Finish(), invalid("terms.nodes[0] is no op, variable or literal"));
  EXPECT_EQ(Must(knaster().GetImage("e")).version, 1);
}

}  // namespace
}  // namespace knaster::test
