#include <filesystem>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/formats/detection.h"
#include "client/formats/explode_rules.h"
#include "client/formats/text.h"
#include "tests/client/files.h"

namespace knaster::formats {
namespace {

namespace fs = std::filesystem;
using test::Must;
using ::testing::HasSubstr;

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

TEST(Format, ABannerDecidesBeforeTheExtensionAndThatBeforeTheContent) {
  EXPECT_EQ(DetectFormat({"a.json", "\n% c\n%%matrixmarket matrix"}), Format::kMatrixMarket);
  EXPECT_EQ(DetectFormat({"a.txt", R"({"x": "\"row_ptr\":", "nodes": {"procedures": {"op": "OP_X", "eclass": 1}}})"}),
            Format::kEGraphJson);
  EXPECT_EQ(DetectFormat({"a", R"({"num_procs": 1})"}), Format::kExplodeRules);
  EXPECT_EQ(DetectFormat({"a", R"({"row_ptr": [0]})"}), Format::kCsrJson);
  EXPECT_EQ(DetectFormat({"A.MTX.gz", "3 3 0"}), Format::kMatrixMarket);
  EXPECT_EQ(DetectFormat({"a", "{a} {b}"}), Format::kEdgeList);
  EXPECT_EQ(DetectFormat({"a.tsv", "{\"a\"}\tb"}), Format::kEdgeList);
  EXPECT_EQ(DetectFormat({"a.graph", "a b\n"}), Format::kEdgeList);
  EXPECT_EQ(DetectFormat({"a.graph.zst", "% note\n2 1\n2\n1\n"}), Format::kMetis);
  EXPECT_EQ(DetectFormat({"a.mtx", "1 2\n"}, {.format = Format::kTsv}), Format::kEdgeList);
}

TEST(Files, OutputThatIsNotCommittedChangesNothing) {
  fs::create_directory(TemporaryPath("folder"));
  Written([](Output& output) { output.Write("old"); }, "folder/a");
  Must(Output::Open(TemporaryPath("folder/a")))->Write(std::string(1'000'000, 'x'));
  EXPECT_EQ(Must(Input::Read(TemporaryPath("folder/a"))).bytes(), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(TemporaryPath("folder")), {}), 1);
}

TEST(Files, ALargeOneIsReadWhole) {
  std::string text;
  for (int number = 0; text.size() < 9'000'000; ++number) absl::StrAppend(&text, number, " ");
  EXPECT_TRUE(Written([&](Output& output) { output.WriteLong(text); }) == text);
}

TEST(Text, ControlCharactersAreEscaped) {
  EXPECT_EQ(Printable("é\t\x1b[2J\xC2\x9B\\"), "é\\t\\x1b[2J\\u009b\\");
  EXPECT_EQ(Quoted("\xFF"), "\"\\xff\"");
}

}  // namespace
}  // namespace knaster::formats
