// Damage is mended while the image is in memory, and otherwise is never taken for an absence.
#include "tests/storage/fixture.h"

namespace knaster::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

constexpr uint64_t kInAPage = 25'000;
constexpr uint64_t kInTheHead = 20;

class DamageTest : public StorageTest {
 protected:
  void SetUp() override { Restart(); }

  // Returns the version that the image "x" had.
  uint64_t LoseImage(uint64_t place) {
    Must(knaster().UploadEGraph("x", TwoChains(3000)));
    const uint64_t version = Must(knaster().Canonicalize("x")).image.version;
    Kill();
    Flip(Files().at(0), place);
    Restart();
    return version;
  }

  void ExpectLost() {
    const auto is_lost = FailsWith(Code::kDataLoss, "is damaged");
    EXPECT_THAT(knaster().RunEgglog("x", "(relation R ())"), is_lost);
    EXPECT_THAT(knaster().RunEgglog("x", "", {.change = {.expected_version = 0}}), is_lost);
    EXPECT_THAT(knaster().RunEgglog("x", "", {.dry_run = true}), is_lost);
    EXPECT_THAT(knaster().GetImage("x"), is_lost);
    EXPECT_THAT(knaster().Canonicalize("x"), is_lost);
    EXPECT_THAT(knaster().SetRetention("x", {.pinned = true}), is_lost);
    EXPECT_THAT(knaster().ForkImage("x", "y"), is_lost);
  }

  void ExpectIntactAfterAKill() {
    Restart();
    EXPECT_TRUE(Must(knaster().DownloadBuffer("x")).data == Noise(1, 2 * kInAPage));
    EXPECT_EQ(Storage().damaged_files, 0);
  }
};

TEST_F(DamageTest, ALostImageStaysLostUntilItIsDeleted) {
  for (const uint64_t place : {kInAPage, kInTheHead}) {
    const uint64_t stale = LoseImage(place);
    ExpectLost();
    Restart();
    ExpectLost();
    Must(knaster().DeleteImage("x"));
    Restart();
    EXPECT_THAT(knaster().GetImage("x"), FailsWith(Code::kNotFound, "no image"));
    EXPECT_GT(Must(knaster().CreateEGraph("x")).image.version, stale);
  }
  EXPECT_THAT(Files("damaged"), SizeIs(2));
}

TEST_F(DamageTest, ALostImageCanBeReplaced) {
  for (const bool durable : {true, false}) {
    const uint64_t stale = LoseImage(kInAPage);
    ExpectLost();
    const client::ImageInfo next = Must(knaster().UploadBuffer("x", {1}, {{.retention = {durable}}})).image;
    EXPECT_EQ(next.replaced_kind, "damaged");
    EXPECT_GT(next.version, stale);
    Restart();
    EXPECT_EQ(knaster().DeleteImage("x").status().code(), durable ? Code::kOk : Code::kNotFound);
  }
}

TEST_F(DamageTest, AFileThatIsGoneIsLostToo) {
  Must(knaster().UploadBuffer("x", {1}));
  Restart();
  std::filesystem::remove(Files().at(0));
  EXPECT_THAT(knaster().DownloadBuffer("x"), FailsWith(Code::kDataLoss, "its file is gone"));
  Restart();
  EXPECT_THAT(knaster().DownloadBuffer("x"), FailsWith(Code::kDataLoss, "is damaged"));
}

TEST_F(DamageTest, TheBackgroundCheckMendsAFileFromMemory) {
  Restart({"--check-seconds", "0"});
  Must(knaster().UploadBuffer("x", Noise(1, 2 * kInAPage)));
  const std::filesystem::path file = Files().at(0);
  const std::function<void()> damages[] = {[&] { Flip(file, kInAPage); }, [&] { Flip(file, kInTheHead); },
                                           [&] { std::filesystem::resize_file(file, kInAPage); },
                                           [&] { std::filesystem::remove(file); }};
  uint64_t mended = 0;
  for (const auto& damage : damages) {
    damage();
    ++mended;
    EXPECT_TRUE(Eventually([&] { return Storage().mended_files == mended; }));
  }
  EXPECT_TRUE(Eventually([&] { return Log().find("file_mended") != std::string::npos; }));
  ExpectIntactAfterAKill();
}

TEST_F(DamageTest, AFileThatSomethingWroteToIsCheckedAtOnce) {
  Must(knaster().UploadBuffer("x", Noise(1, 2 * kInAPage)));
  FlipLater(Files().at(0), kInAPage);
  EXPECT_TRUE(Eventually([&] { return Storage().mended_files == 1; }));
  ExpectIntactAfterAKill();
}

TEST_F(DamageTest, NoEditIsConfirmedOnTopOfDamage) {
  Must(knaster().UploadEGraph("x", TwoChains(3000)));
  FlipLater(Files().at(0), kInAPage);
  const client::ClassPairs last = {{.ids = {6000}}, {.ids = {6001}}};
  Must(knaster().Canonicalize("x", {.merges = last}));
  Restart();
  EXPECT_THAT(Must(knaster().TestEquality("x", last)).equal, ElementsAre(1));
}

TEST_F(DamageTest, AFileIsMendedBeforeItsImageLeavesMemory) {
  Restart({"--memory-limit", "80kB"});
  Must(knaster().UploadBuffer("x", Noise(1, 2 * kInAPage)));
  Flip(Files().at(0), kInAPage);
  Must(knaster().UploadBuffer("y", Noise(2, 2 * kInAPage)));
  EXPECT_EQ(Must(knaster().GetImage("x")).residence, client::Residence::kDisk);
  EXPECT_TRUE(Must(knaster().DownloadBuffer("x")).data == Noise(1, 2 * kInAPage));

  for (const std::filesystem::path& file : Files()) Flip(file, kInAPage);
  EXPECT_EQ(std::exchange(daemon_, nullptr)->Stop(absl::Minutes(1)), absl::OkStatus());
  EXPECT_THAT(Log(), HasSubstr("file_mended"));
  ExpectIntactAfterAKill();
}

}  // namespace
}  // namespace knaster::test
