#include "tests/storage/every_kind.h"

#include "client/cpp/program_builder.h"
#include "tests/client/checks.h"

namespace knaster::test {
namespace {

using client::Client;
using ::testing::ElementsAre;

client::DataflowProblem Problem() {
  return {.node_counts = {2},
          .local_fact_counts = {1},
          .entries = {0},
          .exits = {1},
          .edges = {0, 1, 0},
          .flows = {0, 0, 1},
          .seeds = {0, 0}};
}

client::Regions Peaks() { return {{0, 0, 1}, {5, 1, 1}, {9, 6, 2}, {"chr1", "chr2"}}; }

// Of three pages.
std::vector<uint8_t> Ones() { return std::vector<uint8_t>(20'000, 1); }

void KeepEGraphs(const Client& client, const client::Change& change) {
  const client::EGraph terms{.rows = {.eclass = {10, 11, 12, 13},
                                      .op = {0, 1, 2, 2},
                                      .children_len = {0, 0, 1, 1},
                                      .children = {10, 11},
                                      .cost = {4, 2, 1, 1},
                                      .names = {"n0", "n1", "n2", "n3"}},
                             .roots = {13},
                             .op_names = {"a", "b", "f"},
                             .classes = {.ids = {10, 11, 12, 13}, .names = {"A", "B", "FA", "FB"}}};
  Must(client.UploadEGraph("terms", terms, {change}));
  Must(client.Canonicalize("terms", {.merges = {{.ids = {10}}, {.ids = {11}}}}));
  Must(client.RunEgglog("sums", R"((datatype E (Num i64) (Add E E))
                                   (function Note (E) String :no-merge)
                                   (rewrite (Add (Num a) (Num b)) (Num (+ a b)))
                                   (let $e (Add (Num 1) (Num 2)))
                                   (set (Note $e) "three"))",
                        {.egraph = client::EGraphView(), .change = change}));
  Must(client.RunEgglog("sums", "(push) (run 2)"));
}

void ExpectEGraphs(const Client& client) {
  const client::EGraph terms = Must(client.DownloadEGraph("terms")).egraph;
  EXPECT_THAT(terms.rows.eclass, ElementsAre(10, 10, 12));
  EXPECT_THAT(terms.rows.cost, ElementsAre(4, 2, 1));
  EXPECT_THAT(terms.rows.names, ElementsAre("n0", "n1", "n2"));
  EXPECT_THAT(terms.op_names, ElementsAre("a", "b", "f"));
  EXPECT_THAT(Must(client.FindRepresentatives("terms", {.names = {"FB"}})).representatives.ids, ElementsAre(12));
  EXPECT_THAT(Must(client.Extract(client::Resident{"terms"})).extraction.costs, ElementsAre(3));
  const char* const program = "(extract $e) (pop) (extract $e) (extract (Note $e)) (run 1) (extract $e)";
  EXPECT_EQ(Must(client.RunEgglog("sums", program, {.dry_run = true})).output,
            "(Num 3)\n(Add (Num 1) (Num 2))\n\"three\"\n(Num 3)\n");
}

}  // namespace

void KeepEveryKind(const Client& client, bool durable) {
  const client::Change change{.retention = {.durable = durable}};
  KeepEGraphs(client, change);
  const client::Graph calls{.sources = {0, 1, 1},
                            .targets = {1, 2, 3},
                            .kinds = {1, 2, 1},
                            .node_names = {"main", "parse", "read", "fail"},
                            .kind_names = {"call", "jump"}};
  Must(client.UploadGraph("calls", calls, {change}));
  Must(client.EditGraph("calls", {.remove = {{.ids = {1}}, {.ids = {3}}}}));
  Must(client.UploadProblem("problem", Problem(), {change}));
  Must(client.UploadRegions("peaks", Peaks(), {change}));
  client::ProgramBuilder b(1);
  b.InOut<uint32_t>("x").AtomicAdd(0, 7);
  Must(client.CompileProgram(b.Build(), {.keep = {"add", change}}));
  Must(client.UploadBuffer("a/../größe", Ones(), {change}));
  Must(client.Dispatch({{.program = "add", .grid = {{1, 1, 1}}}}, {{"x", client::Resident{"a/../größe"}}}));
}

void ExpectEveryKind(const Client& client) {
  std::map<std::string, uint64_t> versions;
  for (const client::ImageInfo& image : Must(client.ListImages())) versions[image.name] = image.version;
  EXPECT_THAT(
      versions,
      ::testing::IsSupersetOf(std::map<std::string, uint64_t>{
          {"a/../größe", 2}, {"add", 1}, {"calls", 2}, {"peaks", 1}, {"problem", 1}, {"sums", 2}, {"terms", 2}}));
  ExpectEGraphs(client);
  const client::Graph calls = Must(client.DownloadGraph("calls")).graph;
  EXPECT_THAT(calls.offsets, ElementsAre(0, 1, 2, 2, 2));
  EXPECT_THAT(calls.targets, ElementsAre(1, 2));
  EXPECT_THAT(calls.kinds, ElementsAre(1, 2));
  EXPECT_THAT(calls.kind_names, ElementsAre("call", "jump"));
  EXPECT_EQ(Must(client.Reach("calls", {.names = {"parse"}})).node_count, 2);
  EXPECT_EQ(Must(client.DownloadProblem("problem")).problem.flows, Problem().flows);
  EXPECT_EQ(Must(client.Solve("problem")).pair_count, 1);
  EXPECT_EQ(Must(client.DownloadRegions("peaks")).regions, Peaks());
  std::vector<uint8_t> bytes = Ones();
  bytes[0] += 7;
  EXPECT_TRUE(Must(client.DownloadBuffer("a/../größe")).data == bytes);
  const auto result = Must(client.Dispatch({{.program = "add", .grid = {{2, 1, 1}}}},
                                           {{.name = "x", .source = client::Zeros<uint32_t>(1), .download = true}}));
  EXPECT_THAT(result.Values<uint32_t>("x"), ElementsAre(14));
}

}  // namespace knaster::test
