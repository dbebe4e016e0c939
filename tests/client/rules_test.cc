// The library's calls for rules and extraction, against a real daemon.
#include <bit>
#include <cmath>
#include <thread>

#include "absl/strings/str_cat.h"
#include "client/cpp/client.h"
#include "tests/client/test_daemon.h"

namespace knaster::client {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::Must;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

// Each iteration adds one number.
constexpr char kCounter[] = R"((relation N (i64)) (N 0) (ruleset up)
  (rule ((N n)) ((N (+ n 1))) :ruleset up :name "next"))";

// top = f(mid, mid) or g(b), mid = h(a), and `loop` has no term. The first is the cheaper DAG, the second the cheaper
// tree.
EGraph Choice() {
  return {.rows = {.eclass = {0, 1, 2, 3, 3, 4},
                   .op = {0, 1, 2, 3, 4, 2},
                   .children_len = {0, 0, 1, 2, 1, 1},
                   .children = {0, 2, 2, 1, 4},
                   .cost = {2, 5, 1, 1, 1, 1},
                   .names = {"ra", "rb", "rh", "rf", "rg", "rl"}},
          .roots = {3, 4},
          .op_names = {"a", "b", "h", "f", "g"},
          .classes = {.names = {"A", "B", "mid", "top", "loop"}}};
}

Rule Commute() {
  return {.name = "commute",
          .nodes = {{PatternVariable{"x"}}, {PatternVariable{"y"}}, {Op{"+"}, {0, 1}}, {Op{"+"}, {1, 0}}},
          .query = {.terms = {2}},
          .unions = {{2, 3}}};
}

class RulesTest : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(daemon_.process->Stop(), absl::OkStatus()); }

  test::TestDaemon daemon_;
  const Client& client_ = daemon_.client;
};

TEST_F(RulesTest, StructuredRulesSetDeleteAndRunWithRuleSets) {
  Must(client_.RunEgglog("e", absl::StrCat(kCounter, "(function seen (i64) i64 :no-merge)"), {.egraph = EGraphView()}));
  const Rule record{.nodes = {{PatternVariable{"n"}}, {Op{"N"}, {0}}, {Op{"seen"}, {0}}, {int64_t{7}}},
                    .query = {.terms = {1}},
                    .sets = {{2, 3}},
                    .deletions = {1}};
  Must(client_.Saturate("e", {}, {record}, {.limits = {.max_iterations = 1}, .rulesets = {"up"}}));
  Must(client_.RunEgglog("e", "(check (= (seen 0) 7)) (check (N 1)) (fail (check (N 0)))"));
}

TEST_F(RulesTest, AProgramSpansCalls) {
  EXPECT_THAT(client_.RunEgglog("e", kCounter), FailsWith(StatusCode::kNotFound, "e"));
  const RunEgglogResult first = Must(client_.RunEgglog("e", kCounter, {.change = {.expected_version = 0}}));
  EXPECT_TRUE(first.image.egraph.value_or(EGraphInfo()).has_egglog_state);
  EXPECT_EQ(BackendName(first.statistics.backend), test::TestBackend());

  std::vector<std::string> seen;
  const auto watch = [&](const IterationProgress& progress) {
    seen.push_back(absl::StrCat(progress.iteration, " ", progress.ruleset, " ", progress.rows, " ",
                                progress.rules.at(0).name, " ", progress.rules.at(0).matches));
  };
  const RunEgglogResult second = Must(client_.RunEgglog("e", "(run up 2) (print-size N)", {.on_iteration = watch}));
  EXPECT_THAT(seen, ElementsAre("1 up 2 next 1", "2 up 3 next 1"));
  EXPECT_EQ(second.output, "3\n");
  EXPECT_EQ(second.summary.stop_reason, StopReason::kCompleted);
  EXPECT_EQ(second.summary.iterations, 2);

  EXPECT_EQ(Must(client_.RunEgglog("e", "(run up 5) (print-size N)", {.dry_run = true})).output, "8\n");
  EXPECT_EQ(Must(client_.RunEgglog("e", "(print-size N)", {.change = {.expected_version = 2}})).output, "3\n");
  EXPECT_THAT(client_.RunEgglog("e", "", {.change = {.expected_version = 1}}), FailsWith(StatusCode::kAborted, "2"));
  EXPECT_EQ(Must(client_.RunEgglog("e", kCounter, {.egraph = EGraphView()})).summary.rows, 1);
}

TEST_F(RulesTest, EachLimitIsItsOwnStopReason) {
  const auto run = [&](const SaturationLimits& limits) {
    return Must(client_.RunEgglog("", absl::StrCat(kCounter, "\n (run up 1000000000)"), {.limits = limits})).summary;
  };
  const SaturationSummary counted = run({.max_iterations = 3});
  EXPECT_EQ(counted.stop_reason, StopReason::kIterationLimit);
  EXPECT_EQ(counted.rows, 4);
  EXPECT_EQ(counted.stopped_at, "program:3:2");
  EXPECT_EQ(run({.max_rows = 3}).stop_reason, StopReason::kRowLimit);
  EXPECT_EQ(run({.max_seconds = 0.05}).stop_reason, StopReason::kTimeLimit);
  EXPECT_EQ(run({.max_memory_bytes = 1}).stop_reason, StopReason::kMemoryLimit);
}

TEST_F(RulesTest, BackOffBansARule) {
  bool banned = false;
  const RunEgglogOptions options{.back_off = BackOff{.match_limit = 2, .ban_length = 1},
                                 .on_iteration = [&](const IterationProgress& progress) {
                                   for (const RuleProgress& rule : progress.rules) banned |= rule.banned;
                                 }};
  Must(client_.RunEgglog("", absl::StrCat(kCounter, "(N 10) (N 20) (N 30) (run up 3)"), options));
  EXPECT_TRUE(banned);
}

TEST_F(RulesTest, FilesTravelWithAProgram) {
  // Far above the size of a part, as are the sources together.
  const std::string comment = absl::StrCat(";", std::string(20 << 20, 'x'), "\n");
  EgglogProgram program{.sources = {{.text = comment + "(relation R (i64 String)) (input R \"in\")"}},
                        .files = {{"in", "1\ta\n2\tb\n"}, {"unused", "x"}}};
  program.sources.resize(20'000, {.file = std::string(200, 'f'), .text = " "});
  program.sources.push_back({.text = R"((output "log" 1) (output "log" "two") (check (R 2 "b")) (print-size R))"});
  const RunEgglogResult result = Must(client_.RunEgglog("", program));
  EXPECT_EQ(result.output, "2\n");
  EXPECT_THAT(result.files, ElementsAre(Pair("log", "1\n\"two\"\n")));
}

TEST_F(RulesTest, AFailureComesAfterItsOutputAndKeepsNothing) {
  std::string printed;
  const auto gather = [&](const ProgramOutput& output) {
    printed += output.text;
    return absl::OkStatus();
  };
  const EgglogProgram program{.sources = {{"a.egg", 7, 3, "(extract 5) (check (= 1 2))"}}};
  EXPECT_THAT(client_.RunEgglog("e", program, {.egraph = EGraphView(), .on_output = gather}),
              FailsWith(StatusCode::kFailedPrecondition, "a.egg:7:15: "));
  EXPECT_EQ(printed, "5\n");
  const auto refuse = [](const ProgramOutput&) { return absl::AbortedError("enough"); };
  EXPECT_THAT(client_.RunEgglog("e", absl::StrCat(kCounter, "(extract 5) (run up 1000000000)"),
                                {.egraph = EGraphView(), .on_output = refuse}),
              FailsWith(StatusCode::kAborted, "enough"));
  EXPECT_THAT(Must(client_.ListImages()), IsEmpty());
}

TEST_F(RulesTest, AChangeWaitsUntilItsOutputHasBeenHandled) {
  Must(client_.CreateEGraph("e"));
  EXPECT_THAT(client_.CreateEGraph("e"), FailsWith(StatusCode::kAborted, "version"));
  uint64_t version = Must(client_.RunEgglog("e", kCounter)).image.version;
  // In one part, and in several.
  for (const size_t padding : {0, 3 << 20}) {
    const std::string text = std::string(padding, ' ') + "(run up 1) (print-size N)";
    const auto refuse_late = [&](const ProgramOutput&) {
      // A daemon that did not wait would have made the change by now.
      absl::SleepFor(absl::Milliseconds(200));
      return absl::AbortedError("no room");
    };
    EXPECT_THAT(client_.RunEgglog("e", text, {.on_output = refuse_late}), FailsWith(StatusCode::kAborted, "no room"));
    const RunEgglogOptions accept{.on_output = [](const ProgramOutput&) { return absl::OkStatus(); }};
    EXPECT_EQ(Must(client_.RunEgglog("e", text, accept)).image.version, ++version);
    EXPECT_EQ(Must(client_.RunEgglog("e", std::string(padding, ' ') + "(run up 1)", accept)).image.version, ++version);
  }
}

TEST_F(RulesTest, ACallIsListedAndCancelled) {
  const std::jthread runner([&] {
    EXPECT_THAT(Must(client_.InWorkspace("w")).RunEgglog("", absl::StrCat(kCounter, "(run up 1000000000)")),
                FailsWith(StatusCode::kCancelled, "cancelled by an operator"));
  });
  CallInfo running;
  EXPECT_TRUE(test::Eventually([&] {
    for (const CallInfo& call : Must(client_.ListCalls())) {
      if (call.iterations > 0) running = call;
    }
    return running.iterations > 0;
  }));
  EXPECT_EQ(running.method, "SaturationService/RunEgglog");
  EXPECT_EQ(running.workspace, "w");
  EXPECT_GT(running.age_seconds, 0);
  EXPECT_GT(running.rows, 0);
  EXPECT_EQ(client_.CancelCall(running.id), absl::OkStatus());
  EXPECT_THAT(client_.CancelCall("none"), FailsWith(StatusCode::kNotFound, "none"));
}

TEST_F(RulesTest, ATimeoutIsTheSameErrorWhicheverEndNoticesIt) {
  for (int milliseconds = 1; milliseconds <= 40; ++milliseconds) {
    EXPECT_THAT(client_.RunEgglog("", absl::StrCat(kCounter, "(run up 1000000000)"),
                                  {.call = {.timeout = absl::Milliseconds(milliseconds)}}),
                FailsWith(StatusCode::kDeadlineExceeded, kTimedOutMessage));
  }
}

TEST_F(RulesTest, SaturatesStructuredRules) {
  const Terms terms{.nodes = {{Op{"a"}}, {Op{"b"}}, {Op{"+"}, {0, 1}}, {Op{"+"}, {1, 0}}}, .roots = {2, 3}};
  uint64_t matches = 0;
  const SaturateResult result = Must(client_.Saturate(
      "e", terms, {Commute()},
      {.egraph = EGraphView(),
       .on_iteration = [&](const IterationProgress& progress) { matches += progress.rules.at(0).matches; },
       .extract = ExtractionOptions{.op_costs = {{"+", 0.5}}}}));
  EXPECT_EQ(result.summary.stop_reason, StopReason::kSaturated);
  EXPECT_EQ(result.summary.classes, 3);
  EXPECT_GE(matches, 2);
  ASSERT_EQ(result.classes.ids.size(), 2);
  EXPECT_EQ(result.classes.ids[0], result.classes.ids[1]);
  EXPECT_THAT(result.extraction.costs, ElementsAre(2.5, 2.5));

  const Pattern goal{.nodes = terms.nodes, .query = {.equal = {{2, 3}}}};
  EXPECT_EQ(Must(client_.Saturate("", terms, {Commute()}, {.until = goal})).summary.stop_reason, StopReason::kGoal);

  // h(x) = x, where x is no b, on an e-graph that comes with the call.
  const Rule unwrap{.nodes = {{PatternVariable{"x"}}, {OpNumber{2}, {0}}, {Op{"b"}}},
                    .query = {.terms = {1}, .different = {{0, 2}}},
                    .unions = {{0, 1}}};
  const EGraph choice = Choice();
  const SaturateResult unwrapped =
      Must(client_.Saturate("", {}, {unwrap}, {.egraph = choice, .extract = ExtractionOptions(), .as_names = true}));
  EXPECT_THAT(unwrapped.extraction.roots.names, ElementsAre("top", "loop"));
  EXPECT_THAT(unwrapped.extraction.costs, ElementsAre(5, INFINITY));
}

TEST_F(RulesTest, CutsALongListOfNodesIntoParts) {
  constexpr uint32_t kLeaves = 3000;
  Terms terms;
  for (uint32_t node = 0; node < kLeaves; ++node) {
    terms.nodes.push_back({Op{absl::StrCat(node % 10, std::string(7000, 'x'))}});
    terms.roots.push_back(node);
  }
  const SaturateResult result = Must(client_.Saturate("", terms, {}));
  EXPECT_EQ(result.summary.rows, 10);
  ASSERT_EQ(result.classes.ids.size(), kLeaves);
  for (uint32_t node = 10; node < kLeaves; ++node) ASSERT_EQ(result.classes.ids[node], result.classes.ids[node % 10]);
}

TEST_F(RulesTest, SearchesByTextAndByNodes) {
  Must(client_.RunEgglog("e",
                         R"((datatype T (Leaf i64 f64 bool String)) (Leaf -1 0.5 true "s") (Leaf 2 1.5 false "t"))",
                         {.egraph = EGraphView()}));
  const SearchResult typed = Must(client_.Search(Resident{"e"}, "(= leaf (Leaf i f b s)) (< i 0)"));
  ASSERT_EQ(typed.matches, 1);
  EXPECT_EQ(typed.stop_reason, StopReason::kCompleted);
  const auto is = [](const char* name, ValueType type, const char* sort) {
    return ::testing::FieldsAre(name, type, sort);
  };
  ASSERT_THAT(typed.columns, ElementsAre(is("leaf", ValueType::kClass, "T"), is("i", ValueType::kI64, "i64"),
                                         is("f", ValueType::kF64, "f64"), is("b", ValueType::kBool, "bool"),
                                         is("s", ValueType::kString, "String")));
  EXPECT_THAT(absl::MakeConstSpan(typed.values).subspan(1, 3),
              ElementsAre(UINT64_MAX, std::bit_cast<uint64_t>(0.5), 1));
  EXPECT_EQ(typed.strings.at(typed.values.at(4)), "s");

  const Pattern literals{.nodes = {{int64_t{2}}, {1.5}, {false}, {std::string("t")}, {Op{"Leaf"}, {0, 1, 2, 3}}},
                         .query = {.terms = {4}}};
  EXPECT_EQ(Must(client_.Search(Resident{"e"}, literals)).matches, 1);
  const SearchResult cut = Must(client_.Search(Resident{"e"}, "(Leaf i f b s)", {.max_matches = 1}));
  EXPECT_EQ(cut.stop_reason, StopReason::kMatchLimit);
  EXPECT_THAT(Must(client_.Search(Choice(), "(f x x)", {.as_text = true})).texts, ElementsAre("top", "mid"));
}

TEST_F(RulesTest, ExtractsTreesDagsAndVariants) {
  const Extraction tree = Must(client_.Extract(Choice())).extraction;
  EXPECT_THAT(tree.roots.ids, ElementsAre(3, 4));
  EXPECT_THAT(tree.costs, ElementsAre(6, INFINITY));
  EXPECT_THAT(tree.nodes, ElementsAre(1, kNoTerm));
  EXPECT_THAT(tree.terms.eclass.ids, ElementsAre(1, 3));
  EXPECT_THAT(tree.terms.op.ids, ElementsAre(1, 4));
  EXPECT_THAT(tree.terms.children_len, ElementsAre(0, 1));
  EXPECT_THAT(tree.terms.children, ElementsAre(0));

  Must(client_.UploadEGraph("e", Choice()));
  const auto top = [&](const ExtractionOptions& options) {
    return Must(client_.Extract(Resident{"e"}, {.roots = {.names = {"top"}}, .extraction = options, .as_names = true}))
        .extraction;
  };
  const Extraction dag = top({.model = CostModel::kDag});
  EXPECT_EQ(dag.total_cost, 4);
  EXPECT_THAT(dag.terms.op.names, ElementsAre("a", "h", "f"));
  EXPECT_THAT(dag.terms.eclass.names, ElementsAre("A", "mid", "top"));
  EXPECT_THAT(dag.terms.row_names, ElementsAre("ra", "rh", "rf"));
  const Extraction variants = top({.variants = 5, .omit_terms = true});
  EXPECT_THAT(variants.variant_counts, ElementsAre(2));
  EXPECT_THAT(variants.costs, ElementsAre(6, 7));
  EXPECT_THAT(variants.terms.children_len, IsEmpty());
  EXPECT_THAT(top({.op_costs = {{"g", INFINITY}, {OpNumber{0}, 0}}}).costs, ElementsAre(3));

  Must(client_.RunEgglog("n", "(datatype T (Num i64)) (let $n (Num 7))", {.egraph = EGraphView()}));
  const TermDag number = Must(client_.Extract(Resident{"n"}, {.roots = {.names = {"$n"}}})).extraction.terms;
  EXPECT_THAT(number.literal_nodes, ElementsAre(0));
  EXPECT_THAT(number.literals, ElementsAre("7"));
}

}  // namespace
}  // namespace knaster::client
