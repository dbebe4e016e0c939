// Where rules, checks and extractions could give a wrong result in silence, they give the right one or an error.
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/server/harness.h"
#include "tests/server/rules.h"

namespace knaster::test {
namespace {

using client::StopReason;

class RuleResultsTest : public ServiceTest {
 protected:
  std::string Print(const std::string& text) { return Must(knaster().RunEgglog("", text)).output; }

  // Makes the image, or replaces it.
  absl::StatusOr<client::RunEgglogResult> Keep(const std::string& name, const std::string& text,
                                               const client::SaturationLimits& limits = {}) {
    return knaster().RunEgglog(name, text, {.egraph = client::EGraphView{}, .limits = limits});
  }
};

TEST_F(RuleResultsTest, ALimitLeavesUnprovedWhatMoreIterationsCouldChange) {
  const std::string program = R"(
    (datatype T (A) (B) (C)) (let $a (A)) (let $b (B)) (union (C) $a)
    (relation e (i64 i64)) (relation given (i64)) (relation open ()) (e 0 1) (given 1) (open)
    (function best () i64 :merge (max old new)) (function fixed () i64 :merge (max old new))
    (function late () i64 :no-merge) (set (best) 0) (set (fixed) 7)
    (rule ((e i j) (< j 50)) ((e j (+ j 1))))
    (rule ((e 49 50)) ((union $a $b) (set (best) 1) (set (late) 1) (delete (open))))
  )";
  const auto run = [&](std::string_view commands) {
    return knaster().RunEgglog("", absl::StrCat(program, commands), {.limits = {.max_iterations = 3}}).status();
  };
  for (const std::string_view claim :
       {"(fail (check (e 49 50)))", "(fail (fail (fail (check (e 49 50)))))", "(fail (check (= $a $b)))",
        "(check (!= $a $b))", "(fail (fail (check (!= $a $b))))", "(check (= true (bool-!= $a $b)))",
        "(check (= (best) 0))", "(check (< (best) 1))", "(check (open))", "(fail (extract (late)))",
        "(fail (let $x (late)))", "(fail (run 1))", "(push) (pop) (fail (check (e 49 50)))",
        "(let $v (best)) (check (= $v 0))", "(given (+ (best) 5)) (check (given 5))",
        "(let $v (best)) (fail (let $w (/ 1 $v)))", "(let $v (bool-!= $a $b)) (check (= $v true))"}) {
    EXPECT_THAT(
        run(absl::StrCat("(run-schedule (saturate (run)))", claim)),
        FailsWith(Code::kFailedPrecondition, "the iteration limit stopped the rules, and left this claim unproved"))
        << claim;
  }
  EXPECT_THAT(run("(fail (run 100))"), FailsWith(Code::kFailedPrecondition, "unproved"));
  EXPECT_THAT(run("(push) (run 100) (pop) (run 1) (fail (check (e 1 2)))"),
              FailsWith(Code::kFailedPrecondition, "unproved"));
  EXPECT_THAT(run("(run 100) (fail (check (!= $a $b)))"), FailsWith(Code::kFailedPrecondition, "expected to fail"));

  EXPECT_EQ(run(R"((run 100) (check (e 2 3) (e x y) (!= x 0)) (check (= $a (C)) (value-eq $a (C))) (check (best))
                   (check (= (fixed) 7)) (fail (check (given 2))) (fail (check (< 2 1))) (fail (panic "p")))"),
            absl::OkStatus());
  EXPECT_EQ(run("(run 100) (set (best) 0) (let $v (fixed)) (push) (let $w (best)) (pop) (check (= $v 7))"),
            absl::OkStatus());
  EXPECT_EQ(run("(push) (run 100) (pop) (fail (check (e 1 2)))"), absl::OkStatus());
  EXPECT_EQ(run("(run 3) (fail (check (e 49 50))) (check (!= $a $b))"), absl::OkStatus());
}

TEST_F(RuleResultsTest, IntegerCostsAreSummedExactly) {
  Must(Keep("e", R"(
    (datatype M (Big :cost 9007199254740992) (One) (Dear M M M :cost 1) (Cheap M :cost 0) (W M :cost 0))
    (let $x (Dear (Big) (One) (One)))
    (union $x (Cheap (W (Big)))))"));
  EXPECT_EQ(Must(knaster().RunEgglog("e", "(extract $x) (extract $x 2) (print-function $x)")).output,
            "(Cheap (W (Big)))\n(\n   (Cheap (W (Big)))\n   (Dear (Big) (One) (One))\n)\n"
            "(\n   ($x) -> (Cheap (W (Big)))\n)\n");
  const auto best = [&](const client::ExtractionOptions& options) {
    const auto result = Must(knaster().Extract(client::Resident{"e"}, {.extraction = options, .as_names = true}));
    return TextOf(result.extraction.terms, result.extraction.nodes.at(0));
  };
  EXPECT_EQ(best({}), "(Cheap (W Big))");
  EXPECT_EQ(best({.model = client::CostModel::kDag}), "(Cheap (W Big))");
  EXPECT_EQ(best({.op_costs = {{"Big", 0x1p60}}}), "(Cheap (W Big))");
  EXPECT_EQ(best({.op_costs = {{"Big", 0x1p60}, {"W", 4}}}), "(Dear Big One One)");

  // The first pair differs in the last bit below 2^64. From there on sums are rounded, and not all equal.
  EXPECT_EQ(Print(R"(
    (datatype M (A :cost 9223372036854775807) (B :cost 9223372036854775806) (P M M :cost 0) (Small))
    (union (P (A) (A)) (P (A) (B))) (extract (P (A) (A)))
    (let $x (P (P (A) (A)) (P (A) (A)))) (union $x (P (P (P (A) (A)) (A)) (Small))) (extract $x)
    (union (Small) (P (B) (A))) (union (Small) (P (B) (B))) (extract (Small) 2))"),
            "(P (A) (B))\n(P (P (P (A) (B)) (A)) (Small))\n(\n   (Small)\n   (P (B) (B))\n)\n");
}

TEST_F(RuleResultsTest, ZeroKeepsItsSignAndEqualsTheOtherZero) {
  EXPECT_EQ(Print(R"(
    (extract (^ -0.0 -1.0)) (extract (to-string (neg 0.0))) (extract (* -1.0 0.0))
    (relation r (f64)) (r 0.0) (r -0.0) (print-size r)
    (check (= 0.0 -0.0) (value-eq (neg 0.0) 0.0) (r -0.0) (r x) (= x (neg x)))
    (fail (check (!= 0.0 -0.0))) (fail (check (< -0.0 0.0)))
    (check (= (ordering-min -1.0 -0.0) (ordering-min -1.0 0.0)))
    (function f () f64 :no-merge) (set (f) -0.0) (set (f) 0.0))"),
            "-inf\n\"-0.0\"\n-0.0\n1\n");
  // Both zeros are made in one launch.
  EXPECT_EQ(Print(R"(
    (relation n (f64)) (relation z (f64)) (n -1.0) (n 1.0) (n 2.0)
    (rule ((n x)) ((z (* x 0.0)))) (run 1) (print-size z))"),
            "1\n");
}

TEST_F(RuleResultsTest, AStoredNegativeZeroOutlastsTheDaemon) {
  const client::LocalDaemonOptions options = {.flags = {"--data-dir", ::testing::TempDir() + "/zero"}};
  Start(options);
  Must(knaster().RunEgglog("e", "(datatype T (Num f64)) (let $z (Num -0.0))",
                           {.egraph = client::EGraphView{}, .change = {.retention = {.durable = true}}}));
  TearDown();
  Start(options);
  EXPECT_EQ(Must(knaster().RunEgglog("e", "(check (= $z (Num 0.0))) (extract $z)")).output, "(Num -0.0)\n");
}

TEST_F(RuleResultsTest, ANaiveRuleRunsOnceForEachWayThatLeadsToIt) {
  const auto program = [](std::string_view option, std::string_view rest) {
    return absl::StrCat("(ruleset a) (unstable-combined-ruleset c0 a a) (function n () i64 :merge (+ old new))",
                        "(set (n) 10) (relation r ()) (r) (rule ((r)) ((set (n) 1)) :ruleset a ", option, ")", rest,
                        "(extract (n))");
  };
  EXPECT_EQ(Print(program(":naive", "(run c0 1)")), "12\n");
  EXPECT_EQ(Print(program("", "(run c0 1)")), "11\n");
  EXPECT_EQ(Print(program(":naive", "(unstable-combined-ruleset d a c0 d c0) (run d 2)")), "20\n");
  std::string doublings;
  for (int i = 0; i < 80; ++i)
    absl::StrAppend(&doublings, "(unstable-combined-ruleset c", i + 1, " c", i, " c", i, ")");
  EXPECT_EQ(Print(program("", doublings + "(run c80 1)")), "11\n");
  EXPECT_THAT(knaster().RunEgglog("", program(":naive", doublings + "(run c80 1)")),
              FailsWith(Code::kInvalidArgument, "more than 4096 times"));
}

TEST_F(RuleResultsTest, EveryMatchMergesItsValueEvenWhereAVariableIsUnused) {
  EXPECT_EQ(Print(R"(
    (relation node (i64)) (relation edge (i64 i64)) (node 1) (edge 1 2) (edge 1 3) (edge 1 4)
    (function degree (i64) i64 :merge (+ old new))
    (rule ((node a) (edge a b)) ((set (degree a) 1)))
    (run 1) (extract (degree 1)))"),
            "3\n");
}

// The second rule has more instructions than one turn, and fewer than two, so it pauses once. It still makes its
// row in the first round, with (B 1), and so before (C (B 1)).
TEST_F(RuleResultsTest, ALongRuleMakesItsRowsInOneOrderOnEveryDevice) {
  constexpr size_t kDepth = 20'000;
  std::string deep;
  for (size_t level = 0; level < kDepth; ++level) deep += "(S ";
  absl::StrAppend(&deep, "(Z)", std::string(kDepth, ')'));
  EXPECT_EQ(Print(absl::StrCat("(datatype T (Z) (S T) (A i64 T) (B i64) (C T)) (relation R (i64)) (R 1) (R 2)",
                               "(let $deep ", deep, ") (rule ((R n)) ((C (B n)))) (rule ((R n)) ((A n ", deep, ")))",
                               "(run 1) (extract (bool-!= (C (B 1)) (ordering-min (A 1 $deep) (C (B 1)))))")),
            "true\n");
}

TEST_F(RuleResultsTest, TheTimeLimitEndsACheckThatWouldTakeYears) {
  std::string numbers = "(relation N (i64))";
  for (int n = 0; n < 1000; ++n) absl::StrAppend(&numbers, "(N ", n, ")");
  const std::string facts = "(N a) (N b) (N c) (N d) (N e) (N f) (< (+ (+ (+ a b) (+ c d)) (+ e f)) 0)";
  for (const std::string& command : {"(check " + facts + ")", "(fail (check " + facts + "))"}) {
    const absl::Status status = Keep("e", absl::StrCat(numbers, "\n", command), {.max_seconds = 0.01}).status();
    EXPECT_THAT(status, FailsWith(Code::kResourceExhausted, "program:2:1: the time limit (limits.max_seconds"));
    EXPECT_THAT(status, FailsWith(Code::kResourceExhausted, command));
  }
  EXPECT_EQ(ImageNames(), Names{});
  const auto until =
      Must(Keep("e", absl::StrCat(numbers, "(run 1 :until ", facts, ") (extract 1)"), {.max_seconds = 0.1}));
  EXPECT_EQ(until.summary.stop_reason, StopReason::kTimeLimit);
  EXPECT_EQ(until.output, "1\n");
}

// The allowance is as long as the limit, so the longer limit is for a slow device.
TEST_F(RuleResultsTest, AfterTheTimeLimitTheBestTermSoFarIsPrinted) {
  const auto result = Must(Keep("e", R"(
    (datatype T (Z) (S T)) (relation N (i64)) (N 0) (let $z (Z)) (union $z (S (Z)))
    (rule ((N n)) ((N (+ n 1)))) (run-schedule (saturate (run))) (check (N 0)) (extract $z))",
                                {.max_seconds = OnCuda() ? 10 : 0.05}));
  EXPECT_EQ(result.summary.stop_reason, StopReason::kTimeLimit);
  EXPECT_EQ(result.output, "(Z)\n");
}

// Every class of a deep chain is a root, so their DAG costs take quadratic time.
TEST_F(RuleResultsTest, TheTimeLimitEndsAnExtraction) {
  // A stop waits for a launch, and on the simulator one over a longer chain takes minutes.
  const bool simulated = Must(knaster().GetInfo()).devices.at(0).name == "cudasim";
  client::EGraph chains = TwoChains(simulated ? 12'000 : 300'000);
  chains.roots = chains.rows.eclass;
  Must(knaster().UploadEGraph("e", chains));
  const client::ExtractionOptions dag = {.model = client::CostModel::kDag};
  const auto ran_out = FailsWith(Code::kResourceExhausted, "extract: the time limit (limits.max_seconds");
  EXPECT_THAT(knaster().Saturate("e", {}, {}, {.limits = {.max_seconds = 0}, .extract = dag}), ran_out);
  EXPECT_EQ(Must(knaster().GetImage("e")).version, 1);
  const std::vector<client::BatchProblem> problems = {{.limits = {.max_seconds = 0}}};
  EXPECT_THAT(Must(knaster().SaturateBatch("e", problems, {}, {.extract = dag})).results.at(0).status, ran_out);
}

// A guard is a term, or two terms around " = " or " != ".
void AddGuard(const std::string& guard, std::vector<client::TermNode>& nodes, client::Query& query) {
  for (const auto& [sign, pairs] : {std::pair(" = ", &query.equal), std::pair(" != ", &query.different)}) {
    const std::vector<std::string> sides = absl::StrSplit(guard, sign);
    if (sides.size() == 2) return pairs->push_back({AddTerm(sides[0], nodes), AddTerm(sides[1], nodes)});
  }
  query.terms.push_back(AddTerm(guard, nodes));
}

client::Rule DropAbsWhen(const std::string& guard) {
  client::Rule rule = Rewrite("abs", "(abs ?x)", "?x");
  AddGuard(guard, rule.nodes, rule.query);
  return rule;
}

class GuardTest : public ServiceTest {
 protected:
  // The best term of the first root.
  absl::StatusOr<std::string> Best(const Names& terms, const std::vector<client::Rule>& rules) {
    const auto result =
        knaster().Saturate("", TermsOf(terms), rules, {.extract = client::ExtractionOptions{}, .as_names = true});
    if (!result.ok()) return result.status();
    return TextOf(result->extraction.terms, result->extraction.nodes.at(0));
  }

  static auto NeverHolds(std::string_view op) {
    return FailsWith(Code::kInvalidArgument, absl::StrCat("can never hold, since no row has the op \"", op, "\""));
  }
};

TEST_F(GuardTest, ARuleWhoseGuardHasNoOpIsRefused) {
  const client::Rule not_negative = DropAbsWhen("(>= ?x 0)");
  EXPECT_THAT(Best({"(abs 5)"}, {not_negative}), NeverHolds(">="));
  EXPECT_THAT(Best({"(abs 5)"}, {not_negative}), FailsWith(Code::kInvalidArgument, "declare its types with egglog"));
  EXPECT_THAT(Best({"(abs 5)"}, {Rewrite("flip", "(>= ?a ?b)", "(<= ?b ?a)"), not_negative}), NeverHolds(">="));
  EXPECT_THAT(Best({"other"}, {not_negative}), NeverHolds(">="));
  EXPECT_THAT(Best({"(abs 5)"}, {DropAbsWhen("(bool-> ?x 0) = true")}), NeverHolds("bool->"));
  EXPECT_THAT(Best({"(abs 4)"}, {DropAbsWhen("(% ?x 2) = 0")}), NeverHolds("%"));
  EXPECT_THAT(Best({"(abs 5)"}, {DropAbsWhen("?x != 0")}), NeverHolds("0"));
  client::Rule positive = DropAbsWhen("(positive ?x)");
  EXPECT_THAT(Best({"(abs 5)"}, {positive}), NeverHolds("positive"));
  std::ranges::reverse(positive.query.terms);
  EXPECT_THAT(Best({"(abs 5)"}, {positive}), NeverHolds("positive"));
}

TEST_F(GuardTest, PatternsMayNameOpsThatAreMissingAndGuardsOpsThatMayCome) {
  EXPECT_EQ(
      Must(Best({"(abs 5)"}, {Rewrite("same", "(>= ?a ?a)", "true"), DropAbsWhen("(< ?x ?y)"), DropAbsWhen("?x = 0")})),
      "(abs 5)");
  EXPECT_EQ(Must(Best({"other"}, {DropAbsWhen("(positive ?x)"), DropAbsWhen("?x != 0")})), "other");
  EXPECT_EQ(Must(Best({"(abs a)", "(>= a 0)"}, {DropAbsWhen("(>= ?x 0)")})), "a");
  EXPECT_EQ(Must(Best({"(abs 5)", "0"}, {DropAbsWhen("?x != 0")})), "5");
  EXPECT_EQ(
      Must(Best({"(abs a)", "(> a 0)"}, {DropAbsWhen("(>= ?x 0)"), Rewrite("weaken", "(> ?a ?b)", "(>= ?a ?b)")})),
      "a");

  const client::EGraph names_only = {.op_names = {"positive"}};
  Must(knaster().Saturate("", TermsOf({"(abs 5)"}), {DropAbsWhen("(positive ?x)")}, {.egraph = names_only}));

  Must(knaster().RunEgglog("typed", "(datatype E (Num i64) (Abs E))", {.egraph = client::EGraphView{}}));
  client::Rule typed = Rewrite("abs", "(Abs (Num ?n))", "(Num ?n)");
  AddGuard("(>= ?n 0)", typed.nodes, typed.query);
  Must(knaster().Saturate("typed", TermsOf({"(Abs (Num 5))"}), {typed}));
  Must(knaster().RunEgglog("typed", "(check (= (Abs (Num 5)) (Num 5)))"));
}

TEST_F(GuardTest, GoalsSearchesAndBatchesAreCheckedToo) {
  EXPECT_THAT(knaster().Saturate("", TermsOf({"(f 5)"}), {}, {.until = PatternOf("(>= 5 0)")}), NeverHolds(">="));
  Must(knaster().Saturate("e", TermsOf({"(f 5)"}), {}, {.egraph = client::EGraphView{}, .until = PatternOf("(g 5)")}));

  const auto search = [&](const std::string& text) { return knaster().Search(client::Resident{"e"}, text); };
  EXPECT_THAT(search("(f x) (>= x 0)"), NeverHolds(">="));
  EXPECT_THAT(search("(f x) (!= x 0)"), NeverHolds("0"));
  for (const char* text : {"(>= x y)", "(f x) (g x)", "(f x) (* x x)"})
    EXPECT_EQ(Must(search(text)).matches, 0) << text;

  const std::vector<client::Rule> rules = {DropAbsWhen("(>= ?x 0)")};
  std::vector<client::BatchProblem> problems = {{TermsOf({"(abs 5)"})}};
  EXPECT_THAT(knaster().SaturateBatch("", problems, rules), NeverHolds(">="));
  problems.push_back({TermsOf({"(abs a)", "(>= a 0)"})});
  problems.push_back({TermsOf({"a"}), PatternOf("(< a 0)")});
  const auto batch = Must(knaster().SaturateBatch("", problems, rules));
  EXPECT_EQ(batch.results.at(0).extraction.costs.at(0), 2);
  EXPECT_EQ(batch.results.at(1).extraction.costs.at(0), 1);
  EXPECT_THAT(batch.results.at(2).status, NeverHolds("<"));
}

}  // namespace
}  // namespace knaster::test
