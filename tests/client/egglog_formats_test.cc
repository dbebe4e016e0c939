// The files around saturation and extraction: programs, costs, terms and drawings.
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/formats/egglog_output.h"
#include "client/formats/egglog_program.h"
#include "client/formats/egraph_dot.h"
#include "client/formats/op_costs.h"
#include "client/formats/term_writer.h"
#include "tests/client/files.h"

namespace knaster::formats {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using test::FailsWith;
using test::Must;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;

// Each test works in an empty folder, since a program's paths begin there.
class EgglogFiles : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::string folder = TemporaryPath(::testing::UnitTest::GetInstance()->current_test_info()->name());
    fs::create_directories(folder + "/facts");
    fs::current_path(folder);
  }
  void TearDown() override { fs::current_path(before_); }

  static void Save(const std::string& path, const std::string& text) { std::ofstream(path) << text; }
  static std::string Contents(const std::string& path) { return std::string(Must(Input::Read(path)).bytes()); }

  static absl::StatusOr<LoadedProgram> Load(const std::string& text, const std::string& fact_directory = "") {
    Save("main.egg", text);
    return ReadEgglogProgram({"main.egg"}, fact_directory);
  }

  static std::vector<std::string> Sources(const std::string& text) {
    std::vector<std::string> sources;
    for (const client::EgglogSource& source : Must(Load(text)).program.sources) {
      sources.push_back(absl::StrCat(source.file, ":", source.line, ":", source.column, " ", source.text));
    }
    return sources;
  }

 private:
  fs::path before_ = fs::current_path();
};

TEST_F(EgglogFiles, IncludesAreCutOutAndTheRestKeepsItsPlace) {
  Save("a.egg", "(a)\n(include \"b \\\"2\\\".egg\")");
  Save("b \"2\".egg", "(b)");
  EXPECT_THAT(Sources("(é) ( include\n \"a.egg\" ) (é)(include \"./b \\\"2\\\".egg\")\n(z)"),
              ElementsAre("main.egg:1:1 (é) ", "a.egg:1:1 (a)\n", "b \"2\".egg:1:1 (b)", "a.egg:2:24 ",
                          "main.egg:2:11  (é)", "b \"2\".egg:1:1 (b)", "main.egg:2:40 \n(z)"));
}

TEST_F(EgglogFiles, OnlyCommandsNameFiles) {
  const std::string text = R"egg(; (include "no")
    (let s "(include \"no\") ; )") (f (include "no") (input r "no") (output "no") :file "no")
    (fail (check (output "no"))) (print-function f (g :file "no")) (include "no)egg";
  const LoadedProgram loaded = Must(Load(text));
  ASSERT_EQ(loaded.program.sources.size(), 1);
  EXPECT_EQ(loaded.program.sources[0].text, text);
  EXPECT_THAT(loaded.program.files, IsEmpty());
  EXPECT_THAT(loaded.destinations, IsEmpty());
}

TEST_F(EgglogFiles, ReadsTextAsEditorsSaveIt) {
  Save("t.tsv",
       "\xEF\xBB\xBF"
       "1\t2\r\n3\t4\r");
  const client::EgglogProgram program = Must(Load("\xEF\xBB\xBF; c\r(input\u00A0t \"t.tsv\")\r\n")).program;
  EXPECT_EQ(program.sources.at(0).text, "; c\n(input\u00A0t \"t.tsv\")\n");
  EXPECT_THAT(program.files, ElementsAre(Pair("t.tsv", "1\t2\r\n3\t4\r")));
  EXPECT_THAT(Load("(a)\n; caf\xE9\n"), Refused("main.egg:2: this is not UTF-8"));
}

TEST_F(EgglogFiles, RefusalsPointAtTheCommand) {
  Save("a.egg", "\n (include \"b.egg\")");
  Save("b.egg", "(include \"facts/../a.egg\")");
  EXPECT_THAT(Load("(include \"a.egg\")"), Refused("b.egg:1:1: the includes form a cycle (a.egg -> b.egg -> a.egg)"));
  EXPECT_THAT(Load("\n  (include \"c.egg\")"), Refused("main.egg:2:3: cannot include c.egg: No such file"));
  EXPECT_THAT(Load("(include \"facts\")"), Refused("facts: Is a directory: (include \"facts\")"));
  EXPECT_THAT(Load("(input r \"-\")"), Refused("main.egg:1:1: cannot read ./-: No such file"));
  EXPECT_THAT(Load("(output \"no/f\" 1)"), Refused("main.egg:1:1: cannot write no/f: No such file"));
  EXPECT_THAT(Load("(print-stats :file \"facts\")"), Refused("cannot write facts: Is a directory"));
  EXPECT_THAT(Load("(output \"\" 1)"), Refused("name is empty"));
  EXPECT_THAT(Load("(output \"f\" 1) (input r \"./f\")"),
              Refused("main.egg:1:16: cannot read ./f: the program writes"));
  EXPECT_THAT(Load("(output \"f\" 1) (print-stats :file \"f\")", "facts"), Refused("one file in output and another"));
  EXPECT_THAT(Must(Load("(fail (fail (input r \"absent\")))")).program.files, IsEmpty());
}

TEST_F(EgglogFiles, IncludesThatDoubleAreRefused) {
  for (int i = 0; i < 40; ++i) {
    const std::string include = absl::StrCat("(include \"", i + 1, "\")");
    Save(absl::StrCat(i), include + include);
  }
  Save("40", "");
  EXPECT_THAT(Load("(include \"0\")"), Refused("at most 100000 includes"));
  Save("40", std::string(1 << 20, ' '));
  EXPECT_THAT(Load("(include \"0\")"), Refused("at most 1073741824 bytes"));
}

TEST_F(EgglogFiles, DeepNestingNeedsNoStack) {
  constexpr size_t kDepth = 1'000'000;
  Save("t", "1");
  std::string fails;
  for (size_t i = 0; i < kDepth; ++i) fails += "(fail ";
  const std::string closing(kDepth, ')');
  const std::string text = absl::StrCat(std::string(kDepth, '('), closing, fails, "(input r \"t\")", closing);
  EXPECT_THAT(Must(Load(text)).program.files, ElementsAre(Key("t")));
}

TEST_F(EgglogFiles, WritesOnlyWhatTheProgramNames) {
  Save("facts/in", "1");
  Save("facts/log", "old ");
  Save("table", "old ");
  const LoadedProgram loaded =
      Must(Load("(input r \"in\") (output \"log\" 1) (print-function f 3 :mode csv :file \"table\")", "facts"));
  EXPECT_THAT(loaded.program.files, ElementsAre(Pair("in", "1")));
  ProgramFiles files(loaded.destinations);
  const auto write = [&](const client::ProgramOutput& output) { return files.Write(output); };
  EXPECT_EQ(write({"new", "log"}), absl::OkStatus());
  EXPECT_EQ(write({"a", "table", true}), absl::OkStatus());
  EXPECT_EQ(write({"b", "table"}), absl::OkStatus());
  EXPECT_THAT(write({"x", "log", true}), FailsWith(StatusCode::kPermissionDenied, "replace \"log\""));
  for (const char* other : {"in", "main.egg", "./table", "unnamed"}) {
    EXPECT_THAT(write({"x", other}), FailsWith(StatusCode::kPermissionDenied, other));
  }
  EXPECT_EQ(Contents("facts/log"), "old new");
  EXPECT_EQ(Contents("table"), "ab");
  EXPECT_FALSE(fs::exists("unnamed"));
  EXPECT_THAT(ProgramFiles(Destinations{{"full", {"/dev/full"}}}).Write({"x", "full"}),
              FailsWith(StatusCode::kResourceExhausted, "cannot write /dev/full"));
}

std::string Costs(std::string text) {
  std::vector<std::string> costs;
  const ReadOptions options{.warn = [&](const std::string& warning) { costs.push_back(warning); }};
  for (const OpCostRow& row : Must(ReadOpCosts(File(std::move(text)), options))) {
    costs.push_back(absl::StrCat(row.op, "=", FormatCost(row.cost)));
  }
  return absl::StrJoin(costs, " ");
}

TEST(OpCosts, ReadsTablesAsPeopleSaveThem) {
  for (const char* text : {"% 4\n+ 0.5 # cheap\n\n/ inf\n", "Our costs\r\nOp,Cost\r\n%,4\r\n+,.5\r\n,\r\n/,INF\r\n",
                           "\xEF\xBB\xBFnote;cost;name\nx;4;%\n;5e-1;\"+\"\n;Infinity;/"}) {
    EXPECT_EQ(Costs(text), "%=4 +=0.5 /=inf") << text;
  }
  EXPECT_EQ(Costs(""), "");
}

TEST(OpCosts, RefusesWhatIsNoCost) {
  EXPECT_THAT(ReadOpCosts(File("a 1\nb -1")), Refused("f:2: \"-1\" is not a cost"));
  EXPECT_THAT(ReadOpCosts(File("a 1\nb nan")), Refused("f:2: \"nan\" is not a cost"));
  EXPECT_THAT(ReadOpCosts(File("a;1,5")), Refused("with a point"));
  EXPECT_THAT(ReadOpCosts(File("a,1,5")), Refused("with a point"));
  EXPECT_THAT(ReadOpCosts(File("kind price\na 1")), Refused("--header"));
  EXPECT_THAT(ReadOpCosts(File("a 1\na 1")), Refused("f:2: \"a\" has a cost already"));
}

TEST(OpCosts, PrintAsTheShortestDecimalThatReadsBack) {
  const std::pair<double, const char*> cases[] = {{0, "0"},           {23, "23"},
                                                  {100000, "100000"}, {1.206, "1.206"},
                                                  {1e300, "1e+300"},  {0.1 + 0.2, "0.30000000000000004"},
                                                  {5e-324, "5e-324"}, {INFINITY, "inf"}};
  for (const auto& [cost, text] : cases) {
    EXPECT_EQ(FormatCost(cost), text);
    EXPECT_EQ(ParseCost(text), cost);
  }
}

std::string Spelled(const client::TermDag& terms, const std::vector<uint32_t>& roots, bool egglog = false) {
  TermWriter writer(terms, egglog);
  return Written([&](Output& output) {
    for (const uint32_t root : roots) writer.Write(root, output);
  });
}

// x, and then `height` times f of `arity` copies of the node before.
client::TermDag Tower(uint32_t height, uint32_t arity) {
  client::TermDag terms{.op = {.names = {"x"}}, .children_len = {0}};
  for (uint32_t node = 0; node < height; ++node) {
    terms.op.names.emplace_back("f");
    terms.children_len.push_back(arity);
    terms.children.insert(terms.children.end(), arity, node);
  }
  return terms;
}

TEST(Terms, EachOpIsOneToken) {
  const client::TermDag terms{.op = {.names = {"Nil", "\"a b\"", "g(x)\n", "()", "#1#", "f"}},
                              .children_len = {0, 0, 0, 0, 0, 5},
                              .children = {0, 1, 2, 3, 4},
                              .literal_nodes = {3}};
  EXPECT_EQ(Spelled(terms, {5}), R"x((f Nil "a b" "g(x)\n" () "#1#"))x");
  EXPECT_EQ(Spelled(terms, {0, 3}, /*egglog=*/true), "(Nil)()");
}

TEST(Terms, TakeSpaceInProportionToTheirDag) {
  EXPECT_EQ(Spelled(Tower(2, 2), {2}), "(f (f x x) (f x x))");
  std::string expected = "(f x x)";
  for (int label = 199; label > 0; --label) expected = absl::StrCat("(f #", label, "=", expected, " #", label, "#)");
  EXPECT_EQ(Spelled(Tower(200, 2), {200, 200, 2}), expected + expected + "(f (f x x) (f x x))");
  constexpr uint32_t kDepth = 300'000;
  const std::string deep = Spelled(Tower(kDepth, 1), {kDepth});
  EXPECT_EQ(deep.size(), 4 * kDepth + 1);
  EXPECT_EQ(deep.find('x'), 3 * kDepth);
}

std::string Dot(const client::EGraph& egraph, const DotOptions& options = {}) {
  return Written([&](Output& output) { CHECK_OK(WriteEGraphDot(egraph, options, output)); });
}

// Class i + 1 holds f of class i.
client::EGraph Chain(uint32_t classes) {
  client::EGraph chain{.rows = {.eclass = {0}, .op = {0}, .children_len = {0}}, .op_names = {"x", "f"}};
  for (uint32_t id = 1; id < classes; ++id) {
    chain.rows.eclass.push_back(id);
    chain.rows.op.push_back(1);
    chain.rows.children_len.push_back(1);
    chain.rows.children.push_back(id - 1);
  }
  return chain;
}

TEST(Dot, DrawsAClassAsABoxOfRows) {
  const client::EGraph egraph{
      .rows = {.eclass = {4, 4}, .op = {0, 7}, .children_len = {0, 2}, .children = {4, 9}, .subsumed = {1, 0}},
      .roots = {4},
      .op_names = {"\"];x[\\N&lt;\n\\"},
      .classes = {.ids = {4}, .names = {"}\""}}};
  EXPECT_EQ(Dot(egraph), R"(digraph egraph {
  compound=true;
  node [shape=box, style="rounded,filled", fillcolor=white];
  subgraph cluster_4 {
    label="}\"";
    style="bold,rounded";
    r0 [label="\"];x[\\N&amp;lt;\\n\\", fillcolor=lightgray];
    r1 [label="7"];
  }
  subgraph cluster_9 {
    label="9";
    style="dashed,rounded";
    c9 [shape=plaintext, label="no rows"];
  }
  r1 -> r0 [taillabel=1 style=dotted];
  r1 -> c9 [taillabel=2 lhead=cluster_9];
}
)");
}

TEST(Dot, DrawsTheSurroundingsOfAClass) {
  const client::EGraph chain = Chain(5000);
  const std::string dot = Dot(chain, {.around = {100}, .depth = 1});
  for (const char* drawn : {"r101 -> r100 ", "r100 -> r99 ", "r99 -> c98 ", "1 not shown"}) {
    EXPECT_THAT(dot, HasSubstr(drawn));
  }
  for (const char* left_out : {"r102", "r98", "cluster_97"}) EXPECT_THAT(dot, Not(HasSubstr(left_out)));
  const auto refused = [&](const DotOptions& options) {
    return Written([&](Output& output) {
      EXPECT_THAT(WriteEGraphDot(chain, options, output), FailsWith(StatusCode::kOutOfRange, "too large"));
    });
  };
  EXPECT_EQ(refused({}), "");
  EXPECT_EQ(refused({.around = {100}, .depth = UINT32_MAX, .max_rows = 200}), "");
}

}  // namespace
}  // namespace knaster::formats
