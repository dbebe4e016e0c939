#include "client/formats/egraph_json.h"

#include <limits>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/text.h"
#include "tests/client/files.h"

namespace knaster::formats {
namespace {

using test::Must;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::string AsJson(const client::EGraphView& egraph) {
  return Written([&](Output& output) { CHECK_OK(WriteEGraphJson(egraph, output)); });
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

TEST(EGraphJson, ErrorsNameTheLineAndTheCause) {
  const auto read = [](const std::string& node) {
    return ReadEGraphJson(File("{\"nodes\": {\n\"a\": {\"op\": \"a\", \"eclass\": \"c\"},\n" + node + "\n}}"));
  };
  EXPECT_THAT(read(R"("b": {"op": "b", "eclass": "c", "children": ["d"]})"), Refused("f:3: child \"d\" is not"));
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

// In the words of egraph_json.txt.
std::string Described(const client::EGraph& egraph) {
  const client::Rows& rows = egraph.rows;
  const std::vector<std::string>& classes = egraph.classes.names;
  std::string text = "classes";
  for (const std::string& name : classes) absl::StrAppend(&text, " ", name);
  auto child = rows.children.begin();
  for (size_t row = 0; row < rows.eclass.size(); ++row) {
    absl::StrAppend(&text, "\nnode ", rows.names[row], ": ", egraph.op_names[rows.op[row]], "(");
    for (uint32_t i = 0; i < rows.children_len[row]; ++i) absl::StrAppend(&text, i == 0 ? "" : " ", classes[*child++]);
    absl::StrAppend(&text, ") in ", classes[rows.eclass[row]], ", cost ", rows.cost.empty() ? 1 : rows.cost[row],
                    !rows.subsumed.empty() && rows.subsumed[row] != 0 ? ", subsumed" : "");
  }
  for (const uint32_t root : egraph.roots) absl::StrAppend(&text, "\nroot ", classes[root]);
  for (size_t i = 0; i < egraph.classes.data.size(); ++i) {
    if (!egraph.classes.data[i].empty()) absl::StrAppend(&text, "\ndata ", classes[i], " ", egraph.classes.data[i]);
  }
  return text;
}

TEST(EGraphJson, TheSharedCasesAreRead) {
  const Input file = Must(Input::Read("tests/client/egraph_json.txt"));
  const std::vector<std::string_view> cases = absl::StrSplit(file.text(), "\n== ");
  ASSERT_GT(cases.size(), 1);
  for (const std::string_view text : std::span(cases).subspan(1)) {
    const std::pair<std::string_view, std::string_view> named = absl::StrSplit(text, absl::MaxSplits('\n', 1));
    const std::pair<std::string, std::string_view> parts = absl::StrSplit(named.second, "\n--");
    const absl::StatusOr<client::EGraph> egraph = ReadEGraphJson(File(parts.first));
    std::string_view expected = absl::StripAsciiWhitespace(parts.second);
    if (absl::ConsumePrefix(&expected, "refused: ")) {
      EXPECT_THAT(egraph, Refused(std::string(expected))) << named.first;
    } else {
      EXPECT_EQ(egraph.ok() ? Described(*egraph) : egraph.status().ToString(), expected) << named.first;
    }
  }
}

TEST(EGraphJson, WritesOnlyFiniteCostsAndANodeForEveryChild) {
  const client::EGraph egraph = {
      .rows = {.eclass = {0}, .op = {0}, .children_len = {2}, .children = {4, 4}, .cost = {kInfinity}}};
  const std::string json = AsJson(egraph);
  EXPECT_THAT(json, ::testing::AllOf(HasSubstr("1e+300"), ::testing::Not(HasSubstr("null"))));
  EXPECT_EQ(Described(Must(ReadEGraphJson(File(json)))),
            "classes 0 4\nnode 0.0: 0(4 4) in 0, cost inf\nnode 4.1: [...]() in 4, cost inf");
  const client::EGraph impossible = {.rows = {.eclass = {0}, .op = {0}, .children_len = {0}, .cost = {-kInfinity}}};
  EXPECT_THAT(WriteEGraphJson(impossible, *Must(Output::Open(TemporaryPath("out")))),
              test::FailsWith(absl::StatusCode::kFailedPrecondition, "minus infinity"));
}

TEST(EGraphJson, OneThatIsWorthThreadsRoundTrips) {
  constexpr uint32_t kRows = 70'000;
  std::mt19937 random;
  client::EGraph egraph = {.op_names = {"f"}};
  for (uint32_t row = 0; row < kRows; ++row) {
    egraph.rows.eclass.push_back(row / 2);
    egraph.rows.op.push_back(0);
    egraph.rows.children_len.push_back(1);
    egraph.rows.children.push_back(random() % (kRows / 2));
    egraph.rows.names.push_back(absl::StrCat("n", row));
    if (row % 2 == 0) egraph.classes.names.push_back(absl::StrCat("c", row));
    if (row % 2 == 0) egraph.classes.data.emplace_back(row < kRows - 4 ? "" : "{}");
  }
  EXPECT_TRUE(Must(ReadEGraphJson(File(AsJson(egraph)))) == egraph);
}

}  // namespace
}  // namespace knaster::formats
