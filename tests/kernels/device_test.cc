#include <algorithm>
#include <numeric>

#include "tests/kernels/harness.h"

namespace knaster::testing {
namespace {

using DeviceTest = KernelTest;

TEST_P(DeviceTest, SortsAnySizeAndDistribution) {
  for (const uint32_t size : {0U, 1U, 2U, 33U, 1000U, 1024U, 1025U, Scaled(300'001, 9001)}) {
    for (const uint64_t range : {1UL, 2UL, 7UL, 1000UL, UINT64_MAX}) {
      std::vector<uint64_t> keys(size);
      std::ranges::generate(keys, [&] { return range == 2 ? ~(random_() % 9 / 8) : random_() % range; });
      if (range == 1000) std::ranges::sort(keys, std::greater());
      Buffer<uint64_t> buffer = Up(keys);
      device_->Sort(buffer);
      std::ranges::sort(keys);
      ASSERT_EQ(Down(buffer), keys) << size << " keys below " << range;
    }
  }
}

TEST_P(DeviceTest, ScansPastThirtyTwoBits) {
  for (const uint32_t size : {0U, 1U, 32U, 33U, 129U, 2049U, 8192U, 8193U, Scaled(300'001, 20'001)}) {
    std::vector<uint64_t> values(size);
    std::ranges::generate(values, [&] { return random_() >> 30; });
    Buffer<uint64_t> buffer = Up(values);
    device_->ExclusiveScan(buffer);
    std::exclusive_scan(values.begin(), values.end(), values.begin(), uint64_t{0});
    ASSERT_EQ(Down(buffer), values) << size;
  }
}

TEST_P(DeviceTest, CopiesFragmentsOfAnySizeThroughItsStaging) {
  std::vector<uint8_t> bytes((5 << 20) + 3);
  std::ranges::generate(bytes, [&] { return random_(); });
  Buffer<uint8_t> buffer = device_->Allocate<uint8_t>(bytes.size());
  for (size_t at = 0; at < bytes.size();) {
    const size_t size = std::min<size_t>(bytes.size() - at, 1 + Below(at % 3 == 0 ? 3 << 20 : 9000));
    device_->Write(std::span<const uint8_t>(bytes).subspan(at, size), buffer.data() + at);
    at += size;
  }
  EXPECT_EQ(Down(device_->Clone(buffer)), bytes);
  EXPECT_EQ(device_->counters().bytes_to_device, bytes.size());
  EXPECT_EQ(device_->counters().bytes_from_device, bytes.size());
}

TEST_P(DeviceTest, RefusesMemoryPastTheLimitAndThenDoesNothing) {
  const auto backend = Unwrap(NewWantedBackend({.memory_limit = 1000}));
  const auto device = backend->NewDevice(nullptr);
  Buffer<uint32_t> kept = device->Upload<uint32_t>(std::vector<uint32_t>{7, 8});
  device->Grow(kept, 2, 249);
  EXPECT_REFUSAL(device->Wait(), kResourceExhausted, "996 more bytes are needed, and 8 of 1000 are in use");
  EXPECT_TRUE(device->Allocate<uint8_t>(1).empty());
  device->FillBytes(kept.data(), 2, 0);
  {
    const AnyDevice::Unstoppable unstoppable(*device);
    EXPECT_EQ(device->Download(kept), (std::vector<uint32_t>{7, 8}));
  }
  EXPECT_FALSE(device->ok());
}

TEST_P(DeviceTest, RefusesSizesThatOverflow) {
  const auto device = backend_->NewDevice(nullptr);
  EXPECT_TRUE(device->Allocate<uint64_t>(uint64_t{1} << 62).empty());
  EXPECT_REFUSAL(device->status(), kResourceExhausted, "fit in no memory");
}

TEST_P(DeviceTest, ReclaimsCachedMemoryBeforeItRefuses) {
  const auto backend = Unwrap(NewWantedBackend({.memory_limit = 1000}));
  const auto device = backend->NewDevice(nullptr);
  Buffer<uint8_t> cached = device->Allocate<uint8_t>(600);
  backend->budget().SetReclaimer([&] { return !std::exchange(cached, {}).empty(); });
  EXPECT_EQ(device->Allocate<uint8_t>(1000).size(), 1000);
  EXPECT_TRUE(cached.empty());
}

TEST_P(DeviceTest, RefusesSettingsOfZero) {
  EXPECT_REFUSAL(NewWantedBackend({.block_size = 0}).status(), kInvalidArgument, "block size");
  EXPECT_REFUSAL(NewWantedBackend({.blocks_per_wave = 0}).status(), kInvalidArgument, "blocks per wave");
  EXPECT_REFUSAL(NewWantedBackend({.threads = 0}).status(), kInvalidArgument, "threads");
}

KNASTER_KERNEL_SUITE(DeviceTest);

}  // namespace
}  // namespace knaster::testing
