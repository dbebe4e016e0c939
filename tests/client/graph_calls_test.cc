// Batched reach, matched calls and edits against a real daemon.
#include <numeric>
#include <thread>

#include "tests/client/test_daemon.h"

namespace knaster::client {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::Must;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// a and b call x, which flows to y, which returns to ra and rb.
Graph TwoCallers() {
  return {.sources = {0, 1, 2, 3, 3},
          .targets = {2, 2, 3, 4, 5},
          .kinds = {1, 1, 4, 2, 2},
          .sites = {1, 2, 0, -1, -2},
          .node_names = {"a", "b", "x", "y", "ra", "rb"},
          .kind_names = {"call", "ret"},
          .site_names = {"s1", "s2"}};
}

class GraphCallsTest : public ::testing::Test {
 protected:
  GraphCallsTest() { Must(client_.UploadGraph("g", TwoCallers())); }

  ReachResult Matched(std::string_view image, const std::string& source) {
    return Must(client_.Reach(image, {.names = {source}}, {.format = NodeSetFormat::kNames, .matched_calls = true}));
  }

  test::TestDaemon daemon_;
  const Client& client_ = daemon_.client;
};

TEST_F(GraphCallsTest, ABatchGivesListsCountsAndTables) {
  const BatchReachResult lists = Must(client_.BatchReach("g", {.ids = {3, 4}}));
  EXPECT_THAT(lists.counts, ElementsAre(3, 1));
  EXPECT_THAT(lists.nodes.ids, ElementsAre(3, 4, 5, 4));
  EXPECT_THAT(Must(client_.BatchReach("g", {.names = {"ra", "x", "b"}},
                                      {.source_offsets = {0, 0, 2, 3},
                                       .filter = EdgeFilter{.allow_names = {"call", "ret"}},
                                       .backward = true,
                                       .max_depth = 1,
                                       .format = NodeSetFormat::kBitset}))
                  .table,
              ElementsAre(0, 0b11111, 0b10));
  EXPECT_THAT(
      Must(client_.BatchReach(
               "g", {.ids = {0, 1, 2}},
               {.matched_calls = true, .sinks = IdsView{.names = {"rb", "ra"}}, .format = NodeSetFormat::kNames}))
          .nodes.names,
      ElementsAre("ra", "rb", "rb", "ra"));
  EXPECT_THAT(Must(client_.BatchReach("g", {.ids = {0}}, {.sinks = IdsView()})).counts, ElementsAre(0));
  EXPECT_THAT(Must(client_.BatchReach("g", {})).counts, IsEmpty());

  EXPECT_THAT(client_.BatchReach("g", {.ids = {0, 6}}), FailsWith(StatusCode::kNotFound, "sources[1]"));
  EXPECT_THAT(client_.BatchReach("g", {}, {.sinks = IdsView{.ids = {9}}}),
              FailsWith(StatusCode::kNotFound, "sinks[0]"));
  EXPECT_THAT(client_.BatchReach("g", {.ids = {0}}, {.source_offsets = {0, 2}}),
              FailsWith(StatusCode::kInvalidArgument, "source_offsets[1] is 2"));
  EXPECT_THAT(client_.BatchReach("g", {}, {.max_depth = 1, .matched_calls = true}),
              FailsWith(StatusCode::kInvalidArgument, "max_depth"));
}

TEST_F(GraphCallsTest, SummariesStayWithTheImageUntilAnEdit) {
  EXPECT_EQ(Matched("g", "a").statistics.cache_hits, 0);
  Must(client_.ForkImage("g", "fork"));
  EXPECT_EQ(Matched("g", "b").statistics.cache_hits, 1);
  Must(client_.EditGraph("g", {.add = {{.ids = {3}}, {.ids = {5}}, {}, {-1}}}));
  const ReachResult edited = Matched("g", "a");
  EXPECT_EQ(edited.statistics.cache_hits, 0);
  EXPECT_THAT(edited.nodes.names, ElementsAre("a", "x", "y", "ra", "rb"));
  const ReachResult forked = Matched("fork", "a");
  EXPECT_EQ(forked.statistics.cache_hits, 1);
  EXPECT_THAT(forked.nodes.names, ElementsAre("a", "x", "y", "ra"));
  EXPECT_THAT(client_.Reach("g", {}, {.with_depths = true, .matched_calls = true}),
              FailsWith(StatusCode::kInvalidArgument, "with_depths"));
}

TEST_F(GraphCallsTest, AnEditTranslatesNames) {
  Must(client_.ForkImage("g", "fork"));
  const auto edit = [&] {
    return client_.EditGraph(
        "g",
        {.remove = {{.names = {"y"}}, {.names = {"ra"}}, {1}, {-1}, {"ret"}, {"s1"}},
         .add = {{.names = {"c", "y"}}, {.names = {"x", "rc"}}, {2, 1}, {1, -2}, {"store", "call"}, {"s3", "s2"}},
         .new_node_names = {"alone"}},
        {.change = {.expected_version = 1, .request_id = "once"}});
  };
  const EditGraphResult result = Must(edit());
  EXPECT_THAT((std::array{result.image.version, result.removed_edges, result.added_edges, result.added_nodes}),
              ElementsAre(2, 1, 2, 3));
  EXPECT_TRUE(Must(edit()).statistics.replayed);
  EXPECT_EQ(Must(client_.DownloadGraph("g")).graph,
            (Graph{.node_count = 9,
                   .offsets = {0, 1, 2, 3, 5, 5, 5, 5, 6, 6},
                   .targets = {2, 2, 3, 5, 8, 2},
                   .kinds = {1, 1, 4, 2, 8, 1},
                   .sites = {1, 2, 0, -2, -2, 3},
                   .node_names = {"a", "b", "x", "y", "ra", "rb", "alone", "c", "rc"},
                   .kind_names = {"call", "ret", "4", "store"},
                   .site_names = {"s1", "s2", "s3"}}));
  EXPECT_EQ(Must(client_.DownloadGraph("fork")).graph.node_names, TwoCallers().node_names);
}

TEST_F(GraphCallsTest, ARefusedEditChangesNothing) {
  const Graph before = Must(client_.DownloadGraph("g")).graph;
  const auto edit = [&](const GraphEdit& what) { return client_.EditGraph("g", what); };
  const auto invalid = [](const char* text) { return FailsWith(StatusCode::kInvalidArgument, text); };
  EXPECT_THAT(edit({.remove = {{.ids = {0, 0}}, {.ids = {2, 3}}}, .add = {{.names = {"new"}}, {.ids = {0}}}}),
              FailsWith(StatusCode::kNotFound, "remove[1]: there is no edge from node 0 to node 3"));
  EXPECT_THAT(edit({.remove = {{.names = {"a"}}, {.names = {"x"}}, {3}, {}, {"call", "other"}}}),
              FailsWith(StatusCode::kNotFound, "with that kind"));
  EXPECT_THAT(edit({.remove = {{.ids = {2}}, {.ids = {3}}, {}, {1}, {}, {"other"}}}),
              FailsWith(StatusCode::kNotFound, "with that site"));
  EXPECT_THAT(edit({.add = {{.ids = {0}}, {.ids = {6}}}}), FailsWith(StatusCode::kNotFound, "add.targets[0]"));
  EXPECT_THAT(edit({.add = {{.ids = {0}}, {}}}), invalid("add.targets has 0 entries"));
  EXPECT_THAT(edit({.add = {{.ids = {0}}, {.ids = {0}}, {}, {INT32_MIN}}}), invalid("the last site is 2"));
  EXPECT_THAT(edit({.add = {{.ids = {0, 0}}, {.ids = {0, 0}}, {~1U, 1}, {}, {"one more"}}}), invalid("32 kinds"));
  EXPECT_THAT(edit({.new_node_names = {"new", "a"}}), invalid("new_node_names[1]"));
  EXPECT_THAT(edit({.new_node_count = 1}), invalid("the nodes have names"));
  EXPECT_THAT(client_.EditGraph("g", {}, {.change = {.expected_version = 2}}),
              FailsWith(StatusCode::kAborted, "version"));
  EXPECT_THAT(client_.EditGraph("absent", {}), FailsWith(StatusCode::kNotFound, "absent"));
  const DownloadGraphResult after = Must(client_.DownloadGraph("g"));
  EXPECT_EQ(after.graph, before);
  EXPECT_EQ(after.image.version, 1);
}

TEST_F(GraphCallsTest, AnEditOfManyPartsGrowsANumberedGraph) {
  std::vector<uint32_t> nodes(300'000);
  std::iota(nodes.begin(), nodes.end(), 0);
  const std::vector<uint32_t> hub(nodes.size());
  Must(client_.UploadGraph("star", {}));
  Must(client_.EditGraph("star", {.add = {{hub}, {nodes}}, .new_node_count = nodes.size()}));
  EXPECT_EQ(Must(client_.BatchReach("star", {.ids = {0}}, {.sinks = IdsView{nodes}})).nodes.ids, nodes);
  EXPECT_THAT(client_.EditGraph("star", {.new_node_count = UINT64_MAX}),
              FailsWith(StatusCode::kInvalidArgument, "at most 4294967295"));
}

// Version v is a chain of v nodes, so a reader that saw part of an edit would count wrongly.
TEST_F(GraphCallsTest, ReadersSeeWholeVersions) {
  constexpr uint32_t kVersions = 20;
  Must(client_.UploadGraph("chain", {.node_count = 1}));
  const std::jthread editor([&] {
    for (uint32_t node = 1; node < kVersions; ++node) {
      Must(client_.EditGraph("chain", {.add = {{.ids = {node - 1}}, {.ids = {node}}}, .new_node_count = 1}));
    }
  });
  for (uint64_t version = 0; version < kVersions;) {
    const BatchReachResult result = Must(client_.BatchReach("chain", {.ids = {0}}));
    version = result.image.version;
    EXPECT_THAT(result.counts, ElementsAre(version));
  }
}

}  // namespace
}  // namespace knaster::client
