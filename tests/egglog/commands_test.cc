// What commands do, and what they print.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tests/egglog/workspace.h"

namespace knaster::egglog {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Scaled;
using ::testing::StartsWith;
using testing::Unwrap;

constexpr std::string_view kMath = "(datatype Math (Num i64) (Var String) (Add Math Math) (Mul Math Math :cost 5))\n";
constexpr std::string_view kCounter = "(relation n (i64)) (n 0) (rule ((n x)) ((n (+ x 1))) :name \"count\")\n";

std::string Print(std::string_view text) { return Workspace().Print(text); }
std::string PrintMath(std::string_view text) { return Print(absl::StrCat(kMath, text)); }

TEST(CommandsTest, RewritesAndExtractsTheCheapestTerm) {
  EXPECT_EQ(PrintMath(R"(
    (let $e (Mul (Var "x") (Add (Num 1) (Num 1))))
    (rewrite (Add (Num a) (Num b)) (Num (+ a b)))
    (birewrite (Mul x (Num 2)) (Add x x))
    (run 5)
    (extract $e)
    (extract $e 9)
    (print-size)
    (print-size Num))"),
            "(Add (Var \"x\") (Var \"x\"))\n"
            "(\n   (Add (Var \"x\") (Var \"x\"))\n   (Mul (Var \"x\") (Num 2))\n)\n"
            "((Add 2)\n (Mul 2)\n (Num 2)\n (Var 1))\n2\n");
}

TEST(CommandsTest, EvaluatesEveryPrimitive) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"(+ 2 3)", "5"},
      {"(- 2 3)", "-1"},
      {"(* -2 3)", "-6"},
      {"(/ -7 2)", "-3"},
      {"(% -7 2)", "-1"},
      {"(& 6 3)", "2"},
      {"(| 6 3)", "7"},
      {"(^ 6 3)", "5"},
      {"(<< 3 2)", "12"},
      {"(>> -8 1)", "-4"},
      {"(not-i64 0)", "-1"},
      {"(log2 9)", "3"},
      {"(abs -4)", "4"},
      {"(min 2 +3)", "2"},
      {"(max 2 3)", "3"},
      {"(< 1 2)", "()"},
      {"(> 2 1)", "()"},
      {"(<= 2 2)", "()"},
      {"(>= 2 2)", "()"},
      {"(!= 1 2)", "()"},
      {"(bool-= 1 1)", "true"},
      {"(bool-< 1 1)", "false"},
      {"(bool-> 2 1)", "true"},
      {"(bool-<= 2 1)", "false"},
      {"(bool->= 1 2)", "false"},
      {"(bool-!= 1.0 1.0)", "false"},
      {"(value-eq () ())", "()"},
      {"(ordering-min 4 4)", "4"},
      {"(ordering-max 4 4)", "4"},
      {"(+ 1.5 .5)", "2.0"},
      {"(- 1. 2e0)", "-1.0"},
      {"(* 1e20 10.0)", "1000000000000000000000"},
      {"(/ 1.0 4.0)", "0.25"},
      {"(% 5.5 2.0)", "1.5"},
      {"(^ 2.0 10.0)", "1024.0"},
      {"(neg inf)", "-inf"},
      {"(abs -1.5)", "1.5"},
      {"(exp 0.0)", "1.0"},
      {"(log 1.0)", "0.0"},
      {"(sqrt 9.0)", "3.0"},
      {"(min 1.0 NaN)", "1.0"},
      {"(max 1.0 NaN)", "NaN"},
      {"(< inf NaN)", "()"},
      {"(>= NaN NaN)", "()"},
      {"(to-f64 3)", "3.0"},
      {"(to-i64 -2.9)", "-2"},
      {"9223372036854775808", "9223372036854776000"},
      {"(not true)", "false"},
      {"(and true false)", "false"},
      {"(or)", "false"},
      {"(or true)", "true"},
      {"(or false false true)", "true"},
      {"(xor true true)", "false"},
      {"(=> false false)", "true"},
      {"(=> true false)", "false"},
      {"(guard true)", "()"},
      {"(+)", R"("")"},
      {R"((+ "a"))", R"("a")"},
      {R"((+ "a" "\"" "\\"))", R"("a\"\\")"},
      {R"((replace "abab" "b" "cc"))", R"("accacc")"},
      {R"((count-matches "aaa" "aa"))", "1"},
      {"(to-string -3)", R"("-3")"},
      {"(to-string 1.5)", R"("1.5")"},
  };
  Workspace workspace;
  for (const auto& [term, value] : cases) {
    EXPECT_EQ(workspace.Print(absl::StrCat("(extract ", term, ") (check (= ", term, " ", value, "))")), value + "\n")
        << term;
  }
  for (const std::string_view term :
       {"(/ 1 0)", "(% 1.0 0.0)", "(+ 9223372036854775807 1)", "(<< 1 64)", "(log2 0)", "(sqrt -1.0)", "(log 0.0)",
        "(< 1 1)", "(>= 1.0 2.0)", "(!= 1 1)", "(guard false)"}) {
    EXPECT_EQ(workspace.Print(absl::StrCat("(fail ", term, ") (fail (check ", term, "))")), "") << term;
  }
}

TEST(CommandsTest, FactsMayComeInAnyOrder) {
  EXPECT_EQ(Print(R"(
    (relation r (i64 f64))
    (rule ((= z (* y 2.0)) (= y (to-f64 x)) (> x 0) (= x w) (= 3 w)) ((r x z)))
    (rule ((= x 1) (= x 2)) ((panic "one is two")))
    (run 1)
    (check (r 3 6.0) (r _ _))
    (fail (check (r x y) (= x (+ x 1))))
    (print-size r))"),
            "1\n");
}

TEST(CommandsTest, MergesFunctionValues) {
  EXPECT_EQ(PrintMath(R"(
    (function low (Math) i64 :merge (min old new))
    (function sum () i64 :merge (+ old new))
    (function both () Math :merge (Add old new))
    (set (low (Num 1)) 7) (set (low (Num 2)) 4) (union (Num 1) (Num 2))
    (extract (low (Num 1)))
    (set (sum) 2) (set (sum) 2) (set (sum) (* (sum) 10))
    (extract (sum))
    (set (both) (Var "a")) (set (both) (Var "a")) (set (both) (Var "b"))
    (extract (both)))"),
            "4\n44\n(Add (Var \"a\") (Var \"b\"))\n");
}

TEST(CommandsTest, JoinedActionsBehaveAsSeparateOnes) {
  EXPECT_EQ(
      PrintMath(R"(
    (function f (i64) Math :no-merge)
    (union (Num 1) (Num 2)) (let $same (bool-!= (Num 1) (Num 2))) (extract $same)
    (union (Num 3) (Num 4)) (set (f 0) (Num 3)) (set (f 0) (Num 4))
    (set (f 1) (Num 5)) (let $five (f 1)) (extract $five)
    (Num 6) (delete (Num 6)) (fail (check (Num 6)))
    (Num 7) (delete (Num 7)) (Num 7) (check (Num 7))
    (set (f 2) (Num 8))
    (set (f 2) (Num 9))
    (union (Num 8) (Num 9)))"),
      "false\n(Num 5)\nt:10:5: the function \"f\" is :no-merge, but got two values for one row: (set (f 2) (Num 9))");
}

TEST(CommandsTest, ADeletedRowThatIsUnitedWithAVariableMovesToItsClass) {
  EXPECT_EQ(PrintMath(R"(
    (let $old (Add (Num 1) (Num 1)))
    (let $new (Num 2))
    (let $other (Mul (Num 3) (Num 4)))
    (rule ((Add x x)) ((delete (Add x x)) (union (Add x x) $new)))
    (rewrite (Mul x y) (Num 4))
    (run 1)
    (check (= $new (Add (Num 1) (Num 1))) (!= $old $new) (= $other (Num 4)))
    (print-size Add))"),
            "1\n");
}

TEST(CommandsTest, SubsumedRowsAreCheckedButNeitherMatchedNorExtracted) {
  EXPECT_EQ(PrintMath(R"(
    (let $e (Add (Num 1) (Num 1)))
    (rewrite (Add x x) (Mul x (Num 2)) :subsume)
    (run 1)
    (rule ((Add a b)) ((panic "matched")))
    (run 1)
    (check (Add (Num 1) (Num 1)))
    (extract $e)
    (subsume (Var "new"))
    (print-size Var)
    (fail (extract (Var "new"))))"),
            "(Mul (Num 1) (Num 2))\n1\n");
}

TEST(CommandsTest, PrintsTables) {
  Workspace workspace;
  EXPECT_EQ(workspace.Print(R"(
    (datatype* (A (Wrap B)) (B (Text String) (Secret :unextractable)))
    (constructor Hidden () A :internal-hidden)
    (function flag (B) bool :merge (or old new))
    (function seen (i64) Unit :no-merge)
    (let $w (Wrap (Text "a,b")))
    (set (flag (Secret)) true)
    (set (seen 1) ())
    (print-function Wrap) (print-function flag) (print-function seen 5) (print-function Text 0) (print-function $w)
    (print-function Text :mode csv)
    (print-size)
    (print-function seen :file "rows") (print-function seen :mode csv :file "rows")
    (output "terms" $w 1) (output "terms" 2.0))"),
            "(\n   (Wrap (Text \"a,b\")) -> (Wrap (Text \"a,b\"))\n)\n"
            "(\n   (flag Unextractable) -> true\n)\n"
            "(\n   (seen 1)\n)\n(\n)\n"
            "(\n   ($w) -> (Wrap (Text \"a,b\"))\n)\n"
            "Text,\"\"\"a,b\"\"\",\"(Text \"\"a,b\"\")\"\n"
            "((Secret 1)\n (Text 1)\n (Wrap 1)\n (flag 1)\n (seen 1))\n");
  EXPECT_EQ(workspace.files["rows"], "seen,1\n");
  EXPECT_EQ(workspace.files["terms"], "(Wrap (Text \"a,b\"))\n1\n2.0\n");
}

TEST(CommandsTest, PrintsStatisticsThatSurvivePop) {
  Workspace workspace;
  const std::string text = workspace.Print(absl::StrCat(kCounter, R"(
    (push) (rule ( (n   9) ; never
      ) ()) (run 3) (pop) (print-stats) (print-stats :file "json"))"));
  EXPECT_THAT(text, StartsWith("Overall statistics:\n"));
  EXPECT_THAT(text, ::testing::ContainsRegex("Rule count: search and apply [0-9.]+s, num matches 3\n"));
  EXPECT_THAT(text, HasSubstr("Rule (rule ((n 9)) ()): "));
  EXPECT_THAT(text, HasSubstr("Ruleset : search "));
  EXPECT_THAT(workspace.files["json"],
              HasSubstr(R"json("num_matches_per_rule":{"(rule ((n 9)) ())":0,"count":3})json"));
}

TEST(CommandsTest, FollowsSchedules) {
  EXPECT_EQ(Print(R"(
    (relation a (i64)) (relation b (i64)) (ruleset grow) (ruleset copy)
    (unstable-combined-ruleset both grow later) (unstable-combined-ruleset later copy both grow)
    (rule ((a x) (< x 20)) ((a (+ x 1))) :ruleset grow)
    (rule ((a x)) ((b x)) :ruleset copy)
    (a 0)
    (run-schedule (repeat 2 (repeat 2 grow) (run copy))) (print-size b)
    (run both 1) (print-size)
    (run grow 100 :until (a 9)) (print-size a)
    (run-schedule (saturate (seq grow copy)) (repeat 1000000000000 grow) (saturate)) (print-size b))"),
            "5\n((a 6)\n (b 5))\n10\n21\n");
}

TEST(CommandsTest, NaiveRulesFireEveryTimeAndMayLookUp) {
  EXPECT_EQ(Print(R"(
    (function once () i64 :merge (+ old new)) (function often () i64 :merge (max old new))
    (set (often) 0)
    (rule () ((set (once) 1)))
    (rule () ((let next (+ (often) 1)) (set (often) next)) :naive)
    (run 4) (extract (once)) (extract (often)))"),
            "1\n4\n");
}

TEST(CommandsTest, PopRestoresRowsDeclarationsAndWhatRulesHaveSeen) {
  Workspace workspace;
  EXPECT_EQ(workspace.Print(absl::StrCat(kCounter, "(push 2) (relation t (String)) (t \"a\") (let $g 1) (run 2)")), "");
  State copy = Unwrap(workspace.state.Clone());
  egraph::EGraph copied = Unwrap(egraph::Clone(*workspace.device, workspace.egraph));
  constexpr std::string_view kRest = R"(
    (print-size) (pop) (print-size)
    (function t () i64 :no-merge) (let $g "again") (run 1) (print-size) (extract $g)
    (pop) (fail (pop)) (print-size n))";
  constexpr std::string_view kPrinted = "((n 3)\n (t 1))\n((n 1))\n((n 2)\n (t 0))\n\"again\"\n1\n";
  EXPECT_EQ(workspace.Print(kRest), kPrinted);
  workspace.state = std::move(copy);
  workspace.egraph = std::move(copied);
  EXPECT_EQ(workspace.Print(kRest), kPrinted);
  EXPECT_EQ(workspace.Print("(push 1000000000000) (n 5) (pop 1000000000000) (print-size n)"), "1\n");
}

TEST(CommandsTest, FailExpectsErrorsAtRunTimeAndTakesNothingBack) {
  EXPECT_EQ(PrintMath(R"(
    (function f () i64 :no-merge) (unstable-combined-ruleset all) (rewrite (Num 0) (Num 1))
    (fail (let $x (f))) (fail (panic "p")) (fail (run none 1)) (fail (print-size g)) (fail (subsume (f)))
    (fail (rule () () :ruleset all)) (fail (rewrite (Num   0) (Num 1))) (fail (extract 1 -1)) (fail (fail (Num 2)))
    (fail (Add (Num 3) (Num (/ 1 0))))
    (let $y 4) (extract $y) (print-size Num))"),
            "4\n2\n");
}

TEST(CommandsTest, ReadsInputFilesAsUsersSaveThem) {
  const auto run = [](std::string_view contents) {
    Program program = Workspace::ProgramOf(R"(
      (function f (String f64) i64 :merge (+ old new)) (input f "f.tsv")
      (print-size f) (extract (f "a b" 1.0)))");
    program.inputs["f.tsv"] = contents;
    Workspace workspace;
    const Outcome outcome = workspace.Run(program);
    return outcome.error.has_value() ? std::string(outcome.error->ToStatus().message()) : workspace.files[""];
  };
  EXPECT_EQ(run("a b\t1\t2\nc\t0.5\t3\na b\t1.0\t4\n"), "2\n6\n");
  EXPECT_EQ(run("\xEF\xBB\xBF"
                "a b\t1\t2\r\n\r\n\t\t\r\n c \t0.5\t 3\r\na b\t1.0\t4"),
            "2\n6\n");
  EXPECT_EQ(run("a\t1\t2\r\né\t1,5\t2"), "f.tsv:2:3: expected an f64: 1,5");
  EXPECT_EQ(run("a,1,2"), "f.tsv:1:1: expected 3 fields between tabs, but got 1: a,1,2");
  EXPECT_EQ(run("a\t1\t2\n\xE9\t1\t2"), "f.tsv:2:1: this is not UTF-8 text; save it as that");
}

TEST(CommandsTest, KeepsAnInputRowOfEmptyStrings) {
  Program program = Workspace::ProgramOf(R"(
    (relation s (String String)) (input s "s.tsv") (check (s "" "") (s "a" "")) (print-size s))");
  program.inputs["s.tsv"] = "a\t\r\n\t\r\n\r\n \n";
  Workspace workspace;
  EXPECT_FALSE(workspace.Run(program).error.has_value());
  EXPECT_EQ(workspace.files[""], "2\n");
}

TEST(CommandsTest, InputAgreesWithEgglogOnBlanksAndFloats) {
  // The number of rows, if `facts` are among them.
  const auto rows = [](std::string_view sorts, std::string_view contents, std::string_view facts) {
    const std::string text =
        absl::StrCat("(relation r (", sorts, ")) (input r \"r\") (check ", facts, ") (print-size r)");
    Program program = Workspace::ProgramOf(text);
    program.inputs["r"] = contents;
    Workspace workspace;
    const Outcome outcome = workspace.Run(program);
    return outcome.error.has_value() ? std::string(outcome.error->ToStatus().message()) : workspace.files[""];
  };
  EXPECT_EQ(rows("String String", "\u2003a\u00A0\t b c\u3000\r\n\t\n", R"((r "a" "b c") (r "" ""))"), "2\n");
  EXPECT_EQ(rows("String", "a\n\nb\n", R"((r "a") (r "") (r "b"))"), "3\n");
  EXPECT_EQ(rows("String", "a\r\r\nb\rc\n", R"((r "a"))"), "2\n");
  EXPECT_EQ(rows("String", "", ""), "0\n");
  EXPECT_EQ(rows("f64", "nan\n-NAN\n+Infinity\n1e999\n-INF\n.5\n2.\n1e-999\n",
                 "(r NaN) (r inf) (r -inf) (r 0.5) (r 2.0) (r 0.0)"),
            "6\n");
  for (const char* text : {"0x10", "nan(1)", "infinit", "1e", "+-1", "1 2"}) {
    EXPECT_THAT(rows("f64", text, ""), HasSubstr("expected an f64")) << text;
  }
  // egglog has no lines that end in CR.
  EXPECT_EQ(rows("i64", "+1\r2\r", "(r 1) (r 2)"), "2\n");
}

TEST(CommandsTest, ReadsProgramsAsUsersSaveThem) {
  EXPECT_EQ(Print("\xEF\xBB\xBF; é\r\n(extract\t1);\r(extract\xC2\xA0\"a;\\n(\")\r\n; no end"), "1\n\"a;\n(\"\n");
  EXPECT_EQ(Print(""), "");
}

TEST(CommandsTest, TellsWhyItStopped) {
  const auto reason = [](std::string_view text) { return Workspace().Run(absl::StrCat(kCounter, text)).stop_reason; };
  EXPECT_EQ(reason(""), StopReason::kFinished);
  EXPECT_EQ(reason("(run 3)"), StopReason::kFinished);
  EXPECT_EQ(reason("(run 9 :until (n 3))"), StopReason::kGoalReached);
  EXPECT_EQ(reason("(run 9 :until (n 3)) (ruleset none) (run none 1)"), StopReason::kSaturated);
}

TEST(CommandsTest, ALimitStopsTheRulesAndNoOtherCommand) {
  const auto run = [](const Options& options, StopReason reason) {
    Workspace workspace;
    const Outcome outcome = workspace.Run(
        absl::StrCat(kCounter, "(n -2)\n(run-schedule (saturate (run)))\n(run 5) (check (n x)) (print-size n)"),
        options);
    EXPECT_FALSE(outcome.error.has_value());
    EXPECT_EQ(outcome.stop_reason, reason);
    EXPECT_EQ(outcome.stopped_at.value_or(Location{.line = 0}).line, 3);
    EXPECT_EQ(workspace.files[""], absl::StrCat(outcome.size.rows, "\n"));
    return outcome.size.rows;
  };
  EXPECT_EQ(run({.iterations = 4}, StopReason::kIterationLimit), 7);
  EXPECT_EQ(run({.limits = {.rows = 10}}, StopReason::kRowLimit), 10);
  EXPECT_EQ(run({.limits = {.rows = 1}}, StopReason::kRowLimit), 2);
  EXPECT_EQ(run({.limits = {.bytes = 1}}, StopReason::kMemoryLimit), 2);
  EXPECT_EQ(run({.limits = {.deadline = absl::Now()}}, StopReason::kTimeLimit), 2);
}

TEST(CommandsTest, NoCheckOrExtractionOutlastsItsAllowance) {
  for (const std::string_view command :
       {"(check (n 0))", "(fail (check (n 0)))", "(fail (check (n -1)))", "(extract (A))", "(fail (extract (A)))",
        "(extract (A) 2)", "(print-function n)", "(output \"f\" (A))"}) {
    Workspace workspace;
    const Outcome outcome = workspace.Run(absl::StrCat(kCounter, "(datatype T (A)) (run 9) (print-size n)\n", command),
                                          {.limits = {.deadline = absl::Now()}, .allowance = absl::ZeroDuration()});
    const Diagnostic error = outcome.error.value_or(Diagnostic{});
    EXPECT_REFUSAL(error.ToStatus(), kResourceExhausted, "t:3:1: the time limit");
    EXPECT_EQ(error.text, command);
    EXPECT_THAT(workspace.files, ElementsAre(::testing::Pair("", "1\n")));
  }
}

TEST(CommandsTest, ReportsProgressAndStopsWhenTheCallerDoes) {
  Workspace workspace;
  std::vector<std::string> reports;
  const auto report = [&](const IterationReport& progress) {
    reports.push_back(absl::StrCat(progress.iteration, " ", progress.size.rows, " ", progress.rules.at(0).name, " ",
                                   progress.rules.at(0).report.matches));
    return reports.size() < 2 ? absl::OkStatus() : absl::CancelledError("gone");
  };
  const Program program = Workspace::ProgramOf(absl::StrCat(kCounter, "(fail (run 9))"));
  EXPECT_REFUSAL(workspace.Open()->Run(program, {.on_progress = report}).status(), kCancelled, "gone");
  EXPECT_THAT(reports, ElementsAre("1 2 count 1", "2 3 count 1"));
}

TEST(CommandsTest, CachesRulesByTheirTextAndTheDeclarationsBeforeThem) {
  Cache cache;
  const auto run = [&](std::string_view declarations, std::string_view expected) {
    Workspace workspace;
    workspace.cache = &cache;
    const Outcome outcome = workspace.Run(absl::StrCat(declarations, "(birewrite (A) $g) (A) (run 1) (extract $g)"));
    EXPECT_EQ(workspace.files[""], expected);
    return std::pair(outcome.rules_compiled, outcome.rules_from_cache);
  };
  using Counts = std::pair<uint64_t, uint64_t>;
  EXPECT_EQ(run("(datatype T (A) (B :cost 2)) (let $g (B))", "(A)\n"), Counts(2, 0));
  EXPECT_EQ(run("(datatype T (A) (B :cost 0))\n(let $g (B))", "(B)\n"), Counts(0, 2));
  EXPECT_EQ(run("(datatype T (B :cost 2) (A)) (let $g (B))", "(A)\n"), Counts(2, 0));
  EXPECT_EQ(run("(datatype T (A) (B :cost 2)) (let $f 1) (let $g (B))", "(A)\n"), Counts(2, 0));
}

TEST(CommandsTest, StateAnswersForGlobalsAndCosts) {
  Workspace workspace;
  EXPECT_TRUE(workspace.state.plain());
  EXPECT_EQ(workspace.Print(absl::StrCat(kMath, "(let $a (Num 1)) (let b 2)")), "");
  EXPECT_FALSE(workspace.state.plain());
  EXPECT_EQ(workspace.state.RootOf("b"), 1);
  EXPECT_EQ(workspace.state.RootOf("Num"), std::nullopt);
  EXPECT_EQ(workspace.state.GlobalOf(0), "$a");
  EXPECT_EQ(workspace.state.GlobalOf(2), "");
  EXPECT_THAT(workspace.state.OpCosts(), ElementsAre(::testing::IsNan(), ::testing::IsNan(), ::testing::IsNan(), 5));
  EXPECT_EQ(workspace.state.host_bytes(), workspace.host_budget.used());
}

// Quadratic work at these sizes would pass the test's time limit, and recursion its stack.
TEST(ScaleTest, LoadsAndPrintsADeepTerm) {
  const uint32_t depth = Scaled(100000, 2000);
  std::string term;
  for (uint32_t level = 0; level < depth; ++level) term += "(S ";
  absl::StrAppend(&term, "(Z)", std::string(depth, ')'));
  EXPECT_TRUE(Print(absl::StrCat("(datatype N (Z) (S N)) (let $n ", term, ") (print-size S) (extract $n)")) ==
              absl::StrCat(depth, "\n", term, "\n"));
}

TEST(ScaleTest, LoadsManyActionsInFewBlocks) {
  const uint32_t count = Scaled(100000, 2000);
  std::string text = "(datatype N (Z) (S N)) (function f (N) i64 :no-merge) (let $n0 (Z))\n";
  for (uint32_t at = 1; at <= count; ++at) {
    absl::StrAppend(&text, "(let $n", at, " (S $n", at - 1, ")) (set (f $n", at, ") ", at, ")\n");
  }
  Workspace workspace;
  EXPECT_EQ(workspace.Print(absl::StrCat(text, "(extract $n2) (extract (f (S $n", count - 1, ")))")),
            absl::StrCat("(S (S (Z)))\n", count, "\n"));
  EXPECT_LT(workspace.device->counters().host_waits, 1000);
}

TEST(ScaleTest, RefusesToPrintAnExponentialTerm) {
  std::string text = "(datatype T (L) (P T T)) (let $t0 (L))";
  for (int at = 1; at <= 80; ++at) absl::StrAppend(&text, "(let $t", at, " (P $t", at - 1, " $t", at - 1, "))");
  EXPECT_THAT(Print(text + "(extract $t80)"), HasSubstr("more than 1 GiB"));
}

}  // namespace
}  // namespace knaster::egglog
