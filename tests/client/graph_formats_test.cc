// The formats of graphs that are no edge lists.
#include <random>

#include "client/formats/csr_json.h"
#include "client/formats/matrix_market.h"
#include "tests/client/graphs.h"

namespace knaster::formats {
namespace {

using test::Must;

absl::StatusOr<client::Graph> Matrix(const std::string& kind, const std::string& body) {
  KNASTER_ASSIGN_OR_RETURN(GraphFile file,
                           ReadMatrixMarket(File("%%MatrixMarket matrix coordinate " + kind + "\n" + body)));
  return std::move(file.graph);
}

TEST(MatrixMarket, EveryEntryIsAnEdgeWhateverItsValue) {
  const client::Graph graph = Must(Matrix("REAL General", "% c\r\n\r\n4 4 2\r\n\r\n1 2 0\r\n% c\r\n 3\t1 -1e9"));
  EXPECT_EQ(Edges(graph), "1>2 3>1");
  EXPECT_EQ(graph.node_count, 4);
}

TEST(MatrixMarket, FillsInTheOtherTriangle) {
  for (const char* kind : {"pattern symmetric", "integer skew-symmetric", "complex Hermitian"}) {
    EXPECT_EQ(Edges(Must(Matrix(kind, "2 2 2\n2 1 1 1\n2 2 1 1\n"))), "2>1 1>2 2>2") << kind;
  }
}

TEST(MatrixMarket, ErrorsNameTheLineAndTheCause) {
  EXPECT_THAT(Matrix("real general", "3 4 0\n"), Refused("f:2: the matrix is not square"));
  EXPECT_THAT(Matrix("real general", "3 3 99999999999999\n1 1 1\n"), Refused("f:3: the file is truncated"));
  EXPECT_THAT(Matrix("real general", "30 30 1\n1 2"), Refused("f:3: the file is truncated"));
  EXPECT_THAT(Matrix("pattern general", "3 3 1\n1 1\n2 2\n"), Refused("f:4: there are more entries"));
  EXPECT_THAT(Matrix("pattern general", "3 3 1\n0 1\n"), Refused("f:3: entry (0, 1) is out of range"));
  EXPECT_THAT(Matrix("pattern general", "3 3 1\n1 2.5\n"), Refused("f:3: expected a row and a column"));
  EXPECT_THAT(Matrix("pattern general", "4294967296 4294967296 0\n"), Refused("32-bit"));
  EXPECT_THAT(Matrix("pattern diagonal", "1 1 0\n"), Refused("f:1: the symmetry is"));
  EXPECT_THAT(ReadMatrixMarket(File("%%MatrixMarket matrix array real general\n")), Refused("needs coordinate"));
  EXPECT_THAT(ReadMatrixMarket(File("2 2 0\n")), Refused("expected a banner"));
}

TEST(CsrFormats, RoundTrip) {
  const client::Graph graph = {.offsets = {0, 2, 2, 3}, .targets = {1, 1, 0}};
  const std::string json = Written([&](Output& output) { WriteCsrJson(graph, output); });
  EXPECT_EQ(json, "{\"row_ptr\": [0, 2, 2, 3], \"col_idx\": [1, 1, 0]}\n");
  EXPECT_EQ(Must(ReadCsrJson(File(json))), graph);
  EXPECT_EQ(
      Edges(Must(ReadMatrixMarket(File(Written([&](Output& output) { WriteMatrixMarket(graph, output); })))).graph),
      "1>2 1>2 3>1");
}

TEST(Dimacs, ArcsLeadOneWayAndEdgesBoth) {
  EXPECT_EQ(Outcome("f", "c road\n\np sp 4 2\r\nc arcs\na 1 2 70\na 2 4 15"), "1>2 2>4");
  EXPECT_EQ(Outcome("f.txt", "p max 3 1\nn 1 s\nn 3 t\na 1 3 9\n"), "1>3");
  EXPECT_EQ(Outcome("f", "p edge 3 2\ne 1 2\ne 3 3\n"), "1>2 2>1 3>3");
  EXPECT_EQ(Outcome("f", "p col 2 2\ne 1 2\n"), "1>2 2>1");
  EXPECT_EQ(Outcome("f.gr", "p tw 2 1\n1 2\n"), "1>2 2>1");
  EXPECT_EQ(EdgeGraph("p sp 9 0\n").node_count, 9);
  EXPECT_EQ(Outcome("f", "c d\np q 3 4\n"), "c>d p>q");
}

TEST(Dimacs, ErrorsNameTheLineAndTheCause) {
  EXPECT_THAT(Outcome("f", "c\np sp 4 3\na 1 2 7\n"), Fails(2, "truncated"));
  EXPECT_THAT(Outcome("f", "p sp 4 1\na 1 2 7\na 1 3 7\n"), Fails(1, "announces 1 edges, but there are 2"));
  EXPECT_THAT(Outcome("f", "p sp 4 1\na 0 2 7\n"), Fails(2, "out of range"));
  EXPECT_THAT(Outcome("f", "p sp 4 1\nv 1 2 7\n"), Fails(2, "expected \"a U V\""));
  EXPECT_THAT(Outcome("f", "p cnf 2 1\n1 -2 0\n"), Fails(1, "not a graph"));
  EXPECT_THAT(Outcome("f.gr", "a b\n"), Fails(1, "--format edges"));
}

TEST(Metis, ALineHasTheNeighboursOfItsNode) {
  for (const char* text : {"4 2\n3\n\n1 4\n3\n", "% note\n4 2 0\r\n3 \r\n% note\r\n\r\n 1\t4\r\n3\r\n\r\n\r\n",
                           "4 2 001\n3 7\n\n1 7 4 2\n3 2\n", "4 2 10\n5 3\n5\n5 1 4\n5 3\n",
                           "4 2 111 2\n1 5 5 3 7\n1 5 5\n1 5 5 1 7 4 2\n1 5 5 3 2\n"}) {
    EXPECT_EQ(Outcome("f.graph", text), "1>3 3>1 3>4 4>3") << text;
  }
  EXPECT_EQ(EdgeGraph("3 1\n2\n1\n", {.format = Format::kMetis}).offsets.size(), 4);
}

TEST(Metis, AFileThatDoesNotAddUpIsRefused) {
  EXPECT_THAT(Outcome("f.graph", "4 4\n1 2\n2 3\n3 4\n4 1\n"),
              Fails(1, "one that does not list it; if this is an edge list"));
  EXPECT_THAT(Outcome("f.graph", "3 2\n2\n1\n\n"), Fails(1, "announces 2 edges"));
  EXPECT_THAT(Outcome("f.graph", "4000000000 1\n2\n1\n"), Fails(1, "but 2 lines follow"));
  EXPECT_THAT(Outcome("f.graph", "2 1\n2\n0\n"), Fails(3, "\"0\" is not a node from 1 to 2"));
  EXPECT_THAT(Outcome("f.graph", "2 1 1\n2 5\n1\n"), Fails(3, "has no weight"));
  EXPECT_THAT(Outcome("f.metis", "a b\n"), Fails(1, "expected a first line"));
}

TEST(AdjacencyList, ARowHasANodeAndItsTargets) {
  const std::string banner = "#script.py -o f\n# GMT Sat Jan  2 17:00:00 2027\n# \n";
  for (const char* rows : {"a b c\nb c\nc\nd\n", "a,b,c\nb,c\nc\nd\n", "a\tb\tc\nb\tc\nc\nd\n",
                           "a 2\nb {}\nc {'weight': 1, 'kind': 'x'}\nb 1\nc {}\nc 0\nd 0\n"}) {
    EXPECT_EQ(Outcome("f.txt", banner + rows), "a>b a>c b>c") << rows;
    EXPECT_EQ(EdgeGraph(rows, {.format = Format::kAdjacencyList}).node_count, 4) << rows;
  }
  EXPECT_EQ(Outcome("f.adjlist", "1 2\n2 0\n0\n", {.undirected = true}), "1>2 2>1 2>0 0>2");
  EXPECT_EQ(Outcome("f", banner + "a b,c d,e f\n", {.format = Format::kCsv}), "a b>c d a b>e f");
  EXPECT_EQ(Outcome("f.adjlist", "d 0\na 1\nb {}\n"), "a>b");
  EXPECT_THAT(Outcome("f.adjlist", "a 2\nb {}\n"), Fails(2, "truncated"));
  EXPECT_THAT(Outcome("f.adjlist", "a b {}\n"), Fails(1, "--format edges"));
}

// It is large enough for several threads to read and to write.
TEST(GraphFormats, EachReadsWhatItWrites) {
  constexpr uint32_t kNodes = 30'000;
  std::mt19937 random;
  std::vector<std::vector<uint32_t>> neighbours(kNodes);
  for (int edge = 0; edge < 100'000; ++edge) {
    const uint32_t one = random() % (kNodes - 2) + 1;
    const uint32_t other = random() % one;
    neighbours[one].push_back(other);
    neighbours[other].push_back(one);
  }
  client::Graph graph = {.offsets = {0}, .first_node_number = 1};
  for (const std::vector<uint32_t>& row : neighbours) {
    graph.targets.insert(graph.targets.end(), row.begin(), row.end());
    graph.offsets.push_back(graph.targets.size());
  }
  const std::string edges = Edges(graph);
  for (const Format format : {Format::kTsv, Format::kCsv, Format::kAdjacencyList, Format::kKonect,
                              Format::kMatrixMarket, Format::kDimacs, Format::kMetis}) {
    const std::string text = Written([&](Output& output) { CHECK_OK(WriteGraph(graph, format, output)); });
    EXPECT_TRUE(Outcome("f", text, {.format = format}) == edges) << Describe(format);
  }
}

TEST(GraphFormats, WhatAFormatCannotHoldIsRefused) {
  const auto write = [](const client::Graph& graph, Format format) {
    return WriteGraph(graph, format, *Must(Output::Open(TemporaryPath("out"))));
  };
  const auto cannot = [](const char* words) { return test::FailsWith(absl::StatusCode::kFailedPrecondition, words); };
  EXPECT_THAT(write({.offsets = {0, 1, 1}, .targets = {1}}, Format::kMetis), cannot("undirected"));
  EXPECT_THAT(write({.offsets = {0, 1}, .targets = {0}}, Format::kMetis), cannot("loops"));
  EXPECT_THAT(write({.offsets = {0, 0}, .node_names = {"a b"}}, Format::kAdjacencyList), cannot("\"a b\""));
  EXPECT_THAT(write({.offsets = {0, 0}, .node_names = {"a\nb"}}, Format::kTsv), cannot("cannot hold the name"));
}

}  // namespace
}  // namespace knaster::formats
