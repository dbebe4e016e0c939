// Runs the programs in KNASTER_DATA_DIR/egglog/tests, and compares them with what egglog 3.0.0 gave.
#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/egglog/syntax/reader.h"
#include "server/text/digest.h"
#include "tests/egglog/reloading.h"

namespace knaster::egglog {
namespace {

namespace fs = std::filesystem;
using testing::Unwrap;

// Larger programs take too long on the simulator.
constexpr uint64_t kMostRowsOnCuda = 5000;

struct Expected {
  std::string file;
  uint64_t rows = 0;
  std::string sizes;
  std::string costs;
};

void PrintTo(const Expected& expected, std::ostream* out) { *out << expected.file; }

fs::path Folder() {
  const char* folder = std::getenv("KNASTER_DATA_DIR");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  CHECK(folder != nullptr) << "set KNASTER_DATA_DIR to the folder that holds egglog/";
  return fs::path(folder) / "egglog";
}

std::string Contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  CHECK(file) << path;
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<Expected> AllExpected() {
  std::vector<Expected> all;
  for (const std::string_view line :
       absl::StrSplit(Contents("tests/egglog/public_programs.tsv"), '\n', absl::SkipEmpty())) {
    if (line.starts_with('#')) continue;
    const std::vector<std::string> fields = absl::StrSplit(line, '\t');
    all.push_back({fields.at(0), std::stoull(fields.at(1)), fields.at(2), fields.at(3)});
  }
  return all;
}

std::vector<Expected> ExpectedOnThisBackend() {
  std::vector<Expected> all = AllExpected();
  if (testing::WantedBackend() == BackendKind::kCpu) return all;
  std::erase_if(all, [](const Expected& expected) { return expected.rows > kMostRowsOnCuda; });
  return all;
}

// Calls `visit` with each expression of the text.
void ForEachTree(const Source& source, const std::function<void(const Tree&)>& visit) {
  MemoryBudget budget(UINT64_MAX, "");
  Reader reader = Unwrap(Reader::Open(source, budget));
  for (Tree tree; Unwrap(reader.Next(tree));) visit(tree);
}

class PublicProgramTest : public ::testing::TestWithParam<Expected> {
 protected:
  // An extraction is run by itself, to get at its text.
  void RunFile(const std::string& file) {
    ForEachTree({{file}, Contents(Folder() / file)}, [&](const Tree& tree) {
      const std::span<const ItemId> members = tree.Members(tree.root());
      const std::string_view head = tree[members[0]].text;
      if (head == "include") return RunFile(std::string(tree[members[1]].text));
      if (head == "pop") AddSizes();
      if (head == "extract") RunWaiting();
      waiting_.sources.push_back({tree.origin.location(), std::string(tree.origin.text)});
      if (head == "extract") AddCosts(RunWaiting());
    });
  }

  std::string RunWaiting() {
    if (HasFailure()) return "";
    const Outcome outcome = workspace_.Run(std::exchange(waiting_, {}));
    if (outcome.error.has_value()) ADD_FAILURE() << outcome.error->ToStatus();
    latest_rows_ = outcome.size.rows;
    return std::exchange(workspace_.files[""], "");
  }

  void AddSizes() {
    RunWaiting();
    waiting_ = Workspace::ProgramOf("(print-size)");
    sizes_ += RunWaiting();
    rows_ += latest_rows_;
  }

  // Variants have a line each.
  void AddCosts(const std::string& printed) {
    const std::vector<double> op_costs = workspace_.state.OpCosts();
    for (const std::string_view line : absl::StrSplit(printed, '\n', absl::SkipEmpty())) {
      if (line == "(" || line == ")") continue;
      ForEachTree({{}, std::string(line)}, [&](const Tree& term) {
        double cost = 0;
        for (const Item& item : term.items) {
          if (item.count > 0) continue;
          const uint32_t op =
              item.kind == Item::Kind::kSymbol ? workspace_.names.OpOf(item.text).value_or(kNone) : kNone;
          cost += op < op_costs.size() && !std::isnan(op_costs[op]) ? op_costs[op] : 1;
        }
        costs_.push_back(static_cast<uint64_t>(cost));
      });
    }
  }

  Workspace workspace_;
  Program waiting_;
  uint64_t latest_rows_ = 0;
  uint64_t rows_ = 0;
  std::string sizes_;
  std::vector<uint64_t> costs_;
};

TEST_P(PublicProgramTest, PassesItsChecksWithEgglogsSizesAndCosts) {
  RunFile("tests/" + GetParam().file);
  AddSizes();
  if (HasFailure()) return;
  EXPECT_EQ(rows_, GetParam().rows);
  EXPECT_EQ(Unwrap(server::Digest({sizes_})).substr(0, GetParam().sizes.size()), GetParam().sizes) << sizes_;
  EXPECT_EQ(costs_.empty() ? "-" : absl::StrJoin(costs_, " "), GetParam().costs);
}

void AddCommands(const std::string& file, std::vector<Source>& commands) {
  ForEachTree({{file}, Contents(Folder() / file)}, [&](const Tree& tree) {
    const std::span<const ItemId> members = tree.Members(tree.root());
    if (tree[members[0]].text == "include") return AddCommands(std::string(tree[members[1]].text), commands);
    commands.push_back({tree.origin.location(), std::string(tree.origin.text)});
  });
}

TEST_P(PublicProgramTest, GoesOnAlikeWhenStoredAndRestored) {
  std::vector<Source> commands;
  AddCommands("tests/" + GetParam().file, commands);
  const size_t most_parts = GetParam().rows > kMostRowsOnCuda ? 4 : testing::Scaled(100, 4);
  ExpectReloadingChangesNothing(commands, commands.size() / most_parts + 1);
}

INSTANTIATE_TEST_SUITE_P(, PublicProgramTest, ::testing::ValuesIn(ExpectedOnThisBackend()));

TEST(PublicProgramsTest, AllAreListed) {
  std::set<std::string> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(Folder() / "tests")) {
    const std::string file = entry.path().lexically_relative(Folder() / "tests");
    if (file.ends_with(".egg") && !file.starts_with("header/")) found.insert(file);
  }
  std::set<std::string> listed;
  for (const Expected& expected : AllExpected()) listed.insert(expected.file);
  EXPECT_EQ(found, listed);
}

}  // namespace
}  // namespace knaster::egglog
