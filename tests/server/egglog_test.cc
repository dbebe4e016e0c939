// Egglog's commands across requests, their streamed output, and the other calls on the images that they leave.
#include <cmath>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "client/cpp/exchange.h"
#include "google/protobuf/text_format.h"
#include "knaster/v1/saturation.pb.h"
#include "tests/server/harness.h"
#include "tests/server/rules.h"

namespace knaster::test {
namespace {

using client::Resident;
using client::StopReason;
using ::testing::ElementsAre;
using ::testing::IsSupersetOf;
using ::testing::UnorderedElementsAre;

constexpr char kRunEgglog[] = "/knaster.v1.SaturationService/RunEgglog";
constexpr char kSaturate[] = "/knaster.v1.SaturationService/Saturate";

constexpr char kArithmetic[] = R"(
  (datatype Math (Num i64) (Var String) (Add Math Math) (Mul Math Math :cost 4))
  (function weight (Math) f64 :no-merge)
  (rewrite (Add (Num a) (Num b)) (Num (+ a b)))
  (let $e (Mul (Var "x") (Add (Num 1) (Num 2))))
  (set (weight $e) 0.5))";

constexpr char kCounter[] = "(relation N (i64)) (N 0) (rule ((N n)) ((N (+ n 1))) :name \"next\")\n";

v1::RunEgglogRequest RequestOf(const std::string& text) {
  v1::RunEgglogRequest request;
  request.add_sources()->set_text(text);
  return request;
}

class EgglogTest : public ServiceTest {
 protected:
  std::string Run(const std::string& name, const std::string& text) {
    return Must(knaster().RunEgglog(name, text)).output;
  }

  void Create(const std::string& name, const std::string& text) {
    EXPECT_EQ(Must(knaster().RunEgglog(name, text, {.change = Creating()})).output, "");
  }

  absl::Status Send(v1::RunEgglogRequest request) {
    v1::RunEgglogResponse reply;
    return client::Exchange(knaster().connection(), kRunEgglog, std::move(request), reply);
  }

  // The call has ended its work, although nothing of its reply has been read.
  client::Stream FinishUnread(const v1::RunEgglogRequest& request) {
    client::Stream stream = knaster().connection().Start(kRunEgglog);
    stream.WriteLast(request);
    EXPECT_TRUE(Eventually([&] {
      const std::vector<client::CallInfo> calls = Must(knaster().ListCalls());
      return calls.size() == 1 && calls[0].phase == "sending";
    }));
    EXPECT_EQ(Must(knaster().GetInfo()).running_jobs, 0);
    return stream;
  }

  client::CacheInfo RuleCache() { return Must(knaster().GetInfo()).caches.back(); }
};

TEST_F(EgglogTest, WorkSpansRequestsAndForksGoTheirOwnWay) {
  Create("e", kArithmetic);
  Must(knaster().ForkImage("e", "fork"));
  EXPECT_EQ(Run("e", "(push) (run 5) (extract $e)"), "(Mul (Var \"x\") (Num 3))\n");
  EXPECT_EQ(Run("fork", "(Var \"y\") (print-size Var) (print-size Num)"), "2\n2\n");
  EXPECT_EQ(Run("e", "(print-size Var) (print-size Num) (pop) (print-size Num)"), "1\n3\n2\n");
  EXPECT_EQ(Must(knaster().GetImage("e")).version, 3);

  const auto dry = Must(knaster().RunEgglog("e", "(Num 7) (print-size Num)", {.dry_run = true}));
  EXPECT_EQ(dry.output, "3\n");
  EXPECT_EQ(dry.image.version, 0);
  EXPECT_EQ(Run("e", "(print-size Num)"), "2\n");
  EXPECT_THAT(knaster().RunEgglog("e", "", {.dry_run = true, .change = {.expected_version = 1}}),
              FailsWith(Code::kAborted, "at version 3"));

  EXPECT_EQ(Must(knaster().RunEgglog("e", kArithmetic, {.egraph = client::EGraphView{}})).image.version, 4);
  Must(knaster().DeleteImage("e"));
  Must(knaster().DeleteImage("fork"));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));
}

TEST_F(EgglogTest, AFailureSendsItsOutputAndKeepsNothing) {
  Create("e", kArithmetic);
  std::string output;
  const auto collect = [&](const client::ProgramOutput& piece) {
    output += piece.text;
    return absl::OkStatus();
  };
  const client::EgglogProgram program{{{"first.egg", 1, 1, "(sort New) (Num 9) (print-size Num)"},
                                       {"second.egg", 7, 3, "(check (= (Num 1) (Num 2)))"}}};
  EXPECT_THAT(knaster().RunEgglog("e", program, {.on_output = collect}),
              FailsWith(Code::kFailedPrecondition, "second.egg:7:3"));
  EXPECT_EQ(output, "3\n");
  EXPECT_EQ(Run("e", "(sort New) (print-size Num)"), "2\n");

  EXPECT_THAT(knaster().RunEgglog("new", "(sort S)\n(relation R (T))", {.change = Creating()}),
              FailsWith(Code::kInvalidArgument, "program:2:"));
  EXPECT_THAT(knaster().RunEgglog("new", "(sort V (Vec i64))", {.change = Creating()}),
              FailsWith(Code::kUnimplemented, "Vec"));
  EXPECT_EQ(ImageNames(), Names{"e"});
}

TEST_F(EgglogTest, ALimitKeepsTheWorkAndSaysWhereItStopped) {
  const auto result = Must(knaster().RunEgglog("e", absl::StrCat(kCounter, "(run 3) (run 100) (print-size N)"),
                                               {.limits = {.max_iterations = 10}, .change = Creating()}));
  EXPECT_EQ(result.summary.stop_reason, StopReason::kIterationLimit);
  EXPECT_EQ(result.summary.stopped_at, "program:2:9");
  EXPECT_EQ(result.output, "11\n");
  EXPECT_EQ(Run("e", "(print-size N) (run 1) (print-size N)"), "11\n12\n");
}

TEST_F(EgglogTest, ARetryRepeatsTheOutputAndNotTheWork) {
  Create("e", kCounter);
  for (const bool retry : {false, true}) {
    const auto result = Must(knaster().RunEgglog("e", "(run 1) (print-size N)", {.change = {.request_id = "once"}}));
    EXPECT_EQ(result.output, "2\n");
    EXPECT_EQ(result.image.version, 2);
    EXPECT_EQ(result.statistics.replayed, retry);
  }
}

TEST_F(EgglogTest, FilesAreTheClientsToReadAndWrite) {
  const std::string present = ::testing::TempDir() + "/present.egg", absent = ::testing::TempDir() + "/absent.txt";
  std::ofstream(present) << "1\n";
  const std::string read = absl::StrCat("(relation R (i64)) (input R \"", present, "\")");
  EXPECT_FALSE(knaster().RunEgglog("", read).ok());
  EXPECT_THAT(knaster().RunEgglog("", absl::StrCat("(include \"", present, "\")")).status().message(),
              ::testing::HasSubstr("include"));

  const std::string write = absl::StrCat("(print-size R) (output \"", absent, "\" (+ 1 2))");
  const auto result = Must(knaster().RunEgglog("", {{{.text = read + write}}, {{present, "5\n6\n7\n"}}}));
  EXPECT_EQ(result.output, "3\n");
  EXPECT_THAT(result.files, ElementsAre(::testing::Pair(absent, "3\n")));
  EXPECT_FALSE(std::ifstream(absent).is_open());
}

TEST_F(EgglogTest, RefusesTextThatIsNotAsDeclared) {
  v1::RunEgglogRequest request;
  request.add_sources()->set_inline_bytes(8);
  request.set_data("(sort S)");
  EXPECT_EQ(Send(request), absl::OkStatus());
  request.set_data("(sort)");
  EXPECT_THAT(Send(request), FailsWith(Code::kInvalidArgument, "sources[0].inline_bytes is 8, but data has only 6"));
  request.set_data("(sort S) ");
  EXPECT_THAT(Send(request), FailsWith(Code::kInvalidArgument, "1 bytes that no inline_bytes takes"));
  request.set_data("(sort\n\xE9)");
  EXPECT_THAT(Send(request), FailsWith(Code::kInvalidArgument, "sources[0] is not UTF-8, at byte 6 in its line 2"));
  request.Clear();
  request.add_files()->set_name("a");
  request.add_files()->set_name("a");
  EXPECT_THAT(Send(request), FailsWith(Code::kInvalidArgument, "files[1] repeats the name \"a\""));
}

TEST_F(EgglogTest, OutputWaitsForASlowReaderWhoHoldsNoTurn) {
  std::string line = "\"";
  while (line.size() < 900'000) line += "é€";
  line += "\"\n";
  std::string program = absl::StrCat("(let $s ", line, ")"), expected;
  for (int i = 0; i < 40; ++i) {
    program += "(extract $s)";
    expected += line;
  }
  client::Stream stream = FinishUnread(RequestOf(program));
  std::string output;
  for (v1::RunEgglogResponse part; stream.Read(part);) {
    EXPECT_LT(part.ByteSizeLong(), 2 << 20);
    for (const v1::SaturationEvent& event : part.events()) output += event.output().text();
  }
  EXPECT_EQ(stream.Finish(), absl::OkStatus());
  EXPECT_TRUE(output == expected);
}

TEST_F(EgglogTest, ProgressAddsUpForASlowReader) {
  constexpr uint64_t kIterations = 40;
  std::string program = absl::StrCat(kCounter, "(relation Never (i64))");
  for (int i = 0; i < 1000; ++i) {
    absl::StrAppend(&program, "(rule ((Never ", i, ")) ((N 0)) :name \"", i, std::string(2000, 'n'), "\")");
  }
  v1::RunEgglogRequest request = RequestOf(absl::StrCat(program, "(run ", kIterations, ")"));
  request.set_with_progress(true);
  client::Stream stream = FinishUnread(request);
  uint64_t reports = 0, last = 0, matches = 0;
  for (v1::RunEgglogResponse part; stream.Read(part);) {
    for (const v1::SaturationEvent& event : part.events()) {
      ++reports;
      last = event.progress().iteration();
      EXPECT_EQ(event.progress().rules_size(), 1001);
      for (const v1::RuleProgress& rule : event.progress().rules()) matches += rule.matches();
    }
  }
  EXPECT_EQ(stream.Finish(), absl::OkStatus());
  EXPECT_LT(reports, kIterations);
  EXPECT_EQ(last, kIterations);
  EXPECT_EQ(matches, kIterations);
}

TEST_F(EgglogTest, AReaderWhoNeverComesIsDropped) {
  Start({.flags = {"--idle-timeout", "2", "--max-calls", "1"}});
  std::string program = absl::StrCat("(let $s \"", std::string(900'000, 's'), "\")");
  for (int i = 0; i < 40; ++i) program += "(extract $s)";
  client::Stream stream = FinishUnread(RequestOf(program));
  EXPECT_TRUE(Eventually([&] { return knaster().ListImages().ok(); }));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));
  EXPECT_FALSE(stream.Finish().ok());
}

TEST_F(EgglogTest, RulesAreCompiledOnceInAWorkspace) {
  EXPECT_EQ(Must(knaster().RunEgglog("", kArithmetic)).statistics.cache_hits, 0);
  EXPECT_EQ(Must(knaster().RunEgglog("", kArithmetic)).statistics.cache_hits, 1);
  EXPECT_EQ(Must(Must(knaster().InWorkspace("other")).RunEgglog("", kArithmetic)).statistics.cache_hits, 0);
  EXPECT_EQ(RuleCache().name, "rules");
  EXPECT_EQ(RuleCache().entries, 2);

  // The same rule, where its ops have other numbers.
  const std::vector<client::Rule> rules = {Rewrite("", "(f ?x)", "?x")};
  for (const char* term : {"(f (g a))", "(g (f a))", "(f (g a))"}) {
    const auto result = Must(
        knaster().Saturate("", TermsOf({term}), rules, {.extract = client::ExtractionOptions{}, .as_names = true}));
    EXPECT_EQ(TextOf(result.extraction.terms, result.extraction.nodes.at(0)), "(g a)");
  }
  EXPECT_GE(RuleCache().hits, 2);
}

TEST_F(EgglogTest, TextAndStructuredRulesWorkOnOneEGraph) {
  Create("e", kArithmetic);
  v1::SaturateRequest request;
  request.set_name("e");
  request.add_rulesets("");
  v1::SaturateResponse reply;
  EXPECT_EQ(client::Exchange(knaster().connection(), kSaturate, std::move(request), reply), absl::OkStatus());
  Must(knaster().Saturate("e", {}, {Rewrite("", "(Mul ?x (Num ?n))", "(Add ?x (Mul ?x (Num (- ?n 1))))")},
                          {.limits = {.max_iterations = 1}}));
  Run("e", "(check (= $e (Add (Var \"x\") (Mul (Var \"x\") (Num 2)))))");
  EXPECT_THAT(knaster().Saturate("e", TermsOf({"(Num (Num 1))"}), {}),
              FailsWith(Code::kInvalidArgument, "terms.nodes"));

  client::EGraph chains = TwoChains(3);
  chains.op_names = {"A", "B", "F"};
  const auto result = Must(knaster().RunEgglog(
      "", "(datatype T (A) (B) (F T)) (print-size F) (union (A) (B)) (print-size F)", {.egraph = chains}));
  EXPECT_EQ(result.output, "6\n3\n");
}

TEST_F(EgglogTest, AStructuredRuleSetsSubsumesAndDeletes) {
  Create("e", "(datatype T (Old String) (Gone bool)) (function f (String) f64 :no-merge) (Old \"k\") (Gone true)");
  v1::SaturateRequest request;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(R"(
    name: "e"
    rules {
      nodes: [{text: "k"}, {op: "Old", children: 0}, {boolean: true}, {op: "Gone", children: 2},
              {op: "f", children: 0}, {f64: 2.5}]
      query {terms: [1, 3]}
      sets {left: 4, right: 5}
      subsumptions: 1
      deletions: 3
    })",
                                                            &request));
  v1::SaturateResponse reply;
  EXPECT_EQ(client::Exchange(knaster().connection(), kSaturate, std::move(request), reply), absl::OkStatus());
  EXPECT_EQ(Run("e", "(extract (f \"k\")) (print-size Gone) (print-size Old)"), "2.5\n0\n1\n");
  EXPECT_EQ(Must(knaster().Search(Resident{"e"}, "(Old s)")).matches, 0);
}

TEST_F(EgglogTest, ASearchGivesTypedValues) {
  Create("e", absl::StrCat(kArithmetic, "(Var \"unused\") (Mul (Var \"x\") (Num 5)) (Mul (Var \"y\") (Num 6))"));
  const char* facts = "(= _m (Mul (Var v) (Num n))) (> n 0)";
  const auto found = Must(knaster().Search(Resident{"e"}, facts));
  ASSERT_EQ(found.columns.size(), 3);
  EXPECT_EQ(found.columns[1].type, client::ValueType::kString);
  EXPECT_EQ(found.columns[2].type, client::ValueType::kI64);
  EXPECT_THAT(found.strings, UnorderedElementsAre("x", "y"));
  Names matches;
  for (size_t i = 0; i < found.values.size(); i += 3) {
    matches.push_back(absl::StrCat(found.strings.at(found.values[i + 1]), found.values[i + 2]));
  }
  EXPECT_THAT(matches, UnorderedElementsAre("x5", "y6"));
  EXPECT_THAT(Must(knaster().Search(Resident{"e"}, facts, {.as_text = true})).texts,
              IsSupersetOf({"\"x\"", "5", "\"y\"", "6"}));
  EXPECT_THAT(Must(knaster().Search(Resident{"e"}, "(= w (weight $e))", {.as_text = true})).texts, ElementsAre("0.5"));
}

TEST_F(EgglogTest, ADownloadIsAPlainEGraphWithTheSameCheapestTerms) {
  const auto made = Must(knaster().RunEgglog("e", absl::StrCat(kArithmetic, "(run 1)"), {.change = Creating()}));
  const client::EGraphInfo info = InfoOf(made.image);
  EXPECT_TRUE(info.has_egglog_state);
  EXPECT_EQ(info.rows, 7);
  EXPECT_EQ(info.rows, made.summary.rows);
  EXPECT_EQ(info.classes, made.summary.classes);
  const client::EGraph egraph = Must(knaster().DownloadEGraph("e")).egraph;
  // The value 0.5 of a fact is a literal only in the download.
  ASSERT_EQ(egraph.rows.op.size(), info.rows + info.literals + 1);
  std::map<std::string, double> costs;
  for (size_t row = 0; row < egraph.rows.op.size(); ++row) {
    costs[egraph.op_names.at(egraph.rows.op[row])] = egraph.rows.cost.at(row);
  }
  const std::map<std::string, double> expected = {{"Mul", 4}, {"weight", INFINITY}, {"\"x\"", 1}, {"3", 1}, {"0.5", 1}};
  EXPECT_THAT(costs, IsSupersetOf(expected));

  for (const client::EGraphSource& source : {client::EGraphSource(Resident{"e"}), client::EGraphSource(egraph)}) {
    const client::Extraction best = Must(knaster().Extract(source, {.as_names = true})).extraction;
    EXPECT_THAT(best.costs, ElementsAre(8));
    EXPECT_EQ(TextOf(best.terms, best.nodes.at(0)), "(Mul (Var \"x\") (Num 3))");
  }
  EXPECT_THAT(Must(knaster().Extract(Resident{"e"}, {.as_names = true})).extraction.roots.names, ElementsAre("$e"));

  const Names global = {"$e"};
  const client::TermDag terms = Must(knaster().Extract(Resident{"e"}, {.roots = {.names = global}})).extraction.terms;
  ASSERT_THAT(terms.literals, UnorderedElementsAre("\"x\"", "3"));
  EXPECT_EQ(terms.op.ids.at(terms.literal_nodes.at(0)), UINT32_MAX);
  const Ids literal = {terms.eclass.ids.at(terms.literal_nodes[0])};
  const auto listed = Must(knaster().ListClasses("e", {literal}));
  EXPECT_EQ(listed.op_names.at(listed.rows.op.at(0)), terms.literals[0]);
}

TEST_F(EgglogTest, PlainQuestionsAreAnswered) {
  Create("e", absl::StrCat(kArithmetic, "(let $three (Num 3)) (let $sum (Add (Num 1) (Num 2))) (run 1)"));
  EXPECT_TRUE(Must(knaster().Canonicalize("e")).converged);
  EXPECT_TRUE(Must(knaster().FindEquivalences("e")).equivalences.left.ids.empty());
  const Names left = {"$three", "$three"}, right = {"$sum", "$e"};
  EXPECT_EQ(Must(knaster().TestEquality("e", {{.names = left}, {.names = right}})).equal, (Bytes{1, 0}));
  EXPECT_EQ(Run("e", "(print-size Num)"), "3\n");
}

}  // namespace
}  // namespace knaster::test
