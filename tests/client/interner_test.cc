#include "client/formats/interner.h"

#include <map>
#include <random>

#include "absl/strings/str_cat.h"
#include "client/formats/threads.h"
#include "tests/client/checks.h"

namespace knaster::formats {
namespace {

// With more threads than cores, so that they meet within batches and while the table grows.
TEST(Interner, NumbersAsOnePassWithAMapDoes) {
  for (const size_t shares : {1, 2, 7}) {
    std::mt19937 random(shares);
    std::vector<std::vector<std::string>> names(shares);
    for (std::vector<std::string>& share : names) {
      share.resize(random() % 20'000);
      for (std::string& name : share)
        name = random() % 500 == 0 ? std::string(random() % 3 * 5'000, 'x') : absl::StrCat(random() % 30'000);
    }
    Interner interner(shares);
    InParallel(shares, [&](size_t i) {
      for (const std::string& name : names[i]) interner.share(i).Add(name);
      interner.share(i).Flush();
    });
    interner.Finish();

    std::map<std::string, uint32_t> expected;
    for (size_t i = 0; i < shares; ++i) {
      std::vector<uint32_t> numbers;
      for (const std::string& name : names[i]) numbers.push_back(expected.emplace(name, expected.size()).first->second);
      ASSERT_TRUE(interner.share(i).numbers() == numbers) << shares;
    }
    ASSERT_EQ(interner.size(), expected.size());
    for (const auto& [name, number] : expected)
      ASSERT_TRUE(interner[number] == name && interner.Find(name) == number) << name;
    EXPECT_EQ(interner.Find("none"), std::nullopt);
  }
}

}  // namespace
}  // namespace knaster::formats
