#include "tests/faults/scenario.h"

#include "base/status_macros.h"
#include "client/cpp/program_builder.h"

namespace knaster::faults {
namespace {

using client::Client;
using client::Resident;
using Steps = std::vector<ScenarioStep>;

client::Change NotDurable() { return {.retention = {.durable = false}}; }

template <typename Call>
void Add(Steps& steps, const char* name, const Call& call) {
  steps.push_back({name, [call](const Client& client) { return call(client).status(); }});
}

void AddEGraphs(Steps& steps) {
  // a, b, f(a) and f(b).
  const client::EGraph terms{
      .rows = {.eclass = {0, 1, 2, 3}, .op = {0, 1, 2, 2}, .children_len = {0, 0, 1, 1}, .children = {0, 1}},
      .roots = {3},
      .op_names = {"a", "b", "f"}};
  const client::EGraph row{.rows = {.eclass = {4}, .op = {2}, .children_len = {1}, .children = {3}}};
  const client::Rule collapse{
      .nodes = {{client::PatternVariable{"x"}}, {client::Op{"f"}, {0}}}, .query = {.terms = {1}}, .unions = {{0, 1}}};
  Add(steps, "UploadEGraph", [=](const Client& c) { return c.UploadEGraph("terms", terms); });
  Add(steps, "ForkImage", [](const Client& c) { return c.ForkImage("terms", "fork", {NotDurable()}); });
  Add(steps, "AddRows", [=](const Client& c) { return c.AddRows("terms", row); });
  Add(steps, "Canonicalize",
      [](const Client& c) { return c.Canonicalize("terms", {.merges = {{.ids = {0}}, {.ids = {1}}}}); });
  Add(steps, "ListClasses", [](const Client& c) { return c.ListClasses("terms", {.ids = {2}}); });
  Add(steps, "DownloadEGraph", [](const Client& c) { return c.DownloadEGraph("terms"); });
  Add(steps, "Extract", [](const Client& c) { return c.Extract(Resident{"terms"}); });
  Add(steps, "Saturate", [=](const Client& c) { return c.Saturate("fork", {}, {collapse}); });
  Add(steps, "SetRetention", [](const Client& c) { return c.SetRetention("fork", {.durable = true}); });
  Add(steps, "RunEgglog", [](const Client& c) {
    return c.RunEgglog(
        "sums",
        "(datatype E (Num i64) (Add E E)) (rewrite (Add (Num a) (Num b)) (Num (+ a b))) (let $e (Add (Num 1) (Num 2)))",
        {.egraph = client::EGraphView()});
  });
  Add(steps, "RunEgglog again", [](const Client& c) { return c.RunEgglog("sums", "(run 2) (check (= $e (Num 3)))"); });
  Add(steps, "Search", [](const Client& c) { return c.Search(Resident{"sums"}, "(Num n)"); });
  Add(steps, "RunEgglog with facts", [](const Client& c) {
    return c.RunEgglog("sums",
                       "(relation edge (i64 i64)) (rule ((edge a b) (edge b c)) ((edge a c))) (edge 0 1) (push)");
  });
  const std::vector<int64_t> from = {1, 2};
  const std::vector<int64_t> to = {2, int64_t{1} << 40};
  Add(steps, "UploadFacts", [=](const Client& c) { return c.UploadFacts("sums", "edge", {from, to}); });
  Add(steps, "RunEgglog on the facts",
      [](const Client& c) { return c.RunEgglog("sums", "(run 2) (check (edge 0 2))"); });
  Add(steps, "DownloadFacts", [](const Client& c) { return c.DownloadFacts("sums", "edge"); });
  Add(steps, "DeleteImage", [](const Client& c) { return c.DeleteImage("fork"); });
}

void AddGraphs(Steps& steps) {
  const client::Graph graph{.sources = {0, 1, 1}, .targets = {1, 2, 3}};
  Add(steps, "UploadGraph", [=](const Client& c) { return c.UploadGraph("graph", graph); });
  Add(steps, "EditGraph", [](const Client& c) {
    return c.EditGraph("graph", {.remove = {{.ids = {1}}, {.ids = {3}}}, .add = {{.ids = {2}}, {.ids = {3}}}});
  });
  Add(steps, "Reach", [](const Client& c) { return c.Reach("graph", {.ids = {0}}, {.keep = {"reached"}}); });
  Add(steps, "Step", [](const Client& c) { return c.Step("graph", {.ids = {0}}, {.keep = {"next", NotDurable()}}); });
  Add(steps, "FindPath", [](const Client& c) { return c.FindPath("graph", {.ids = {0}}, {.ids = {3}}); });
  Add(steps, "BatchReach", [](const Client& c) { return c.BatchReach("graph", {.ids = {0, 2}}); });
  Add(steps, "ExportImage and ImportImage", [](const Client& c) -> absl::StatusOr<client::ImageResult> {
    KNASTER_ASSIGN_OR_RETURN(const client::ExportImageResult exported, c.ExportImage("graph"));
    return c.ImportImage("imported", exported.data);
  });
}

void AddTheRest(Steps& steps) {
  const client::DataflowProblem problem{.node_counts = {2},
                                        .local_fact_counts = {1},
                                        .entries = {0},
                                        .exits = {1},
                                        .edges = {0, 1, 0},
                                        .flows = {0, 0, 1},
                                        .seeds = {0, 0}};
  const client::Regions regions{{0, 0, 1}, {5, 1, 1}, {9, 6, 2}};
  client::ProgramBuilder b(1);
  for (const char* name : {"x", "y"}) b.InOut<uint32_t>(name).AtomicAdd(0, 7);
  const v1::Program program = b.Build();

  Add(steps, "UploadProblem", [=](const Client& c) { return c.UploadProblem("problem", problem); });
  Add(steps, "Solve", [](const Client& c) { return c.Solve("problem"); });
  Add(steps, "UploadRegions", [=](const Client& c) { return c.UploadRegions("regions", regions); });
  Add(steps, "MergeRegions",
      [](const Client& c) { return c.MergeRegions(Resident{"regions"}, {.keep = {"regions"}}); });
  Add(steps, "UploadBuffer", [](const Client& c) { return c.UploadBuffer("words", std::vector<uint8_t>(70'000, 1)); });
  Add(steps, "CompileProgram", [=](const Client& c) { return c.CompileProgram(program, {.keep = {"program"}}); });
  Add(steps, "Dispatch", [](const Client& c) {
    return c.Dispatch({{.program = "program", .grid = {{1, 1, 1}}}},
                      {{"x", Resident{"words"}}, {"y", Resident{"reached"}}}, {.in_place = true});
  });
  Add(steps, "Explode", [](const Client& c) {
    return c.Explode(
        client::ExplodeRules{.num_procs = 1, .blocks_per_proc = 2, .facts_per_proc = 2, .intra_edges = {0, 0, 1}},
        {.keep = {"exploded"}});
  });
}

}  // namespace

std::vector<ScenarioStep> Scenario() {
  Steps steps;
  AddEGraphs(steps);
  AddGraphs(steps);
  AddTheRest(steps);
  return steps;
}

}  // namespace knaster::faults
