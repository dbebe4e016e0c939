// The frame of a stored image, against damage and against files that were made to pass its checksums.
#include <cstring>
#include <fstream>
#include <random>

#include "server/storage/data_directory.h"
#include "tests/client/checks.h"

namespace knaster::storage {
namespace {

using test::FailsWith;
using test::Must;
using Sections = std::map<std::string, std::string>;

class Text final : public Medium {
 public:
  uint64_t size() const override { return bytes.size(); }

  absl::Status Read(uint64_t offset, std::span<char> to) const override {
    if (offset > size() || to.size() > size() - offset) return absl::DataLossError("cut short");
    bytes.copy(to.data(), to.size(), offset);
    return absl::OkStatus();
  }

  absl::Status Write(uint64_t offset, std::string_view from) override {
    bytes.resize(std::max(size(), offset + from.size()));
    bytes.replace(offset, from.size(), from);
    return absl::OkStatus();
  }

  std::string bytes;
};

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

  absl::StatusOr<Sections> ReadAll(const std::string& file) const {
    HostMemory memory(*cpu_);
    CHECK_OK(memory.Write(0, file));
    Sections sections = {{"x", ""}, {"y", ""}};
    const absl::Status status = StoredImage(std::move(memory)).Read([&](const Summary&, const SectionReader& reader) {
      absl::Status first;
      for (auto& [name, bytes] : sections) {
        EXPECT_LE(reader.SizeOf(name), file.size());
        first.Update(reader.Read(name, [&](std::string_view piece) { return bytes += piece, absl::OkStatus(); }));
      }
      return first;
    });
    return status.ok() ? absl::StatusOr<Sections>(sections) : status;
  }

  static Place Append(std::string& file, const std::string& record) {
    Place place;
    place.set_offset(file.size());
    place.set_length(record.size());
    place.set_crc32c(ChecksumOf(record));
    file += record;
    return place;
  }

  void Mutate(stored::v1::PageList& list) {
    const uint64_t number = Below(3) == 0 ? UINT64_MAX >> Below(64) : Below(Below(2) == 0 ? 6 : file_.size());
    stored::v1::Section& section = *list.mutable_sections(static_cast<int>(Below(2)));
    if (section.runs().empty()) section.add_runs();
    stored::v1::Run& run = *section.mutable_runs(static_cast<int>(Below(section.runs_size())));
    const std::array<std::function<void()>, 10> ways = {
        [&] { run.set_first_kept(number); },
        [&] { run.set_kept(number); },
        [&] { run.set_offset(number); },
        [&] { run.add_lengths(number), run.mutable_digests()->append(sizeof(PageDigest), 'd'); },
        [&] { run.mutable_digests()->resize(Below(40)); },
        [&] { section.MergeFrom(stored::v1::Section(section)); },
        [&] { section.set_name(Below(2) == 0 ? "x" : "z"); },
        [&] { list.mutable_previous()->set_offset(number); },
        [&] { list.mutable_previous()->set_length(number); },
        [&] { list.clear_previous(); }};
    ways[Below(ways.size())]();
  }

  size_t Below(size_t bound) { return random_() % bound; }

  const std::unique_ptr<Backend> cpu_ = Must(NewCpuBackend({.threads = 1}));
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the run is to be repeatable.
  Summary summary_;
  Sections sections_;
  Text file_;
  Appended latest_{};
};

TEST_F(FormatTest, EachVersionReadsBack) {
  for (uint32_t version = 0; version < 3 * kLongestChain; ++version) {
    AddVersion();
    ASSERT_EQ(Must(ReadAll(file_.bytes)), sections_) << version;
  }
}

TEST_F(FormatTest, NoFlippedBitAndNoCutGivesOtherContents) {
  size_t refused = 0;
  for (size_t place = 0; place < file_.size(); ++place) {
    std::string damaged = file_.bytes;
    damaged[place] = static_cast<char>(damaged[place] ^ 1 << Below(8));
    const absl::StatusOr<Sections> found = ReadAll(damaged);
    // Only what earlier versions left behind may be damaged unnoticed.
    EXPECT_TRUE(found.ok() ? *found == sections_ : absl::IsDataLoss(found.status())) << place;
    refused += !found.ok();
    EXPECT_TRUE(absl::IsDataLoss(ReadAll(file_.bytes.substr(0, place)).status())) << place;
  }
  EXPECT_GT(refused, kHeadBytes + latest_.layout.page_bytes());
}

TEST_F(FormatTest, ForgedListsAreRefusedOrBounded) {
  std::array<int, 2> outcomes = {};
  for (int round = 0; round < 5000; ++round) {
    if (round % 200 == 0) AddVersion();
    stored::v1::PageList list;
    ASSERT_TRUE(list.ParseFromString(file_.bytes.substr(latest_.layout.list.offset(), latest_.layout.list.length())));
    for (size_t count = 1 + Below(3); count > 0; --count) Mutate(list);
    std::string forged = file_.bytes;
    Summary summary = summary_;
    *summary.mutable_pages() = Append(forged, list.SerializeAsString());
    const std::string head = HeadFor(Append(forged, summary.SerializeAsString()));
    const absl::Status status = ReadAll(forged.replace(0, head.size(), head)).status();
    ASSERT_TRUE(status.ok() || absl::IsDataLoss(status)) << status;
    ++outcomes[status.ok()];
  }
  EXPECT_THAT(outcomes, ::testing::Each(::testing::Gt(100)));
}

TEST_F(FormatTest, ALaterFormatStopsTheStartAndIsLeftAlone) {
  constexpr size_t kChecksumPlace = kHeadBytes - sizeof(uint32_t);
  file_.bytes[8] = kFormatVersion + 1;
  const uint32_t checksum = ChecksumOf(file_.bytes.substr(0, kChecksumPlace));
  std::memcpy(&file_.bytes[kChecksumPlace], &checksum, sizeof checksum);
  const std::filesystem::path root = ::testing::TempDir() + "/later";
  std::filesystem::create_directories(root / "images");
  std::ofstream(root / "images/x.image", std::ios::binary) << file_.bytes;
  std::vector<DataDirectory::Found> found;
  EXPECT_THAT(DataDirectory::Open(root, {}, found), FailsWith(absl::StatusCode::kUnimplemented, "format version 2"));
  EXPECT_EQ(std::filesystem::file_size(root / "images/x.image"), file_.size());
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace knaster::storage
