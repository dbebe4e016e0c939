#include "client/formats/edge_list.h"

#include <map>
#include <random>

#include "client/formats/dialect.h"
#include "tests/client/graphs.h"

namespace knaster::formats {
namespace {

using test::Must;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(EdgeList, KindNamesGetBitsThatNoMaskUses) {
  EXPECT_THAT(EdgeGraph("a b\n").kinds, IsEmpty());
  EXPECT_THAT(EdgeGraph("a b 6\na b 0x10\na b 0\na b\n").kinds, ElementsAre(6, 16, 0, 1));
  const client::Graph graph = EdgeGraph("a b x\na b\na b 4\na b y\na b x\n");
  EXPECT_THAT(graph.kinds, ElementsAre(2, 1, 4, 8, 2));
  EXPECT_THAT(graph.kind_names, ElementsAre("1", "x", "4", "y"));
  EXPECT_THAT(EdgeGraph("from,to,weight,kind\na,b,0.5,x\n").kind_names, ElementsAre("x"));
}

TEST(EdgeList, CallsAndReturnsCarryASite) {
  const client::Graph graph = EdgeGraph("a b step 9\nb c call s\nc d call_i 12\nd e ret_i 12\ne f RET s\nf g\n");
  EXPECT_THAT(graph.sites, ElementsAre(0, 1, 2, -2, -1, 0));
  EXPECT_THAT(graph.site_names, ElementsAre("s", "12"));
}

TEST(EdgeList, WeightsAndTooManyNamesOnlyCostTheKinds) {
  std::string names;
  for (int kind = 0; kind < 32; ++kind) absl::StrAppend(&names, "a b k", kind, "\n");
  EXPECT_EQ(EdgeGraph(names).kinds.back(), 1U << 31);
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{{names + "a b more\n", "f:33: with \"more\""},
                                                        {"a b 1\nb c -2.5\n", "f:2: \"-2.5\" is a weight"},
                                                        {"a;b;0,5\n", "is a weight"},
                                                        {"from,to,Weight\na,b,3\n", "weights"}}) {
    const GraphFile list = Must(ReadAnyGraph(File(text)));
    EXPECT_THAT(list.kinds_status, Refused(cause));
    EXPECT_THAT(list.graph.kinds, IsEmpty());
    EXPECT_THAT(list.graph.kind_names, ElementsAre(kKindsDropped));
  }
}

TEST(EdgeList, ReturnIsASpellingOfRet) {
  const client::Graph graph = EdgeGraph("a b call s\nb c return s\nb d ret s\nb e Return s\n");
  EXPECT_THAT(graph.sites, ElementsAre(1, -1, -1, -1));
  EXPECT_THAT(graph.kinds, ElementsAre(1, 2, 2, 4));
  EXPECT_THAT(Outcome("f", "a b call\na b Call\n"), Warns("a>b a>b", 2, "\"Call\" and \"call\" are different"));
}

TEST(EdgeList, ASiteOnAnUnknownKindLeavesAMark) {
  const GraphFile file = Must(ReadAnyGraph(File("a b call s\nb c invoke s\nb d\n")));
  EXPECT_THAT(file.sites_status, Refused("f:2: the site \"s\" stands on the kind \"invoke\""));
  EXPECT_THAT(file.graph.kind_names, ElementsAre("1", "call", "invoke", kSitesDropped));
  EXPECT_THAT(Must(ReadAnyGraph(File("a,b,,s\n"))).graph.kind_names, ElementsAre("1", kSitesDropped));
  EXPECT_EQ(Must(ReadAnyGraph(File("from,to,kind,weight\na,b,x,3\n"))).sites_status, absl::OkStatus());
}

TEST(EdgeList, NetworkXAttributesGiveOnlyKindsAndSites) {
  for (const char* gap : {" ", ",", "\t"}) {
    const client::Graph graph = EdgeGraph(
        absl::StrCat("a", gap, "b", gap, "{'weight': 3, 'label': \"it's, 'kind': {\", 'kind': 'call', 'site': 7}\n",  //
                     "b", gap, "c", gap, "{}\n",                                                                      //
                     "c", gap, "d", gap, "{'pos': (1, {'kind': 2}), 'site': '7', 'kind': 'ret'}\n"));
    EXPECT_EQ(Edges(graph), "a>b b>c c>d");
    EXPECT_THAT(graph.kind_names, ElementsAre("1", "call", "ret"));
    EXPECT_THAT(graph.sites, ElementsAre(1, 0, -1));
  }
  EXPECT_THAT(Outcome("f", "a b {}\nNew York b {}\n"), Fails(2, "more than two names"));
}

TEST(EdgeList, WhatCouldBeAnotherFormatIsNotTakenForOne) {
  EXPECT_THAT(Outcome("f", "a b c\nb c\nc a\n"), Fails(1, "--format edges or --format adjlist"));
  EXPECT_THAT(Outcome("f", "1 2 3\n2 3\n3 1\n"), Fails(1, "--format edges or --format adjlist"));
  EXPECT_EQ(Outcome("f", "a b c\nb c\n", {.format = Format::kEdgeList}), "a>b b>c");
  EXPECT_EQ(Outcome("f", "1 2 3\n2 3 1\n3 1 2\n"), "1>2 2>3 3>1");
  EXPECT_THAT(Outcome("f", "3 3\n2 3\n1 3\n1 2\n"), Fails(1, "--format metis or --format edges"));
  EXPECT_THAT(Outcome("f", "4 2\n1 2\n3 4\n"), Warns("4>2 1>2 3>4", 1, "counts the nodes"));
  EXPECT_THAT(Outcome("f", "a b x s more\n"), Warns("a>b", 1, "after the fourth"));
}

TEST(EdgeList, SnapAndKonectSayWhetherItIsDirected) {
  const std::string rest = "# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t2\n";
  EXPECT_EQ(Outcome("f.txt", "# Directed graph (each unordered pair of nodes is saved once): f.txt\n" + rest),
            "1>2 2>2");
  EXPECT_EQ(Outcome("f.txt", "# Undirected graph: f.txt\n" + rest), "1>2 2>1 2>2");
  EXPECT_EQ(Outcome("out.f", "% asym positive\n% 2 3 3\n1 2\t5 1200\n2\t3 1 1300 \n"), "1>2 2>3");
  EXPECT_EQ(Outcome("out.f", "% sym unweighted\n1 2\n", {.undirected = true}), "1>2 2>1");
  EXPECT_EQ(Outcome("out.f", "% bip unweighted\n1 1\n2 1\n"), "1>r1 r1>1 2>r1 r1>2");
  const GraphFile weighted = Must(ReadAnyGraph(File("% asym positive\n1 2 4 1200\n")));
  EXPECT_THAT(weighted.kinds_status, Refused("weights"));
  EXPECT_EQ(weighted.sites_status, absl::OkStatus());
  EXPECT_THAT(Outcome("f.konect", "1 2\n"), Fails(1, "KONECT's first line"));
}

TEST(EdgeList, AnUndirectedEdgeKeepsItsKindAndLosesItsSite) {
  const GraphFile file = Must(ReadAnyGraph(File("a b call s\nb b x\nb c y\n"), {.undirected = true}));
  EXPECT_EQ(Edges(file.graph), "a>b b>a b>b b>c c>b");
  EXPECT_THAT(file.graph.kinds, ElementsAre(1, 1, 2, 4, 4));
  EXPECT_THAT(file.graph.sites, IsEmpty());
  EXPECT_THAT(file.sites_status, Refused("undirected"));
  EXPECT_EQ(Outcome("f", R"({"row_ptr": [0, 1, 1], "col_idx": [1]})", {.undirected = true}), "0>1 1>0");
}

// Against the numbering that one pass with a map gives. The file is large enough for several threads.
TEST(EdgeList, ThreadsNumberNamesInOrderOfFirstAppearance) {
  std::mt19937 random;
  client::Graph expected = {.kind_names = {"1", "call", "return"}};
  std::map<std::string, uint32_t> nodes;
  std::map<std::string, uint32_t> sites;
  const auto number = [](const std::string& name, auto& numbers, std::vector<std::string>& names) {
    const auto [entry, is_new] = numbers.emplace(name, names.size());
    if (is_new) names.push_back(name);
    return entry->second;
  };
  std::string text = "from,to,kind,site\r\n";
  constexpr int kRows = 60'000;
  for (int row = 0; row < kRows; ++row) {
    const std::string source = absl::StrCat("function_", random() % 50'000);
    const std::string target = absl::StrCat("f(", random() % 300, ", \"x\")");
    const std::string site = absl::StrCat("s", random() % 5'000);
    const int direction = row == 0 ? 1 : row == 1 ? -1 : static_cast<int>(random() % 3) - 1;
    const char* kind = direction > 0 ? "call" : row < kRows / 2 ? "return" : "ret";
    absl::StrAppend(&text, source, ",", AsQuotedField(target), direction == 0 ? "" : absl::StrCat(",", kind, ",", site),
                    "\r\n");
    expected.sources.push_back(number(source, nodes, expected.node_names));
    expected.targets.push_back(number(target, nodes, expected.node_names));
    expected.kinds.push_back(direction == 0 ? 1 : direction > 0 ? 2 : 4);
    expected.sites.push_back(
        direction == 0 ? 0 : direction * static_cast<int>(number(site, sites, expected.site_names) + 1));
  }
  expected.node_count = nodes.size();
  ASSERT_GT(text.size(), 2 << 20);
  EXPECT_TRUE(EdgeGraph(text) == expected);
  EXPECT_THAT(Outcome("f", text + "x\r\n" + text + "y\r\n"), Fails(kRows + 2, "\"x\""));
}

TEST(EdgeList, RoundTripsAwkwardNames) {
  const client::Graph graph = {.offsets = {0, 1, 2, 3, 3},
                               .targets = {1, 2, 3},
                               .kinds = {1, 2, 1},
                               .sites = {0, 1, 0},
                               .node_names = {"from", "to", "# a, \"b\"", "%"},
                               .kind_names = {"x y", "call"},
                               .site_names = {"s;1"}};
  for (const char separator : {',', '\t'}) {
    const client::Graph read =
        EdgeGraph(Written([&](Output& output) { CHECK_OK(WriteEdgeList(graph, separator, output)); }));
    client::Graph expected = graph;
    expected.node_count = 4;
    expected.offsets = {};
    expected.sources = {0, 1, 2};
    EXPECT_EQ(read, expected);
  }
}

TEST(EdgeList, WithTabsNamesAreWrittenAsTheyAre) {
  const client::Graph graph = {.offsets = {0, 1, 1}, .targets = {1}, .node_names = {"f(a, \"b\")", "{lambda #1}"}};
  EXPECT_EQ(Written([&](Output& output) { CHECK_OK(WriteEdgeList(graph, '\t', output)); }),
            "f(a, \"b\")\t{lambda #1}\n");
}

}  // namespace
}  // namespace knaster::formats
