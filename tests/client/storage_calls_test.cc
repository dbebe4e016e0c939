// The library's calls for retention, export, import, workspaces and devices, against a real daemon.
#include <filesystem>
#include <numeric>

#include "tests/client/test_daemon.h"

namespace knaster::client {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::Must;
using ::testing::ElementsAre;
using ::testing::Field;

class StorageCallsTest : public ::testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(daemon_.process->Stop(), absl::OkStatus());
    std::filesystem::remove_all(folder_);
  }

  const std::string folder_ = ::testing::TempDir() + "/storage-calls";
  test::TestDaemon daemon_{{.flags = {"--data-dir", folder_, "--image-quota", "small=1", "--quota", "small=1MiB"}}};
  const Client& client_ = daemon_.client;
};

TEST_F(StorageCallsTest, AChangeSetsOnlyTheRetentionThatItNames) {
  const Graph edge{.sources = {0}, .targets = {1}};
  EXPECT_EQ(Must(client_.UploadGraph("g", edge, {.change = {.retention = {.durable = true, .expiry_seconds = 900}}}))
                .image.retention,
            (Retention{true, false, 900}));
  EXPECT_EQ(Must(client_.SetRetention("g", {.pinned = true})).image.retention, (Retention{true, true, 900}));
  EXPECT_THAT(client_.SetRetention("g", Retention(), {.change = {.expected_version = 1}}),
              FailsWith(StatusCode::kAborted, "version 2"));
  const StorageInfo storage = Must(client_.GetInfo()).storage;
  EXPECT_EQ(storage.durable_images, 1);
  EXPECT_EQ(storage.images_on_device, 1);
  EXPECT_GT(storage.durable_bytes, 0);
  EXPECT_EQ(Must(client_.SetRetention("g", Retention())).image.retention, Retention());
  const StepResult step = Must(client_.Step("g", {.ids = {0}}, {.keep = {"next", {.retention = {.durable = true}}}}));
  EXPECT_TRUE(step.kept.value_or(ImageInfo()).retention.durable);
}

TEST_F(StorageCallsTest, AReplacementSaysWhatItReplaced) {
  const ImageInfo first = Must(client_.UploadGraph("g", Graph{.sources = {0}, .targets = {1}})).image;
  EXPECT_TRUE(first.retention.durable);
  EXPECT_EQ(first.replaced_kind, "");
  EXPECT_THAT(client_.UploadBuffer("g", {}), FailsWith(StatusCode::kFailedPrecondition, "replace"));
  const ImageInfo second = Must(client_.UploadBuffer("g", {}, {.change = {.replace = true}})).image;
  EXPECT_EQ(second.replaced_kind, "graph");
  EXPECT_EQ(second.replaced_version, 1);
  EXPECT_EQ(Must(client_.RenewImage("g")).version, 2);
}

TEST_F(StorageCallsTest, AnExportOfManyPartsComesBack) {
  std::vector<uint8_t> bytes((5 << 20) + 3);
  std::iota(bytes.begin(), bytes.end(), 0);
  Must(client_.UploadBuffer("b", {}));
  Must(client_.UploadBuffer("b", bytes));
  const ExportImageResult exported = Must(client_.ExportImage("b"));
  EXPECT_EQ(Must(client_.ImportImage("new", exported.data)).image.version, 1);
  EXPECT_EQ(Must(client_.ImportImage("same", exported.data, {.keep_version = true})).image.version, 2);
  EXPECT_TRUE(Must(client_.DownloadBuffer("same")).data == bytes);
  EXPECT_THAT(client_.StreamExport("b", [](auto) { return absl::AbortedError("enough"); }),
              FailsWith(StatusCode::kAborted, "enough"));
}

TEST_F(StorageCallsTest, WorkspacesComeWithTheirQuotas) {
  const Client small = Must(client_.InWorkspace("small"));
  const uint64_t size = Must(small.UploadBuffer("b", {1, 2, 3})).image.size_bytes;
  Must(client_.UploadBuffer("b", {}));
  const std::vector<WorkspaceInfo> listed = Must(client_.ListWorkspaces());
  ASSERT_THAT(listed, ElementsAre(Field(&WorkspaceInfo::name, "default"), Field(&WorkspaceInfo::name, "small")));
  EXPECT_EQ(listed[0].quota_bytes, std::nullopt);
  const DaemonInfo info = Must(small.GetInfo());
  EXPECT_TRUE(info.can_store);
  for (const WorkspaceInfo& workspace : {listed[1], info.workspace}) {
    EXPECT_EQ(workspace.images, 1);
    EXPECT_EQ(workspace.size_bytes, size);
    EXPECT_EQ(workspace.quota_images, 1);
    EXPECT_EQ(workspace.quota_bytes, 1 << 20);
  }
}

TEST_F(StorageCallsTest, AnImageFollowsTheChosenDevice) {
  Must(client_.UploadGraph("g", Graph{.sources = {0}, .targets = {1}}));
  const std::vector<DeviceInfo> devices = Must(client_.GetInfo()).devices;
  EXPECT_EQ(devices.back().id, "cpu");
  for (const DeviceInfo& device : devices) {
    const ReachResult result = Must(Must(client_.OnDevice(device.id)).Reach("g", {.ids = {0}}));
    EXPECT_EQ(result.statistics.device_id, device.id);
    EXPECT_EQ(result.statistics.backend, device.backend);
    const ImageInfo image = Must(client_.GetImage("g"));
    EXPECT_EQ(image.residence, Residence::kDevice);
    EXPECT_EQ(image.device_id, device.id);
  }
  EXPECT_THAT(client_.OnDevice("cpu\n"), FailsWith(StatusCode::kInvalidArgument, "printable"));
}

}  // namespace
}  // namespace knaster::client
