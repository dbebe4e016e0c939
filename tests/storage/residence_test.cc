// Where images go when memory is short: eviction, pins, expiry, quotas and the choice of device.
#include <unistd.h>

#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tests/storage/every_kind.h"
#include "tests/storage/fixture.h"

namespace knaster::test {
namespace {

using client::Client;
using client::Residence;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr size_t kSize = 1 << 20;

class ResidenceTest : public StorageTest {
 protected:
  // Each device then holds three buffers of kSize, and not four.
  void StartSmall() { Restart({"--memory-limit", "3600KiB", "--host-memory-limit", "3600KiB"}); }

  absl::Status Put(const std::string& name, client::RetentionChange retention = {}) {
    retention.durable = retention.durable.value_or(false);
    return knaster().UploadBuffer(name, Noise(name[0], kSize), {{.retention = retention}}).status();
  }

  void PutEach(std::string_view names) {
    for (const char name : names) ASSERT_EQ(Put({name}), absl::OkStatus());
  }

  void ExpectIntact(std::string_view names) {
    for (const char name : names) {
      EXPECT_TRUE(Must(knaster().DownloadBuffer(std::string{name})).data == Noise(name, kSize)) << name;
    }
  }

  std::string NamesAt(Residence residence) {
    std::string names;
    for (const client::ImageInfo& image : Must(knaster().ListImages())) {
      if (image.residence == residence) names += image.name;
    }
    return names;
  }

  uint64_t ResidentBytes() const {
    uint64_t mapped = 0;
    uint64_t resident = 0;
    std::ifstream(absl::StrCat("/proc/", daemon_->pid(), "/statm")) >> mapped >> resident;
    return resident * sysconf(_SC_PAGESIZE);
  }
};

TEST_F(ResidenceTest, TheLeastRecentlyUsedLeavesFirstAndComesBack) {
  StartSmall();
  PutEach("abc");
  ExpectIntact("a");
  Must(knaster().GetImage("b"));
  PutEach("d");
  EXPECT_EQ(NamesAt(Residence::kDevice), "acd");
  EXPECT_EQ(NamesAt(OnCuda() ? Residence::kHost : Residence::kDisk), "b");
  EXPECT_EQ(Storage().evictions, 1);
  PutEach("efghij");
  EXPECT_THAT(NamesAt(Residence::kDisk), HasSubstr("abc"));
  EXPECT_GE(Storage().evicted_disk_bytes, 3 * kSize);
  ExpectIntact("abcdefghij");
  EXPECT_EQ(Must(knaster().GetImage("a")).version, 1);

  Must(knaster().DeleteImage("a"));
  EXPECT_THAT(Files("evicted"), SizeIs(Storage().images_on_disk));
  Restart();
  EXPECT_THAT(ImageNames(), IsEmpty());
  EXPECT_THAT(Files("evicted"), IsEmpty());
}

TEST_F(ResidenceTest, EveryKindComesBack) {
  for (const bool durable : {false, true}) {
    Kill();
    std::filesystem::remove_all(data_);
    StartSmall();
    KeepEveryKind(knaster(), durable);
    PutEach("0123456789");
    for (const char* name : {"terms", "sums", "calls", "problem", "peaks", "add"}) {
      EXPECT_EQ(Must(knaster().GetImage(name)).residence, Residence::kDisk) << name;
    }
    ExpectEveryKind(knaster());
  }
}

TEST_F(ResidenceTest, PinnedImagesStayEvenIfARequestFails) {
  StartSmall();
  for (const char* name : {"a", "b"}) ASSERT_EQ(Put(name, {.pinned = true}), absl::OkStatus());
  PutEach("cde");
  EXPECT_EQ(NamesAt(Residence::kDevice), "abe");
  Must(knaster().SetRetention("e", {.pinned = true}));
  EXPECT_THAT(knaster().DownloadBuffer("c"), FailsWith(Code::kResourceExhausted, "--memory-limit"));
  Must(knaster().SetRetention("a", {.pinned = false}));
  ExpectIntact("cdabe");
}

TEST_F(ResidenceTest, WithNowhereToGoNoImageIsDropped) {
  Start({.flags = {"--memory-limit", "3600KiB", "--host-memory-limit", "3600KiB"}});
  std::string kept;
  absl::Status status;
  for (char name = 'a'; name < 'z' && (status = Put({name})).ok(); ++name) kept += name;
  EXPECT_THAT(status, FailsWith(Code::kResourceExhausted, "delete images"));
  EXPECT_THAT(ImageNames(), SizeIs(kept.size()));
  EXPECT_EQ(kept.size() > 3, OnCuda());
  for (; !kept.empty(); kept.pop_back()) {
    ExpectIntact(kept.substr(kept.size() - 1));
    Must(knaster().DeleteImage({kept.substr(kept.size() - 1)}));
  }
}

TEST_F(ResidenceTest, AFullDiskKeepsImagesInMemory) {
  StartSmall();
  const Client cpu = Must(knaster().OnDevice("cpu"));
  Must(cpu.UploadBuffer("a", Noise('a', kSize), NotDurable()));
  Must(cpu.UploadBuffer("b", Noise('b', kSize)));
  Must(cpu.UploadBuffer("c", Noise('c', kSize), NotDurable()));
  LimitFiles(kSize / 2);
  Must(cpu.UploadBuffer("d", Noise('d', kSize), NotDurable()));
  EXPECT_EQ(NamesAt(Residence::kDisk), "b");
  EXPECT_THAT(cpu.UploadBuffer("e", Noise('e', kSize), NotDurable()),
              FailsWith(Code::kResourceExhausted, "no image can leave memory, since the disk is full"));
  EXPECT_THAT(Files("evicted"), IsEmpty());
  EXPECT_TRUE(Eventually([&] { return Log().find("eviction_failed") != std::string::npos; }));
  Must(cpu.DeleteImage("d"));
  ExpectIntact("abc");
}

TEST_F(ResidenceTest, AHopelessRequestEvictsNothing) {
  StartSmall();
  PutEach("abc");
  EXPECT_THAT(knaster().UploadBuffer("d", Bytes(4 * kSize)), FailsWith(Code::kResourceExhausted, "--memory-limit"));
  EXPECT_EQ(Storage().evictions, 0);
}

TEST_F(ResidenceTest, OnlyImagesThatAreLeftAloneExpire) {
  Restart();
  Must(knaster().UploadBuffer("used", {1}, {{.retention = {.expiry_seconds = 3}}}));
  Must(knaster().UploadBuffer("renewed", {1}, {{.retention = {.expiry_seconds = 3}}}));
  Must(knaster().UploadBuffer("reprieved", {1}, {{.retention = {.expiry_seconds = 3}}}));
  Must(knaster().SetRetention("reprieved", {.expiry_seconds = 0}));
  const absl::Time start = absl::Now();
  Must(knaster().UploadBuffer("left", {1}, {{.retention = {.durable = true, .expiry_seconds = 3}}}));
  EXPECT_TRUE(Eventually([&] {
    return knaster().DownloadBuffer("used").ok() && knaster().RenewImage("renewed").ok() &&
           !knaster().GetImage("left").ok();
  }));
  EXPECT_GE(absl::Now() - start, absl::Seconds(3));
  EXPECT_THAT(ImageNames(), ElementsAre("renewed", "reprieved", "used"));
  EXPECT_THAT(Files(), SizeIs(3));
  EXPECT_TRUE(Eventually([&] { return Storage().expirations == 1; }));
  EXPECT_TRUE(Eventually([&] { return Log().find(R"("image":"left")") != std::string::npos; }));
}

TEST_F(ResidenceTest, QuotasBindEachWorkspaceAlone) {
  const Names flags = {"--quota", "2500KiB", "--quota", "big=1GiB", "--image-quota", "big=3"};
  Restart(flags);
  ASSERT_EQ(Put("a", {.durable = true}), absl::OkStatus());
  PutEach("bb");
  const auto is_over = FailsWith(Code::kResourceExhausted, "over the quota of workspace default");
  EXPECT_THAT(Put("c"), is_over);
  EXPECT_THAT(knaster().ForkImage("a", "c"), is_over);
  const Client big = Must(knaster().InWorkspace("big"));
  for (const char* name : {"a", "b", "c", "c"}) Must(big.UploadBuffer(name, Noise(0, kSize)));
  EXPECT_THAT(big.UploadBuffer("d", {}), FailsWith(Code::kResourceExhausted, "--image-quota"));

  // An edit in place is taken back.
  Must(knaster().UploadEGraph("e", TwoChains(1), NotDurable()));
  client::EGraph leaves;
  for (uint32_t id = 4; id < 30'000; ++id) leaves.rows.eclass.push_back(id);
  leaves.rows.op = leaves.rows.eclass;
  leaves.rows.children_len.resize(leaves.rows.op.size());
  EXPECT_THAT(knaster().AddRows("e", leaves), is_over);
  EXPECT_THAT(Must(knaster().DownloadEGraph("e")).egraph.rows.eclass, ElementsAre(0, 1, 2, 3));

  // What is on disk counts, and a workspace that is over its quota can still be read and emptied.
  Restart({"--quota", "1KiB"});
  EXPECT_THAT(knaster().UploadBuffer("b", {1}), is_over);
  ExpectIntact("a");
  Must(knaster().UploadBuffer("a", {1}));
  Must(knaster().UploadBuffer("b", {1}));
}

TEST_F(ResidenceTest, MemoryReturnsToTheSystemAfterADelete) {
  constexpr size_t kLarge = size_t{128} << 20;
  // The sanitizer would hold on to freed memory.
  Start({.environment = {{"ASAN_OPTIONS", "quarantine_size_mb=0"}}});
  Must(knaster().UploadBuffer("large", Bytes(kLarge, 1)));
  Must(knaster().DeleteImage("large"));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));

  Must(Must(knaster().OnDevice("cpu")).UploadBuffer("large", Bytes(kLarge, 1)));
  const uint64_t with_image = ResidentBytes();
  Must(knaster().DeleteImage("large"));
  EXPECT_TRUE(Eventually([&] { return ResidentBytes() + kLarge * 3 / 4 < with_image; }));
}

TEST_F(ResidenceTest, CallsFollowTheirImageUnlessTheyChooseADevice) {
  Restart();
  KeepEveryKind(knaster(), /*durable=*/false);
  const std::vector<client::DeviceInfo> devices = Must(knaster().GetInfo()).devices;
  for (const client::DeviceInfo& device : devices) {
    ExpectEveryKind(Must(knaster().OnDevice(device.id)));
    EXPECT_EQ(Must(knaster().Reach("calls", {.ids = {0}})).statistics.device_id, device.id);
    EXPECT_EQ(Must(knaster().ForkImage("terms", "on " + device.id)).image.device_id, device.id);
  }
  const auto on_a_gpu = Must(knaster().OnDevice("cuda")).Reach("calls", {.ids = {0}});
  if (OnCuda()) {
    EXPECT_EQ(Must(on_a_gpu).statistics.backend, client::Backend::kCuda);
  } else {
    EXPECT_THAT(on_a_gpu, FailsWith(Code::kFailedPrecondition, "it has cpu"));
  }
}

TEST_F(ResidenceTest, NewImagesSpreadOverTheGpus) {
  StartSmall();
  const std::vector<client::DeviceInfo> devices = Must(knaster().GetInfo()).devices;
  std::set<std::string> used;
  for (const client::DeviceInfo& device : devices) {
    used.insert(Must(knaster().UploadBuffer(device.id, Noise(0, kSize))).image.device_id);
  }
  EXPECT_THAT(used, SizeIs(OnCuda() ? devices.size() - 1 : 1));
  EXPECT_EQ(used.contains("cpu"), !OnCuda());
}

}  // namespace
}  // namespace knaster::test
