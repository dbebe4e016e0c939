#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/formats/csr_json.h"
#include "client/formats/edge_list.h"
#include "client/formats/egraph_json.h"
#include "client/formats/explode_rules.h"
#include "client/formats/format.h"
#include "client/formats/matrix_market.h"
#include "client/formats/merge_pairs.h"
#include "client/formats/text.h"
#include "tests/client/files.h"

namespace knaster::formats {
namespace {

namespace fs = std::filesystem;
using test::Must;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::string AsJson(const client::EGraphView& egraph) {
  return Written([&](Output& output) { CHECK_OK(WriteEGraphJson(egraph, output)); });
}

// As in "a>b b>c".
std::string Edges(const client::Graph& graph) {
  const auto name = [&](uint32_t node) {
    return graph.node_names.empty() ? absl::StrCat(node + graph.first_node_number) : graph.node_names[node];
  };
  std::vector<std::string> edges(graph.targets.size());
  for (size_t i = 0; i < edges.size(); ++i) edges[i] = name(graph.sources[i]) + ">" + name(graph.targets[i]);
  return absl::StrJoin(edges, " ");
}

client::Graph EdgeGraph(std::string text, const ReadOptions& options = {}) {
  return Must(ReadEdgeList(File(std::move(text)), options)).graph;
}

constexpr char kEGraph[] = R"({"root_eclasses": ["top", "ghost"], "unknown": [[{"nodes": 1}]],
  "class_data": {"leaf": {"type": "a b", "let": [1, null]}},
  "nodes": {
    "f": {"op": "f\"\n", "children": ["b", "a"], "eclass": "top", "cost": 0.1},
    "a": {"op": "é", "eclass": "leaf", "cost": null, "subsumed": true, "extra": {}},
    "b": {"op": "é", "children": [], "eclass": 7}}})";

TEST(EGraphJson, NumbersClassesByFirstAppearanceAsANodesClass) {
  const client::EGraph egraph = Must(ReadEGraphJson(File(kEGraph)));
  EXPECT_THAT(egraph.classes.names, ElementsAre("top", "leaf", "7", "ghost"));
  EXPECT_THAT(egraph.classes.data, ElementsAre("", R"({"type":"a b","let":[1,null]})", "", ""));
  EXPECT_THAT(egraph.roots, ElementsAre(0, 3));
  EXPECT_THAT(egraph.op_names, ElementsAre("f\"\n", "é"));
  EXPECT_EQ(egraph.rows, (client::Rows{.eclass = {0, 1, 2},
                                       .op = {0, 1, 1},
                                       .children_len = {2, 0, 0},
                                       .children = {2, 1},
                                       .cost = {0.1, kInfinity, 1},
                                       .subsumed = {0, 1, 0},
                                       .names = {"f", "a", "b"}}));
}

TEST(EGraphJson, RoundTrips) {
  const client::EGraph egraph = Must(ReadEGraphJson(File(kEGraph)));
  EXPECT_EQ(Must(ReadEGraphJson(File(AsJson(egraph)))), egraph);
  EXPECT_EQ(Must(ReadEGraphJson(File(AsJson({})))), client::EGraph());
}

TEST(EGraphJson, InventsNamesThatCollideWithNone) {
  const client::EGraph unnamed = {
      .rows = {.eclass = {5, 9}, .op = {0, 3}, .children_len = {0, 1}, .children = {5}, .names = {"", "5'.0"}},
      .classes = {.ids = {9}, .names = {"5"}, .data = {"not json"}}};
  const client::EGraph egraph = Must(ReadEGraphJson(File(AsJson(unnamed))));
  EXPECT_THAT(egraph.classes.names, ElementsAre("5'", "5"));
  EXPECT_THAT(egraph.rows.names, ElementsAre("5'.0'", "5'.0"));
  EXPECT_THAT(egraph.rows.children, ElementsAre(0));
  EXPECT_THAT(egraph.classes.data, ElementsAre("", R"({"text":"not json"})"));
}

TEST(EGraphJson, RefusesToWriteAChildWithoutANode) {
  const client::EGraph egraph = {.rows = {.eclass = {0}, .op = {0}, .children_len = {1}, .children = {4}}};
  EXPECT_THAT(WriteEGraphJson(egraph, *Must(Output::Open(TemporaryPath("out")))),
              test::FailsWith(absl::StatusCode::kFailedPrecondition, "child \"4\" has no node"));
}

TEST(EGraphJson, ErrorsNameTheLineAndTheCause) {
  const auto read = [](const std::string& node) {
    return ReadEGraphJson(File("{\"nodes\": {\n\"a\": {\"op\": \"a\", \"eclass\": \"c\"},\n" + node + "\n}}"));
  };
  EXPECT_THAT(read(R"("b": {"op": "b", "eclass": "c", "children": ["c"]})"), Refused("f:3: child \"c\" is not"));
  EXPECT_THAT(read(R"("a": {"op": "b", "eclass": "c"})"), Refused("f:3: node \"a\" is defined twice"));
  EXPECT_THAT(read(R"("b": {"op": "b"})"), Refused("f:3: node \"b\" has no \"eclass\""));
  EXPECT_THAT(read(R"("b": {"op": "b", "eclass": "c", "cost": NaN})"), Refused("f:3: \"cost\""));
  EXPECT_THAT(read(R"("b": {"op": "b" "eclass": "c"})"), Refused("f:3: this is not valid JSON"));
  EXPECT_THAT(read(R"("b": {"op": "b, "eclass": "c"})"), Refused("f:3: a string is not closed"));
  EXPECT_THAT(read("\"\xE9\": {}"), Refused("f:3: this is not UTF-8"));
  EXPECT_THAT(ReadEGraphJson(File("{\"nodes\": {}}\n{}")), Refused("f:2: more text follows"));
  EXPECT_THAT(ReadEGraphJson(File("{}")), Refused("no \"nodes\""));
  EXPECT_THAT(ReadEGraphJson(File("[]")), Refused("expected a JSON object"));
}

TEST(EGraphJson, EveryTruncationIsAnError) {
  const std::string whole = kEGraph;
  for (size_t size = 1; size < whole.size(); ++size) {
    const std::string cut = whole.substr(0, size);
    EXPECT_THAT(ReadEGraphJson(File(cut)), Refused(IsUtf8(cut) ? "truncated" : "UTF-8")) << cut;
  }
}

TEST(EGraphJson, DeepNestingUsesNoStack) {
  const std::string deep = std::string(1'000'000, '[') + std::string(1'000'000, ']');
  EXPECT_TRUE(ReadEGraphJson(File(R"({"x": )" + deep + R"(, "nodes": {}})")).ok());
  EXPECT_THAT(ReadEGraphJson(File(R"({"nodes": {}, "class_data": {"c": )" + deep + "}}")), Refused("too deep"));
}

TEST(EdgeList, ReadsTheSameHoweverItWasSaved) {
  for (const char* text :
       {"a b\nb c\n", "a\tb\r\nb\tc", "a,b\rb,c\r", "a;b\n\n;;\nb;c;\n", "  a  b\n b \t c \n", "a, b\nb ,c\n",
        "a b\nb,c\n", "\"a\",\"b\"\n\"\",\"\"\n\"b\",\"c\"\n", "\"a\" \"b\"\nb \"c\"\n", "\uFEFFFrom,TO\na,b\nb,c\n",
        "# note\nsrc dst\na b # why\n% note\nb c\n", "My graph, exported;;\n\nSource;Target\na;b\nb;c\n",
        "to,id,from\nb,1,a\nc,2,b\n", ",src,dst\n0,a,b\n1,b,c\n", "sep=;\na;b\nb;c\n", "from to\na\tb\nb\tc\n",
        "Title\nfrom to\na b\nb c\n"}) {
    EXPECT_EQ(Edges(EdgeGraph(text)), "a>b b>c") << text;
  }
}

TEST(EdgeList, NodesAreLabels) {
  EXPECT_THAT(EdgeGraph("9003 9001\n9001 09001\n").node_names, ElementsAre("9003", "9001", "09001"));
  EXPECT_EQ(Edges(EdgeGraph("New York,C#\n\"a,\"\"b\"\"\",%1\n")), "New York>C# a,\"b\">%1");
  EXPECT_EQ(Edges(EdgeGraph("g \"f(a,b)\"\n")), "g>f(a,b)");
  EXPECT_EQ(Edges(EdgeGraph("f(a,b)\tg\n")), "f(a,b)>g");
  EXPECT_EQ(Edges(EdgeGraph("1 2\t0.5\n2 3\t0.5\n")), "1>2 2>3");
}

TEST(EdgeList, WarnsOfWhatIsProbablyNotMeant) {
  std::vector<std::string> warnings;
  const ReadOptions options{.warn = [&](const std::string& message) { warnings.push_back(message); }};
  EXPECT_EQ(Edges(EdgeGraph("a b\nsource target\n", options)), "a>b source>target");
  EXPECT_EQ(Edges(EdgeGraph("u,v\n1,2\n2,3\n", options)), "u>v 1>2 2>3");
  EdgeGraph("a b call\na b Call\n", options);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("f:2: this looks like a header"), HasSubstr("pass --header"),
                                    HasSubstr("f:2: \"Call\" and \"call\" are different")));
  EXPECT_EQ(Edges(EdgeGraph("u,v\n1,2\n", {.header = true})), "1>2");
}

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
    const EdgeList list = Must(ReadEdgeList(File(text)));
    EXPECT_THAT(list.kinds_status, Refused(cause));
    EXPECT_THAT(list.graph.kinds, IsEmpty());
    EXPECT_THAT(list.graph.kind_names, ElementsAre(kKindsDropped));
  }
}

TEST(EdgeList, ErrorsNameTheLineAndTheCause) {
  EXPECT_THAT(ReadEdgeList(File("a b\r\n\r\nc")), Refused("f:3: expected two fields"));
  EXPECT_THAT(ReadEdgeList(File("a,b\na,,c\n")), Refused("f:2: field 2 is empty"));
  EXPECT_THAT(ReadEdgeList(File("a,b\n\"a,b\n")), Refused("f:2: a quote is not closed"));
  EXPECT_THAT(ReadEdgeList(File("New York,Rome\nRome,Oslo\nNew York\n")), Refused("f:3: expected two fields"));
  EXPECT_THAT(ReadEdgeList(File("a b\ncaf\xE9 b\n")), Refused("f:2: this is not UTF-8"));
  EXPECT_THAT(ReadEdgeList(File("")), Refused("empty"));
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

absl::StatusOr<client::Graph> Matrix(const std::string& kind, const std::string& body) {
  return ReadMatrixMarket(File("%%MatrixMarket matrix coordinate " + kind + "\n" + body));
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
  EXPECT_EQ(Edges(Must(ReadMatrixMarket(File(Written([&](Output& output) { WriteMatrixMarket(graph, output); }))))),
            "1>2 1>2 3>1");
}

absl::StatusOr<client::ExplodeRules> Rules(const std::string& lists, const ReadOptions& options = {}) {
  return ReadExplodeRules(File("{\n" + lists + ",\n\"num_procs\": 2, \"blocks_per_proc\": 3.0, \"facts_per_proc\": 4}"),
                          options);
}

TEST(ExplodeRules, ReadsListsInAnyOrder) {
  EXPECT_EQ(Must(Rules(R"("flow_kill": [[1, 2, 3]], "inter_edges": [[0, 1, 1, 2], [1, 0, 0, 0]])")),
            (client::ExplodeRules{2, 3, 4, {}, {0, 1, 1, 2, 1, 0, 0, 0}, {}, {1, 2, 3}}));
  std::string warning;
  Must(Rules(R"("flow_gens": [])", {.warn = [&](const std::string& message) { warning = message; }}));
  EXPECT_THAT(warning, HasSubstr("f:2: \"flow_gens\" is ignored"));
}

TEST(ExplodeRules, ErrorsNameTheLineTheListAndTheIndex) {
  EXPECT_THAT(Rules("\"flow_gen\": [[0, 0, 0],\n[0, 0, 4]]"), Refused("f:3: flow_gen[1]: fact 4 is out of range"));
  EXPECT_THAT(Rules(R"("inter_edges": [[0, 0, 0]])"), Refused("f:2: inter_edges[0] must have the form"));
  for (const char* number : {"-1", "0.5", "4294967296", "\"1\""}) {
    EXPECT_THAT(Rules(absl::StrCat("\"flow_gen\": [[0, 0, ", number, "]]")), Refused("whole number")) << number;
  }
  EXPECT_THAT(ReadExplodeRules(File(R"({"num_procs": 1})")), Refused("\"blocks_per_proc\" is missing"));
}

TEST(MergePairs, TakesExactlyTwoClassesALine) {
  const Input file = File("# pairs\nfrom\tto\nx y\tz\n");
  const MergePairs merges = Must(ReadMergePairs(file));
  EXPECT_EQ(merges.pairs, (client::ClassPairs{{.names = {"x y"}}, {.names = {"z"}}}));
  EXPECT_EQ(file.MessageAt(merges.positions.at(0), "here"), "f:3: here");
  EXPECT_THAT(ReadMergePairs(File("a b\na b c\n")), Refused("f:2: expected two classes"));
}

TEST(Format, ContentDecidesBeforeTheExtension) {
  EXPECT_EQ(DetectFormat({"a.json", "\n% c\n%%matrixmarket matrix"}), Format::kMatrixMarket);
  EXPECT_EQ(DetectFormat({"a.txt", kEGraph}), Format::kEGraphJson);
  EXPECT_EQ(DetectFormat({"a", R"({"num_procs": 1})"}), Format::kExplodeRules);
  EXPECT_EQ(DetectFormat({"a", R"({"row_ptr": [0]})"}), Format::kCsrJson);
  EXPECT_EQ(DetectFormat({"A.MTX.gz", "3 3 0"}), Format::kMatrixMarket);
  EXPECT_EQ(DetectFormat({"a", "{a} {b}"}), Format::kEdgeList);
}

TEST(Files, GzipRoundTripsAndMustBeWhole) {
  const std::string text(1'000'000, 'x');
  EXPECT_EQ(Written([&](Output& output) { output.Write(text); }, "a.gz"), text);
  const std::string path = TemporaryPath("a.gz");
  ASSERT_LT(fs::file_size(path), text.size() / 100);
  for (size_t size = fs::file_size(path) - 1; size >= 4; size -= size > 64 ? 7 : 1) {
    fs::resize_file(path, size);
    EXPECT_THAT(Input::Read(path).status(), Refused("a.gz: the gzip data is truncated")) << size;
  }
  EXPECT_THAT(Input::Read(TemporaryPath("none")), test::FailsWith(absl::StatusCode::kNotFound, "none"));
  EXPECT_FALSE(Input::Read(::testing::TempDir()).ok());
}

TEST(Files, NoDamagedGzipMemberPassesForTheEnd) {
  Written([](Output& output) { output.Write("line\n"); }, "one.gz");
  const std::string member(Must(Input::Read(TemporaryPath("one.gz"), {.verbatim = true})).bytes());
  const auto read = [](const std::string& bytes) {
    std::ofstream(TemporaryPath("many.gz"), std::ios::binary) << bytes;
    return Input::Read(TemporaryPath("many.gz"));
  };
  EXPECT_EQ(Must(read(member + member + std::string(9, '\0'))).bytes(), "line\nline\n");
  // The first byte after the header then names no type of block.
  std::string damaged = member;
  damaged[10] = 7;
  for (const std::string& bytes : {damaged, member + damaged, member + "text"}) {
    EXPECT_THAT(read(bytes).status(), Refused("many.gz: the gzip data is corrupt"));
  }
}

TEST(Files, OutputThatIsNotCommittedChangesNothing) {
  fs::create_directory(TemporaryPath("folder"));
  Written([](Output& output) { output.Write("old"); }, "folder/a");
  Must(Output::Open(TemporaryPath("folder/a")))->Write(std::string(1'000'000, 'x'));
  EXPECT_EQ(Must(Input::Read(TemporaryPath("folder/a"))).bytes(), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(TemporaryPath("folder")), {}), 1);
}

TEST(Text, ControlCharactersAreEscaped) {
  EXPECT_EQ(Printable("é\t\x1b[2J\xC2\x9B\\"), "é\\t\\x1b[2J\\u009b\\");
  EXPECT_EQ(Quoted("\xFF"), "\"\\xff\"");
}

}  // namespace
}  // namespace knaster::formats
