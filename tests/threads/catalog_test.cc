#include <atomic>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tests/storage/catalog_fixture.h"
#include "tests/threads/stress.h"

namespace knaster::test {
namespace {

constexpr size_t kImageBytes = 20'000;

std::string ContentsOf(const std::string& name, uint64_t version) {
  return name + std::string(kImageBytes, static_cast<char>(version));
}

TEST(CatalogTest, ReadersSeeWholeVersionsWhileImagesChangeMoveAndExpire) {
  const std::filesystem::path folder = ::testing::TempDir() + "/catalog";
  BufferCatalog buffers(folder, 8 * kImageBytes);
  const server::Catalog& catalog = buffers.catalog();
  const auto next = [](const std::string& name, uint64_t version) { return ContentsOf(name, version + 1); };
  v1::Retention brief;
  brief.set_expiry_seconds(1);
  ASSERT_EQ(buffers.Put({"brief"}, brief, next), absl::OkStatus());

  std::atomic<int> reads = 0;
  const auto step = [&](Dice& dice) {
    const std::string name = absl::StrCat(dice.Below(12));
    const uint32_t action = dice.Below(20);
    absl::Status status;
    if (action < 10) {
      const auto image = buffers.Get(name);
      status = image.status();
      EXPECT_TRUE(!image.ok() || image->second == ContentsOf(name, image->first));
      reads += image.ok();
    } else if (action < 15) {
      v1::Retention retention;
      retention.set_durable(dice.Below(4) == 0);
      status = buffers.Put({name}, retention, next);
    } else if (action < 17) {
      status = buffers.Put({name, name + "x"}, {}, next);
    } else if (action < 18) {
      status = buffers.Remove(name);
    } else {
      EXPECT_LE(catalog.List("w", "", "", 100).size(), 25);
    }
    EXPECT_TRUE(status.ok() || absl::IsNotFound(status) || absl::IsResourceExhausted(status)) << status;
  };
  const absl::Time give_up = absl::Now() + absl::Minutes(1);
  do {
    Stress(6, 300, step);
  } while (catalog.DescribeStorage().expirations() == 0 && absl::Now() < give_up);

  EXPECT_GT(reads, 100);
  const v1::StorageInfo storage = catalog.DescribeStorage();
  EXPECT_EQ(storage.expirations(), 1);
  EXPECT_GT(storage.evictions(), 10);
  EXPECT_GT(storage.loads(), 10);
  const std::vector<v1::ImageInfo> images = catalog.List("w", "", "", 100);
  EXPECT_EQ(storage.images_on_device() + storage.images_on_disk(), images.size());
  for (const v1::ImageInfo& image : images) EXPECT_EQ(buffers.Remove(image.name()), absl::OkStatus());
  EXPECT_EQ(buffers.memory_used(), 0);
  EXPECT_EQ(catalog.DescribeWorkspace("w").size_bytes(), 0);
  EXPECT_TRUE(std::filesystem::is_empty(folder / "images") && std::filesystem::is_empty(folder / "evicted"));
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace knaster::test
