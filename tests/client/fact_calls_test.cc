// The library's calls for a table's rows, against a real daemon.
#include <numeric>

#include "absl/strings/str_cat.h"
#include "client/cpp/client.h"
#include "tests/client/test_daemon.h"

namespace knaster::client {
namespace {

class FactsTest : public ::testing::Test {
 protected:
  void SetUp() override {
    test::Must(
        client().RunEgglog("e", "(relation R (i64 String)) (relation Copy (i64 String))", {.egraph = EGraphView()}));
  }

  const Client& client() const { return daemon_.client; }

 private:
  test::TestDaemon daemon_;
};

TEST_F(FactsTest, ADownloadOfManyPartsGoesBackUp) {
  std::vector<int64_t> numbers(200'000);
  std::iota(numbers.begin(), numbers.end(), -5);
  std::vector<std::string> texts;
  texts.reserve(numbers.size());
  for (const int64_t number : numbers) texts.push_back(absl::StrCat("the number ", number / 2));
  test::Must(client().UploadFacts("e", "R", {numbers, texts}));
  test::Must(client().UploadFacts("e", "Copy", ViewsOf(test::Must(client().DownloadFacts("e", "R")).values)));

  const DownloadFactsResult copy = test::Must(client().DownloadFacts("e", "Copy"));
  ASSERT_EQ(copy.rows, numbers.size());
  const auto& copied_numbers = std::get<std::vector<int64_t>>(copy.values.at(0));
  std::vector<std::string> copied_texts(texts.size());
  for (size_t row = 0; row < copy.rows; ++row) {
    copied_texts.at(copied_numbers[row] + 5) = std::get<std::vector<std::string>>(copy.values.at(1)).at(row);
  }
  EXPECT_TRUE(copied_texts == texts);
}

TEST_F(FactsTest, ColumnsMustHaveOneLength) {
  const std::vector<int64_t> two = {1, 2};
  const std::vector<std::string> one = {"a"};
  EXPECT_THAT(client().UploadFacts("e", "R", {two, one}),
              test::FailsWith(absl::StatusCode::kInvalidArgument, "columns[1] has the length 1, but must have 2"));
  EXPECT_THAT(client().UploadFacts("e", "R", {two, one}, {.rows = 1}),
              test::FailsWith(absl::StatusCode::kInvalidArgument, "columns[0] has the length 2, but must have 1"));
}

}  // namespace
}  // namespace knaster::client
