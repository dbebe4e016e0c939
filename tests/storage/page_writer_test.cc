// What a version keeps of the one before, and what that costs.
#include "server/storage/page_writer.h"

#include <random>

#include "absl/strings/str_cat.h"
#include "tests/storage/text_file.h"

namespace knaster::storage {
namespace {

class PageWriterTest : public ::testing::Test {
 protected:
  // Returns how many bytes the version took.
  uint64_t Commit(const std::function<void(SectionWriter&)>& write) {
    Summary summary;
    summary.mutable_image()->set_version(1);
    const Base base{latest_.layout, latest_.end, /*in_place=*/true};
    const uint64_t before = file_.size();
    latest_ = test::Must(AppendVersion(file_, before == 0 ? nullptr : &base, summary,
                                       [&](SectionWriter& writer) { return write(writer), writer.status(); }));
    CHECK_OK(file_.Write(0, latest_.head));
    return file_.size() - before;
  }

  static void Put(SectionWriter& writer, std::string_view name, std::string_view bytes) {
    writer.Begin(name);
    AddPages(writer, bytes);
  }

  Sections Stored() const { return test::Must(SectionsOf(file_)); }

  TextFile file_;
  Appended latest_{};
};

TEST_F(PageWriterTest, OnlySectionsThatAreKeptOrBegunRemain) {
  Commit([](SectionWriter& writer) {
    EXPECT_FALSE(writer.KeepSections(""));
    for (const char* name : {"a", "push.1", "push.1.x", "push.1.y", "push.10.x", "push.2.x"}) Put(writer, name, name);
  });
  Commit([](SectionWriter& writer) {
    writer.Begin("push.1.y");
    EXPECT_TRUE(writer.KeepSections("push.1."));
    EXPECT_FALSE(writer.KeepSections("push.3."));
    writer.AddPage("new");
  });
  EXPECT_EQ(Stored(), (Sections{{"push.1.x", "push.1.x"}, {"push.1.y", "new"}}));
  Commit([](SectionWriter&) {});
  EXPECT_EQ(Stored(), Sections());
}

TEST_F(PageWriterTest, AnyMixOfPrefixesAndNamesReadsBack) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the run is to be repeatable.
  Sections model;
  for (int version = 0; version < 100; ++version) {
    Sections kept;
    Sections begun;
    for (size_t count = random() % 150; count > 0; --count) {
      begun[absl::StrCat(random() % 3000)] = random() % 8 == 0 ? "" : absl::StrCat(random() % 3);
    }
    Commit([&](SectionWriter& writer) {
      for (int count = 0; count < 40; ++count) {
        const std::string prefix = absl::StrCat(random() % (count < 25 ? 10 : 400));
        auto at = model.lower_bound(prefix);
        EXPECT_EQ(writer.KeepSections(prefix), at != model.end() && at->first.starts_with(prefix));
        for (; at != model.end() && at->first.starts_with(prefix); ++at) kept.insert(*at);
      }
      for (auto at = begun.rbegin(); at != begun.rend(); ++at) Put(writer, at->first, at->second);
    });
    model = begun;
    model.merge(kept);
    std::erase_if(model, [](const auto& section) { return section.second.empty(); });
    ASSERT_EQ(Stored(), model) << version;
    // As after a restart.
    if (version % 10 == 0) latest_.layout = test::Must(ReadLayout(file_, test::Must(ReadLatest(file_))));
  }
}

TEST_F(PageWriterTest, PagesPastTheOldEndCannotBeKept) {
  Commit([](SectionWriter& writer) { Put(writer, "x", "old"); });
  Commit([](SectionWriter& writer) {
    writer.Begin("x");
    EXPECT_FALSE(writer.KeepPages(2));
    EXPECT_TRUE(writer.KeepPages(1));
    EXPECT_FALSE(writer.KeepPages(UINT64_MAX));
    writer.AddPage("new");
  });
  EXPECT_EQ(Stored(), (Sections{{"x", "oldnew"}}));
}

// As many pages as a gigabyte has. Their entries alone take 3 MB, and those of the sections 300 kB.
TEST_F(PageWriterTest, NoSmallChangeWritesMuchHoweverManyPagesAndSectionsStay) {
  constexpr uint64_t kPages = 128 << 10;
  Sections model = {{"rows", std::string(kPages, 'r')}};
  for (int push = 0; push < 10'000; ++push) model[absl::StrCat("push.", push, ".rows")] = "saved";
  Commit([&](SectionWriter& writer) {
    for (const auto& [name, bytes] : model) {
      writer.Begin(name);
      for (const char byte : bytes) writer.AddPage({&byte, 1});
    }
  });
  std::string& rows = model["rows"];
  for (uint64_t change = 0; change < 300; ++change) {
    const uint64_t place = change * 431;
    const std::string pushed = absl::StrCat("push.", change, ".more");
    const uint64_t written = Commit([&](SectionWriter& writer) {
      ASSERT_TRUE(writer.KeepSections("push."));
      Put(writer, pushed, "more");
      writer.Begin("rows");
      ASSERT_TRUE(writer.KeepPages(place));
      writer.AddPage("c");
      ASSERT_TRUE(writer.KeepPages(rows.size() - place - 1));
      writer.AddPage("a");
    });
    ASSERT_LT(written, 12 << 10) << change;
    model[pushed] = "more";
    rows[place] = 'c';
    rows += 'a';
  }
  EXPECT_LT(Commit([](SectionWriter& writer) { EXPECT_TRUE(writer.KeepSections("")); }), 32);
  EXPECT_TRUE(Stored() == model);
}

}  // namespace
}  // namespace knaster::storage
