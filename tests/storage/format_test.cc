// The frame of a stored image, against damage and against files that were made to pass its checksums.
#include <fstream>
#include <random>

#include "server/storage/data_directory.h"
#include "tests/storage/text_file.h"

namespace knaster::storage {
namespace {

using stored::v1::IndexNode;
using test::FailsWith;
using test::Must;

class FormatTest : public ::testing::Test {
 protected:
  static constexpr size_t kPage = 16;

  void SetUp() override {
    summary_.mutable_image()->set_version(1);
    for (int version = 0; version < 3; ++version) AddVersion();
  }

  // Pages change, come, go, move and repeat.
  void AddVersion() {
    for (const char* name : {"x", "y"}) {
      std::string& bytes = sections_[name];
      for (int edit = 0; edit < 3; ++edit) {
        const size_t at = Below(bytes.size() / kPage + 1) * kPage;
        bytes.replace(at, Below(2) * kPage, Below(3) * kPage, static_cast<char>(Below(20)));
      }
      if (bytes.empty()) bytes.assign(kPage, 'e');
    }
    const Base base{latest_.layout, latest_.end, Below(4) == 0};
    latest_ = Must(AppendVersion(file_, file_.size() == 0 ? nullptr : &base, summary_, [&](SectionWriter& writer) {
      for (const auto& [name, bytes] : sections_) {
        writer.Begin(name);
        for (size_t at = 0; at < bytes.size(); at += kPage) writer.AddPage(bytes.substr(at, kPage));
      }
      return writer.status();
    }));
    CHECK_OK(file_.Write(0, latest_.head));
  }

  // Reads `file` with a new version, whose sections are as `root` says.
  absl::Status ReadForged(TextFile file, const IndexNode& root) const {
    Summary summary = summary_;
    *summary.mutable_sections() = file.Append(root);
    file.Commit(summary);
    return SectionsOf(file).status();
  }

  // Puts `levels` nodes above the pages of the first section, each of which names the one below `width` times.
  absl::Status ReadTower(int levels, int width) const {
    TextFile file = file_;
    IndexNode root = RecordOf(latest_.layout.sections.node());
    Place& top = *root.mutable_sections(0)->mutable_pages();
    for (int level = 0; level < levels; ++level) {
      IndexNode node;
      for (int child = 0; child < width; ++child) *node.add_children() = top;
      top = file.Append(node);
    }
    return ReadForged(file, root);
  }

  void Mutate(IndexNode& node) {
    const uint64_t number = Below(3) == 0 ? UINT64_MAX >> Below(64) : Below(Below(2) == 0 ? 6 : file_.size());
    const Tree<Page> other = latest_.layout.sections[Below(2)].pages;
    const std::array<std::function<void()>, 10> ways = {
        [&] { node.add_offsets(number); },
        [&] { node.add_offsets(number), node.add_lengths(kPage), node.mutable_digests()->append(16, 'd'); },
        [&] { node.add_offsets(kHeadBytes), node.add_lengths(number), node.mutable_digests()->append(16, 'd'); },
        [&] { node.mutable_digests()->resize(Below(40)); },
        [&] { node.MergeFrom(IndexNode(node)); },
        [&] { *node.add_children() = other.place(); },
        [&] { *node.add_children() = latest_.layout.sections.place(); },
        [&] { node.add_children()->set_offset(number); },
        [&] { *node.add_sections()->mutable_pages() = other.place(); },
        [&] { node.Clear(); }};
    ways[Below(ways.size())]();
  }

  size_t Below(size_t bound) { return random_() % bound; }

  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the run is to be repeatable.
  Summary summary_;
  Sections sections_;
  TextFile file_;
  Appended latest_{};
};

TEST_F(FormatTest, EachVersionReadsBack) {
  for (int version = 0; version < 200; ++version) {
    AddVersion();
    ASSERT_EQ(Must(SectionsOf(file_)), sections_) << version;
  }
}

TEST_F(FormatTest, NoFlippedBitAndNoCutGivesOtherContents) {
  size_t refused = 0;
  for (size_t place = 0; place < file_.size(); ++place) {
    TextFile damaged = file_;
    damaged.bytes[place] = static_cast<char>(damaged.bytes[place] ^ 1 << Below(8));
    const absl::StatusOr<Sections> found = SectionsOf(damaged);
    // Only what earlier versions left behind may be damaged unnoticed.
    EXPECT_TRUE(found.ok() ? *found == sections_ : absl::IsDataLoss(found.status())) << place;
    refused += !found.ok();
    EXPECT_TRUE(absl::IsDataLoss(SectionsOf(TextFile(file_.bytes.substr(0, place))).status())) << place;
  }
  const Footprint live = latest_.layout.sections.footprint();
  EXPECT_GT(refused, kHeadBytes + live.page_bytes + live.index_bytes);
}

TEST_F(FormatTest, ForgedNodesAreRefusedOrBounded) {
  std::array<int, 2> outcomes = {};
  for (int round = 0; round < 5000; ++round) {
    if (round % 100 == 0) AddVersion();
    TextFile forged = file_;
    IndexNode root = RecordOf(latest_.layout.sections.node());
    const int section = static_cast<int>(Below(2));
    IndexNode pages = RecordOf(latest_.layout.sections[section].pages.node());
    for (size_t count = Below(3); count > 0; --count) Mutate(pages);
    *root.mutable_sections(section)->mutable_pages() = forged.Append(pages);
    Mutate(Below(4) == 0 ? root : pages);
    const absl::Status status = ReadForged(forged, root);
    ASSERT_TRUE(status.ok() || absl::IsDataLoss(status)) << status;
    ++outcomes[status.ok()];
  }
  EXPECT_THAT(outcomes, ::testing::Each(::testing::Gt(100)));
}

TEST_F(FormatTest, AnIndexCannotBeEndlesslyHighOrUnfold) {
  EXPECT_EQ(ReadTower(10, 1), absl::OkStatus());
  EXPECT_THAT(ReadTower(10'000, 1), FailsWith(absl::StatusCode::kDataLoss, "not a tree"));
  EXPECT_THAT(ReadTower(10, 100), FailsWith(absl::StatusCode::kDataLoss, "not a tree"));
}

TEST_F(FormatTest, SectionsMustBeInOrder) {
  IndexNode root = RecordOf(latest_.layout.sections.node());
  root.mutable_sections(1)->set_name("x");
  EXPECT_THAT(ReadForged(file_, root), FailsWith(absl::StatusCode::kDataLoss, "out of order"));
}

TEST_F(FormatTest, ALaterFormatStopsTheStartAndIsLeftAlone) {
  file_.Commit(summary_, kFormatVersion + 1);
  const std::filesystem::path root = ::testing::TempDir() + "/later";
  std::filesystem::create_directories(root / "images");
  std::ofstream(root / "images/x.image", std::ios::binary) << file_.bytes;
  std::vector<DataDirectory::Found> found;
  EXPECT_THAT(DataDirectory::Open(root, {}, found), FailsWith(absl::StatusCode::kUnimplemented, "format version 4"));
  EXPECT_EQ(std::filesystem::file_size(root / "images/x.image"), file_.size());
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace knaster::storage
