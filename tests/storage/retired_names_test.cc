#include "server/storage/retired_names.h"

#include "absl/strings/str_cat.h"
#include "tests/client/checks.h"

namespace knaster::storage {
namespace {

class RetiredNamesTest : public ::testing::Test {
 protected:
  void SetUp() override { Reopen(); }
  void TearDown() override { std::filesystem::remove(path_); }

  void Reopen() {
    names_ = std::make_unique<RetiredNames>();
    ASSERT_EQ(names_->Open(path_), absl::OkStatus());
  }

  void Retire(const std::string& name, uint64_t version) {
    Retired record;
    record.set_workspace("w");
    record.set_name(name);
    record.set_version(version);
    ASSERT_EQ(names_->Add(record, RetiredNames::Survives::kKill), absl::OkStatus());
  }

  uint64_t VersionOf(const std::string& name) const { return names_->Find("w", name).version(); }

  const std::filesystem::path path_ = ::testing::TempDir() + "/retired";
  std::unique_ptr<RetiredNames> names_;
};

TEST_F(RetiredNamesTest, ANameThatIsForgottenRaisesItsWholeWorkspace) {
  Retire("first", 77);
  for (size_t name = 1; name < RetiredNames::kMostNames; ++name) Retire(absl::StrCat(name), 1);
  EXPECT_EQ(VersionOf("unused"), 0);
  Retire("one more", 1);
  for (int start = 0; start < 2; ++start, Reopen()) {
    EXPECT_EQ(VersionOf("first"), 77);
    EXPECT_EQ(VersionOf("unused"), 77);
    EXPECT_EQ(names_->Find("other", "first").version(), 0);
  }
}

TEST_F(RetiredNamesTest, TheFileStaysInProportionToTheNames) {
  for (uint64_t version = 1; version <= 200'000; ++version) Retire("same", version);
  EXPECT_LT(std::filesystem::file_size(path_), 2 << 20);
  Reopen();
  EXPECT_EQ(VersionOf("same"), 200'000);
}

TEST_F(RetiredNamesTest, ATornRecordCostsNoOther) {
  Retire("before", 1);
  Retire("torn", 2);
  std::filesystem::resize_file(path_, std::filesystem::file_size(path_) - 3);
  Reopen();
  Retire("after", 3);
  Reopen();
  EXPECT_EQ(std::tuple(VersionOf("before"), VersionOf("torn"), VersionOf("after")), std::tuple(1, 0, 3));
}

}  // namespace
}  // namespace knaster::storage
