#include "server/host_capacity.h"

#include <fstream>

#include "gtest/gtest.h"

namespace knaster::server {
namespace {

class HostCapacityTest : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, std::string_view text) {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text;
  }

  uint64_t Total() const { return HostCapacity::Read(root_).total; }

  const std::filesystem::path root_ = ::testing::TempDir() + "/host";
};

TEST_F(HostCapacityTest, TheLowestLimitAboveAGroupOfVersion2Counts) {
  const uint64_t machine = Total();
  Write("proc/self/cgroup", "0::/jobs.slice/job:7/step\n");
  Write("sys/fs/cgroup/jobs.slice/job:7/step/memory.max", "max\n");
  Write("sys/fs/cgroup/other.slice/memory.max", "1000\n");
  EXPECT_EQ(Total(), machine);
  Write("sys/fs/cgroup/jobs.slice/job:7/memory.max", "5000\n");
  EXPECT_EQ(Total(), 5000);
  Write("sys/fs/cgroup/jobs.slice/memory.max", "4000\n");
  EXPECT_EQ(Total(), 4000);
  Write("sys/fs/cgroup/memory.max", "3000\n");
  EXPECT_EQ(Total(), 3000);
}

TEST_F(HostCapacityTest, Version1HasItsOwnHierarchyAndFile) {
  Write("proc/self/cgroup", "5:cpu,cpuacct:/elsewhere\n4:memory:/slurm/job\n0::/\n");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  Write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "7000\n");
  Write("sys/fs/cgroup/memory/slurm/memory.limit_in_bytes", "6000\n");
  EXPECT_EQ(Total(), 6000);
}

TEST_F(HostCapacityTest, AContainerMountsOnlyTheEndOfItsPath) {
  Write("proc/self/cgroup", "4:memory:/docker/abc/inner\n");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");
  EXPECT_EQ(Total(), 9000);
  Write("sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "8000\n");
  EXPECT_EQ(Total(), 8000);
}

TEST_F(HostCapacityTest, NoMoreIsAvailableThanTheGroupAllows) {
  Write("proc/meminfo", "MemTotal:  900 kB\nMemFree:  1 kB\nMemAvailable:   20 kB\n");
  EXPECT_EQ(HostCapacity::Read(root_).available, 20 << 10);
  Write("proc/self/cgroup", "0::/\n");
  Write("sys/fs/cgroup/memory.max", "3000\n");
  EXPECT_EQ(HostCapacity::Read(root_).available, 3000);
}

}  // namespace
}  // namespace knaster::server
