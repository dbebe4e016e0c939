#include "client/formats/csv.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/formats/edge_list.h"
#include "client/formats/regions.h"
#include "tests/client/graphs.h"

namespace knaster::formats {
namespace {

using test::Must;

// Unlike Written, it syncs no file, which thousands of names could not afford.
template <typename Write>
std::string Piped(Write write) {
  ::testing::internal::CaptureStdout();
  const auto output = Must(Output::Open("-"));
  write(*output);
  CHECK_OK(output->Commit());
  return ::testing::internal::GetCapturedStdout();
}

// Every name of up to three of the characters that mean something to a spreadsheet or to a reader.
std::vector<std::string> AwkwardNames() {
  std::vector<std::string> names = {""};
  for (size_t next = 0; names[next].size() < 3; ++next) {
    for (const char character : std::string_view("=+-@\t' \",;#%5a")) names.push_back(names[next] + character);
  }
  names.erase(names.begin());
  return names;
}

TEST(Csv, EscapesWhatASpreadsheetWouldRun) {
  for (const std::string formula : {"=1", "+a", "-", "-1+1", "@f", "\tx", "\rx", " =1", "-inf", "'=1", "''-a"}) {
    EXPECT_EQ(EscapeFormula(formula), "'" + formula);
  }
  for (const char* harmless : {"", "a=1", "-5", "+0.5", "-1e-9", "'", "'a'", "'-5"}) {
    EXPECT_EQ(EscapeFormula(harmless), harmless);
    EXPECT_EQ(UnescapeFormula(harmless), harmless);
  }
}

TEST(Csv, AnEdgeListGivesTheSameNamesBack) {
  for (const std::string& name : AwkwardNames()) {
    for (const client::Graph& graph :
         {client::Graph{.offsets = {0, 1, 1}, .targets = {1}, .node_names = {name, "node"}},
          client::Graph{.offsets = {0, 1, 1}, .targets = {1}, .node_names = {"node", name}}}) {
      for (const auto& [separator, file] : {std::pair(',', "g.csv"), std::pair('\t', "g.tsv")}) {
        const std::string text = Piped([&](Output& output) { CHECK_OK(WriteEdgeList(graph, separator, output)); });
        for (const char* under : {file, "standard input"}) {
          const absl::StatusOr<GraphFile> read = ReadAnyGraph({under, text});
          ASSERT_EQ(read.status(), absl::OkStatus()) << text;
          ASSERT_EQ(read->graph.node_names, graph.node_names) << text;
        }
      }
    }
  }
}

TEST(Csv, RegionsGiveTheSameNamesBack) {
  for (const std::string& name : AwkwardNames()) {
    const client::Regions regions = {{0}, {1}, {2}, {name}};
    const std::string text = Piped([&](Output& output) { WriteRegions(regions, output, ','); });
    ASSERT_EQ(Must(ReadRegions(File(text), {})), regions) << text;
  }
}

TEST(Csv, AnyTextIsUnescapedToItself) {
  for (const std::string& text : AwkwardNames()) {
    const std::string lines = absl::StrCat(text, "\n", text);
    FormulaEscaper escaper;
    std::string escaped = escaper.Add(lines);
    escaped += escaper.Finish();
    ASSERT_EQ(UnescapeFormulas(escaped), lines);
  }
}

TEST(Csv, OtherTablesKeepTheirApostrophes) {
  EXPECT_THAT(EdgeGraph("'+'\t'=a\n").node_names, ::testing::ElementsAre("'+'", "'=a"));
}

TEST(Csv, ATextIsEscapedWhereverItIsCut) {
  const std::string text = "=a,-5,\"-5\"+1,\"x,=y\"\"\n=z\",@b\r\n\"\"\"=s\"\"\",'=c,-5e";
  const std::string expected = "'=a,-5,\"'-5\"+1,\"x,=y\"\"\n=z\",'@b\r\n\"\"\"=s\"\"\",''=c,'-5e";
  for (size_t cut = 0; cut <= text.size(); ++cut) {
    FormulaEscaper escaper;
    std::string escaped = escaper.Add(text.substr(0, cut));
    escaped += escaper.Add(text.substr(cut));
    EXPECT_EQ(escaped + escaper.Finish(), expected) << cut;
  }
  EXPECT_EQ(UnescapeFormulas(expected), text);
}

}  // namespace
}  // namespace knaster::formats
