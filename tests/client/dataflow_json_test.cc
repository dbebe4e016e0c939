#include "client/formats/dataflow_json.h"

#include "absl/strings/str_replace.h"
#include "client/formats/detection.h"
#include "tests/client/files.h"

namespace knaster::formats {
namespace {

using client::DataflowProblem;
using test::Must;
using ::testing::ElementsAre;

// Names are used before they are defined.
constexpr char kProblem[] = R"({"seeds": [["m0", 0]],
 "edges": [{"from": "m0", "to": "m1", "flow": [["0", "x"]]},
           {"from": "m1", "to": "m2", "kill": ["y"], "flow": null},
           {"from": "i0", "to": "i1", "flow": [["0", "p"], ["0", "p"]]}],
 "calls": [{"site": "m1", "callee": "id", "return": "m2", "in": [["x", "p"]], "out": [["x", "y"]], "kill_in": ["g"]}],
 "procedures": [{"name": "main", "nodes": ["m0", "m1", "m2"], "entry": "m0", "exits": ["m2"]},
                {"name": "id", "nodes": ["i0", "i1"], "entry": "i0", "exits": ["i1"]}],
 "globals": ["g", "g"]})";

Input Changed(std::string_view from, std::string_view to) { return File(absl::StrReplaceAll(kProblem, {{from, to}})); }

DataflowProblem WrittenAndRead(const DataflowProblem& problem) {
  return Must(ReadDataflowJson(File(Written([&](Output& output) { WriteDataflowJson(problem, output); }))));
}

TEST(DataflowJson, NumbersFactsByProcedureAndSharesEqualFunctions) {
  const DataflowProblem expected = {.global_count = 1,
                                    .node_counts = {3, 2},
                                    .local_fact_counts = {2, 2},
                                    .entries = {0, 3},
                                    .exits = {2, 4},
                                    .edges = {0, 1, 0, 1, 2, 1, 3, 4, 0},
                                    .calls = {1, 1, 2, 2, 3},
                                    .flows = {0, 0, 2, 2, 2, 2, 3, 3, 3},
                                    .kills = {1, 3, 2, 1},
                                    .seeds = {0, 0},
                                    .procedure_names = {"main", "id"},
                                    .node_names = {"m0", "m1", "m2", "i0", "i1"},
                                    .global_names = {"g"},
                                    .local_fact_names = {"x", "y", "p", "x"}};
  EXPECT_EQ(Must(ReadDataflowJson(File(kProblem))), expected);
  EXPECT_EQ(Must(ReadDataflowJson(File("\xEF\xBB\xBF" + absl::StrReplaceAll(kProblem, {{"\n", "\r\n"}})))), expected);
}

TEST(DataflowJson, IsWrittenWithoutLoss) {
  DataflowProblem problem = Must(ReadDataflowJson(File(kProblem)));
  problem.backward = problem.unbalanced_returns = true;
  problem.node_names[1] = "a \"quoted\"\\\n\xC3\xA9";
  problem.local_fact_counts[1] = 3;
  problem.local_fact_names.emplace_back("unused");
  EXPECT_EQ(WrittenAndRead(problem), problem);

  problem.procedure_names = problem.node_names = problem.global_names = problem.local_fact_names = {};
  const DataflowProblem numbered = WrittenAndRead(problem);
  EXPECT_THAT(numbered.local_fact_names, ElementsAre("2", "3", "2", "3", "4"));
  EXPECT_EQ(numbered.flows, problem.flows);
  EXPECT_EQ(WrittenAndRead({}), DataflowProblem());
}

TEST(DataflowJson, ErrorsNameTheLineAndTheCause) {
  const std::vector<std::array<const char*, 3>> cases = {
      {R"("to": "m2")", R"("to": "m9")", R"(f:3: node "m9" is not in any procedure)"},
      {R"([["m0", 0]])", R"([["id", 0]])", R"(f:1: node "id" is not in any procedure)"},
      {R"("to": "m2")", R"("to": "i1")", R"(f:3: the edge from "m1" to "i1" crosses from procedure "main" to "id")"},
      {R"(["i0", "i1"])", R"(["i0", "m1"])", R"(f:7: node "m1" is in two procedures, "main" and "id")"},
      {R"(["i0", "i1"])", R"(["i0", "i0"])", R"(f:7: node "i0" is listed twice in procedure "id")"},
      {R"("callee": "id")", R"("callee": "di")", R"(f:5: the call at "m1" has the unknown callee "di")"},
      {R"("return": "m2")", R"("return": "i1")", R"(f:5: the call at "m1" in procedure "main" returns to "i1")"},
      {R"("name": "id")", R"("name": "main")", R"(f:7: procedure "main" is defined twice)"},
      {R"("entry": "i0")", R"("entry": "m0")", R"(f:7: the entry "m0" of procedure "id" is not one of its nodes)"},
      {R"(["m2"])", R"(["end"])", R"(f:6: the exit "end" of procedure "main" is not one of its nodes)"},
      {R"("entry": "i0",)", "", R"(f:7: a procedure needs "entry")"},
      {R"("procedures")", R"("procs")", R"(f:1: a dataflow problem needs "procedures")"},
      {R"("kill")", R"("Kill")", R"(f:3: "Kill" must be spelled "kill")"},
      {R"("flow": null)", R"("kill": [])", R"(f:3: "kill" is given twice)"},
      {R"([["0", "x"]])", R"([["x"]])", "f:2: a pair of facts, [from, to], must have 2 names, but has 1"},
      {R"([["0", "x"]])", R"(["0", "x"])", "f:2: a pair of facts, [from, to], must be an array"},
      {R"("globals")", R"("backward": "yes", "globals")", R"(f:8: "backward" must be true or false)"},
  };
  for (const auto& [from, to, message] : cases) EXPECT_THAT(ReadDataflowJson(Changed(from, to)), Refused(message));
  const std::string whole = kProblem;
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(ReadDataflowJson(File(whole.substr(0, size))), Refused("f:")) << size;
  }
}

TEST(DataflowJson, WarnsOnceOfEachUnknownKey) {
  std::vector<std::string> warnings;
  Must(ReadDataflowJson(Changed("\"flow\"", "\"gen\""), {.warn = [&](const auto& text) { warnings.push_back(text); }}));
  EXPECT_THAT(warnings, ElementsAre(R"(f:2: "gen" is ignored; the keys of an edge are from, to, flow, kill)"));
}

TEST(DataflowJson, IsToldFromOtherJson) {
  EXPECT_EQ(DetectFormat(Changed("\"x\"", "\"eclass\"")), Format::kDataflowJson);
  EXPECT_EQ(DetectFormat(File(R"({"nodes": {"procedures": {"op": "f", "eclass": "c"}}})")), Format::kEGraphJson);
  EXPECT_EQ(DetectFormat(File(R"({"num_procs": 1, "procedures": ["main"]})")), Format::kExplodeRules);
}

}  // namespace
}  // namespace knaster::formats
