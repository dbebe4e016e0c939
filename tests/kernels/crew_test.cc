#include "kernels/device/crew/crew.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "tests/kernels/harness.h"

namespace knaster::testing {
namespace {

using CrewTest = KernelTest;

// On both sides of the sizes at which a GPU's crew stops sharing a copy, a sort or a scan.
constexpr std::array<size_t, 12> kSizes = {0, 1, 2, 3, 255, 257, 1000, 4096, 4097, 8192, 8193, 32769};

TEST_P(CrewTest, CopiesSortsAndScansMatchTheReference) {
  std::vector<int> runs(Scaled(600, 2 * kSizes.size()));
  RunInCrew(*device_, runs.size(), [&](AnyDevice& device, uint64_t job) {
    ++runs[job];
    std::mt19937_64 random(job);
    std::vector<uint64_t> expected(kSizes[job % kSizes.size()]);
    std::ranges::generate(expected, [&] { return random() >> (random() % 64); });
    Buffer<uint64_t> items = device.Clone(device.Upload<uint64_t>(expected));
    device.Sort(items);
    std::ranges::sort(expected);
    EXPECT_TRUE(device.Download(items) == expected) << job;
    device.ExclusiveScan(items);
    std::exclusive_scan(expected.begin(), expected.end(), expected.begin(), uint64_t{0});
    EXPECT_TRUE(device.Download(items) == expected) << job;

    Buffer<uint8_t> bytes = device.Zeros<uint8_t>(9);
    device.FillBytes(bytes.data() + 1, 2, job);
    device.FillBytes(bytes.data() + 4, 4, 7);
    const auto own = static_cast<uint8_t>(job);
    EXPECT_EQ(device.Download(bytes), (std::vector<uint8_t>{0, own, own, 0, 7, 7, 7, 7, 0}));
    EXPECT_OK(device.Wait());
  });
  EXPECT_EQ(runs, std::vector(runs.size(), 1));
}

TEST_P(CrewTest, AJobFailsAloneAndReadsTheLeadsBuffers) {
  const Buffer<uint32_t> shared = Up<uint32_t>({41});
  RunInCrew(*device_, 9, [&](AnyDevice& device, uint64_t job) {
    if (job % 3 == 0) device.Allocate<char>(backend_->budget().limit() + 1);
    EXPECT_EQ(device.Read(shared.data()), job % 3 == 0 ? 0 : 41);
    EXPECT_EQ(absl::IsResourceExhausted(device.Wait()), job % 3 == 0);
  });
}

TEST_P(CrewTest, AStopOfTheLeadEndsRunningJobsAndStartsNoMore) {
  std::atomic<uint64_t> begun = 0;
  const auto lead = backend_->NewDevice([&] { return begun > 0 ? absl::CancelledError("stop") : absl::OkStatus(); });
  RunInCrew(*lead, 1000, [&](AnyDevice& device, uint64_t) {
    ++begun;
    while (device.ok()) device.Download(device.Zeros<uint32_t>(4));
    EXPECT_TRUE(absl::IsCancelled(device.status()));
  });
  EXPECT_TRUE(absl::IsCancelled(lead->status()));
  EXPECT_LT(begun, 500);
}

KNASTER_KERNEL_SUITE(CrewTest);

}  // namespace
}  // namespace knaster::testing
