// What wrong programs are told, and that no text does worse than that.
#include <gmock/gmock.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/egglog/workspace.h"

namespace knaster::egglog {
namespace {

using ::testing::HasSubstr;
using testing::Scaled;

constexpr std::string_view kDeclarations =
    "(datatype M (N i64) (A M M)) (relation r (i64)) (function f (i64) i64 :no-merge) (let $g (N 0))\n";

struct Case {
  std::string text;
  // On the line after the declarations.
  uint32_t column;
  std::string message;
  std::string offender;
};

void ExpectErrors(absl::StatusCode code, const std::vector<Case>& cases) {
  for (const Case& wrong : cases) {
    SCOPED_TRACE(wrong.text);
    const Diagnostic error = Workspace().Run(absl::StrCat(kDeclarations, wrong.text)).error.value_or(Diagnostic{});
    EXPECT_EQ(error.code, code);
    EXPECT_THAT(error.message, HasSubstr(wrong.message));
    EXPECT_EQ(absl::StrCat(error.location.file, ":", error.location.line, ":", error.location.column, " ", error.text),
              absl::StrCat("t:2:", wrong.column, " ", wrong.offender));
  }
}

TEST(ErrorsTest, Syntax) {
  ExpectErrors(absl::StatusCode::kInvalidArgument,
               {
                   {"(r 1) (check (r 1)\n (r 2)", 7, "never closed", "(check (r 1) (r 2)"},
                   {"(r 1))", 6, "closes nothing", ")"},
                   {"(panic \"é) ", 8, "string is never closed", "\"é) "},
                   {"(panic \"éé\\é\")", 11, "only escapes", "\\é"},
                   {"(r \xFF)", 4, "not UTF-8", ""},
                   {"word", 1, "expected a command", "word"},
                   {"(sort 1)", 7, "expected a name", "1"},
                   {"(relation s i64)", 13, "expected a list of sorts", "i64"},
                   {"(function h () i64)", 1, "exactly one of :merge", "(function h () i64)"},
                   {"(constructor C () M :cost -1)", 27, "not negative", "-1"},
                   {"(rule () () :when ((r 1)))", 13, "expected :ruleset NAME", ":when ((r 1))"},
                   {"(rule () () :naive :unsafe-seminaive)", 20, "only one of", ":unsafe-seminaive"},
                   {"(check (= 1 1 1))", 8, "expected (= TERM TERM)", "(= 1 1 1)"},
                   {"(run rules)", 1, "expected (run [RULESET] NUMBER", "(run rules)"},
                   {"(run-schedule (often))", 15, "expected a rule set, run", "(often)"},
                   {"(print-function r :mode xls)", 19, ":mode csv", ":mode xls"},
                   {"(output \"\" 1)", 9, "name of a file", "\"\""},
                   {"(include \"a.egg\")", 1, "opens no files", "(include \"a.egg\")"},
               });
}

TEST(ErrorsTest, Types) {
  ExpectErrors(absl::StatusCode::kInvalidArgument,
               {
                   {"(A (N 1) 2)", 10, "expected M, but got i64", "2"},
                   {"(N 1 2)", 1, "\"N\" takes 1 argument, but got 2", "(N 1 2)"},
                   {"(B 1)", 1, "no table or primitive \"B\"", "(B 1)"},
                   {"(N ((r 1) 2))", 4, "a call starts with", "((r 1) 2)"},
                   {"(N (+ 1 1.0))", 4, "(i64 i64) or (f64 f64) or (String...), but got (i64 f64)", "(+ 1 1.0)"},
                   {"(check (r x) (A x x))", 17, "expected M, but got i64", "x"},
                   {"(check (= $g 1))", 14, "expected M, but got i64", "1"},
                   {"(check (r (to-f64 x)) (r x))", 11, "expected i64, but got f64", "(to-f64 x)"},
                   {"(fail (check (!= $g 1)))", 14, "two values of one sort", "(!= $g 1)"},
                   {"(rule ((r x)) ((r y)))", 19, "no variable or global \"y\"", "y"},
                   {"(rule ((r (+ x 1))) ())", 14, "\"x\" is not grounded", "x"},
                   {"(birewrite (A x x) x)", 20, "\"x\" is not grounded", "x"},
                   {"(rule ((r x)) ((r (f x))))", 19, "may not look up the function \"f\"", "(f x)"},
                   {"(rule ((r x)) ((let x 1)))", 21, "already has a value", "x"},
                   {"(rule ((r f)) ())", 11, "has the name of a table", "f"},
                   {"(rule ((r g)) ())", 11, "conflicts with the global \"$g\"", "g"},
                   {"(rewrite x $g :when ((= x $g)) :subsume)", 10, "expected a call of a table", "x"},
                   {"(union 1 2)", 1, "values of i64 cannot be united", "(union 1 2)"},
                   {"(union (r 1) (r 2))", 1, "rows of a relation", "(union (r 1) (r 2))"},
                   {"(set (N 1) $g)", 6, "only a function", "(N 1)"},
                   {"(set (f 1) $g)", 12, "expected i64, but got M", "$g"},
                   {"(delete (+ 1 2))", 9, "expected a call of a table", "(+ 1 2)"},
                   {"(extract $g 1.0)", 13, "expected i64", "1.0"},
                   {"(let $g 1)", 6, "already the name of a global", "$g"},
                   {"(ruleset M)", 10, "already the name of a sort", "M"},
                   {"(sort i64)", 7, "already the name of a sort", "i64"},
                   {"(relation min ())", 11, "already the name of a primitive", "min"},
                   {"(relation s (K))", 14, "no sort \"K\"", "K"},
                   {"(constructor C () i64)", 19, "use a function", "i64"},
                   {"(function h () i64 :merge 1.0)", 27, "expected i64", "1.0"},
               });
}

TEST(ErrorsTest, RefusedPartsAreNamed) {
  ExpectErrors(absl::StatusCode::kUnimplemented,
               {
                   {"(sort V (Vec i64))", 9, "containers (Vec) are not supported", "(Vec i64)"},
                   {"(datatype* (T) (sort S (Set T)))", 24, "containers (Set)", "(Set T)"},
                   {"(let $m (map-empty))", 9, "containers (Map)", "(map-empty)"},
                   {"(sort F (UnstableFn (M) M))", 9, "function values", "(UnstableFn (M) M)"},
                   {"(datatype T (Q BigRat))", 16, "big numbers (BigRat)", "BigRat"},
                   {"(check (= x (bigint 1)))", 13, "big numbers", "(bigint 1)"},
                   {"(fail (prove (r 1)))", 7, "proofs", "(prove (r 1))"},
                   {"(sort S :internal-uf u)", 9, "proofs", ":internal-uf u"},
               });
}

TEST(ErrorsTest, AtRunTime) {
  ExpectErrors(
      absl::StatusCode::kFailedPrecondition,
      {
          {"(check (r 1))", 1, "the check failed", "(check (r 1))"},
          {"(fail (r 1))", 1, "expected to fail", "(fail (r 1))"},
          {"(r (+ 1 1)) (r (/ 1 0)) (r (- 1 1)) (B)", 16, "the primitive \"/\" failed", "(/ 1 0)"},
          {"(r (f 1))", 4, "\"f\" has no such row", "(f 1)"},
          {"(rule () ((r 1) (panic \"a\\nb\"))) (run 1)", 17, "panic \"a\\nb\"", "(panic \"a\\nb\")"},
          {"(set (f 1) 1) (rule () ((set (f 1) 2))) (run 1)", 41, "two values", "(run 1)"},
          {"(function h () i64 :merge (/ old new)) (set (h) 1) (set (h) 0)", 27, "merge of \"h\"", "(/ old new)"},
          {"(run none 1)", 6, "no rule set \"none\"", "none"},
          {"(rule () () :name \"a\") (rule ((r 1)) () :name \"a\")", 24, "has a rule \"a\"",
           "(rule ((r 1)) () :name \"a\")"},
          {"(pop)", 1, "more pops than pushes", "(pop)"},
          {"(input r \"a\")", 10, "was not sent", "\"a\""},
      });
}

TEST(ErrorsTest, ARuleKeepsItsPlaceAcrossRequestsAndInTheCache) {
  Cache cache;
  for (const uint32_t line : {10, 20}) {
    Workspace workspace;
    workspace.cache = &cache;
    workspace.Run(Program{.sources = {{{"rules.egg", line, 5}, "(rule ()\n  ((/ 1 0)))"}}});
    EXPECT_EQ(workspace.Print("(run 1)"),
              absl::StrCat("rules.egg:", line + 1, ":4: the primitive \"/\" failed: (/ 1 0)"));
  }
}

TEST(ErrorsTest, ASyntaxErrorStopsAllCommandsAndATypeErrorTheLaterOnes) {
  EXPECT_EQ(Workspace().Print("(extract 1) (pop 1 2)"), "t:1:13: expected (pop [NUMBER]): (pop 1 2)");
  EXPECT_EQ(Workspace().Print("(extract 1) (extract x)"), "1\nt:1:22: there is no variable or global \"x\": x");
}

TEST(ErrorsTest, DeepAndLongTextGetsAShortAnswer) {
  constexpr size_t kDepth = 100000;
  const auto nested = [](std::string_view open, std::string_view inside) {
    return absl::StrCat(absl::StrJoin(std::vector(kDepth, open), ""), inside, std::string(kDepth, ')'));
  };
  EXPECT_EQ(Workspace().Print(nested("(fail ", "(check)")), "");
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {std::string(kDepth, '('), "never closed"},
           {"(run-schedule " + nested("(seq ", "") + ")", "at most 200 deep"},
           {"(check " + nested("(+ 1 ", "x") + ")", "not grounded"},
           {"(" + std::string(kDepth, 'x') + ")", "no table"}}) {
    const std::string answer = Workspace().Print(text);
    EXPECT_THAT(answer, HasSubstr(message));
    EXPECT_LT(answer.size(), 1000);
  }
  Workspace small({}, 1 << 20);
  EXPECT_REFUSAL(small.Open()->Run(Workspace::ProgramOf(nested("(+ 1 ", "1")), {}).status(), kResourceExhausted,
                 "use less");
}

// Whatever becomes of a program, it runs or gets an error that points into its text.
TEST(FuzzTest, MutatedProgramsRunOrAreRefused) {
  const std::vector<std::string> tokens = absl::StrSplit(
      R"(( datatype M ( N i64 ) ( V String :cost 2 ) ( A M M ) ) ( relation r ( M f64 ) ) ( ruleset s )
         ( function f ( M ) i64 :merge ( max old new ) ) ( let $g ( A ( N 1 ) ( V "x\n" ) ) ) ( r $g 1.5 )
         ( rewrite ( A a b ) ( A b a ) :when ( ( != a b ) ) :ruleset s ) ( birewrite ( N 1 ) ( N 2 ) )
         ( rule ( ( = e ( N n ) ) ( < n 3 ) ( r _ _ ) ) ( ( let m ( + n 1 ) ) ( set ( f e ) m ) ( N m ) ) ) ( push )
         ( run-schedule ( repeat 2 s ( run :until ( N 3 ) ) ) ) ( union $g ( N 2 ) ) ( subsume ( N 1 ) )
         ( fail ( check ( N 9 ) ) ) ( delete ( r $g 1.5 ) ) ( extract $g 2 ) ( print-function f 3 :mode csv ) ( pop )
         ( output "o" $g ( ) true ) ( print-size ) ( print-stats ))",
      absl::ByAnyChar(" \n"), absl::SkipEmpty());
  ASSERT_FALSE(Workspace().Run(absl::StrJoin(tokens, " ")).error.has_value());
  std::mt19937_64 random(1);
  const auto below = [&](size_t bound) { return random() % bound; };
  const auto word = [&](const std::vector<std::string>& among) {
    for (;;) {
      if (const size_t at = below(among.size()); among[at] != "(" && among[at] != ")") return at;
    }
  };
  std::map<absl::StatusCode, int> counts;
  for (uint32_t round = 0; round < Scaled(3000, 200); ++round) {
    std::vector<std::string> mutant = tokens;
    const size_t at = word(mutant);
    const std::array<std::string, 6> changes = {tokens[word(tokens)],
                                                "",
                                                absl::StrCat("(", mutant[at], ")"),
                                                absl::StrCat(mutant[at], " ", tokens[below(tokens.size())]),
                                                mutant[at] + static_cast<char>(random()),
                                                round % 2 == 0 ? "-9223372036854775808" : mutant[at]};
    mutant[at] = changes[below(changes.size())];
    if (below(4) == 0) std::swap(mutant[below(mutant.size())], mutant[below(mutant.size())]);
    std::string text = absl::StrJoin(mutant, " ");
    if (below(16) == 0) text.resize(below(text.size()));
    SCOPED_TRACE(text);
    const std::optional<Diagnostic> error = Workspace().Run(text, {.iterations = 20}).error;
    ++counts[error.has_value() ? error->code : absl::StatusCode::kOk];
    if (!error.has_value()) continue;
    EXPECT_FALSE(error->message.empty());
    EXPECT_THAT(error->location.line, ::testing::AnyOf(1, 2));
    EXPECT_LE(error->location.column, text.size());
  }
  EXPECT_GT(counts[absl::StatusCode::kOk], 0);
  EXPECT_GT(counts[absl::StatusCode::kInvalidArgument], 0);
}

}  // namespace
}  // namespace knaster::egglog
