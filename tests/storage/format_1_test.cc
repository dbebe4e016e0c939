// The chains of lists of format 1, which only this test still writes.
#include <random>

#include "tests/storage/text_file.h"

namespace knaster::storage {
namespace {

class Format1Test : public ::testing::Test {
 protected:
  static constexpr size_t kPage = 16;

  // Each section gets one new page, between two runs of its old ones.
  void AddVersion() {
    list_.Clear();
    if (summary_.has_pages()) *list_.mutable_previous() = summary_.pages();
    for (const char* name : {"x", "y"}) {
      std::string& bytes = sections_[name];
      const size_t count = bytes.size() / kPage;
      const size_t at = Below(count + 1);
      const size_t replaced = at < count && Below(4) == 0 ? 1 : 0;
      const std::string page(kPage, static_cast<char>(Below(20)));
      bytes.replace(at * kPage, replaced * kPage, page);

      stored::v1::Section& section = *list_.add_sections();
      section.set_name(name);
      section.add_runs()->set_kept(at);
      stored::v1::Run& added = *section.add_runs();
      added.set_offset(file_.size());
      added.add_lengths(kPage);
      added.set_digests(std::string_view(DigestOf(page).data(), sizeof(PageDigest)));
      file_.bytes += page;
      stored::v1::Run& rest = *section.add_runs();
      rest.set_first_kept(at + replaced);
      rest.set_kept(count - at - replaced);
    }
    summary_ = Commit(file_, list_);
  }

  static Summary Commit(TextFile& file, const stored::v1::PageList& list) {
    Summary summary;
    summary.mutable_image()->set_version(1);
    *summary.mutable_pages() = file.Append(list);
    file.Commit(summary, /*format_version=*/1);
    return summary;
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

  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the run is to be repeatable.
  Summary summary_;
  stored::v1::PageList list_;
  Sections sections_;
  TextFile file_{std::string(kHeadBytes, '\0')};
};

TEST_F(Format1Test, EachVersionOfTheLongestChainReadsBack) {
  for (int earlier = 0; earlier <= 64; ++earlier) {
    AddVersion();
    ASSERT_EQ(test::Must(SectionsOf(file_)), sections_) << earlier;
  }
  AddVersion();
  EXPECT_THAT(SectionsOf(file_), test::FailsWith(absl::StatusCode::kDataLoss, "do not lead back"));
}

TEST_F(Format1Test, ForgedListsAreRefusedOrBounded) {
  std::array<int, 2> outcomes = {};
  for (int round = 0; round < 5000; ++round) {
    if (round % 200 == 0) AddVersion();
    stored::v1::PageList list = list_;
    for (size_t count = 1 + Below(3); count > 0; --count) Mutate(list);
    TextFile forged = file_;
    Commit(forged, list);
    const absl::Status status = SectionsOf(forged).status();
    ASSERT_TRUE(status.ok() || absl::IsDataLoss(status)) << status;
    ++outcomes[status.ok()];
  }
  EXPECT_THAT(outcomes, ::testing::Each(::testing::Gt(100)));
}

}  // namespace
}  // namespace knaster::storage
