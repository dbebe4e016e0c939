// Keys with few bits are dealt into buckets by their highest, and the rest of each fits in half a key. A bucket then
// sorts within the cache, and twice as many keys to an instruction.
#include <algorithm>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "hwy/contrib/sort/vqsort.h"
#include "kernels/device/cpu/cpu_device.h"

namespace knaster {
namespace {

// With more buckets, dealing misses the cache and the TLB.
constexpr uint32_t kLeastBucketBits = 7;
constexpr uint32_t kMostBucketBits = 10;
// In blocks. Fewer keys sort within the cache as they are.
constexpr uint64_t kLeastKeys = 64;
// In waves: what a thread does between looks for a stop.
constexpr uint64_t kLongestShare = 8;

// Calls `work(i)` for each i below `count`, a thread each, and looks for a stop after `at_once` of them.
void InParallel(CpuDevice& device, uint64_t count, uint64_t at_once, absl::FunctionRef<void(uint64_t)> work) {
  for (uint64_t first = 0; first < count; first += at_once) {
    device.Launch(std::min(at_once, count - first), 1, [&](uint64_t begin, uint64_t end) {
      for (uint64_t i = first + begin; i < first + end; ++i) work(i);
    });
  }
}

// False, with nothing changed, if a bucket would be too long.
bool SortInBuckets(CpuDevice& device, std::span<uint64_t> keys, uint32_t shift, uint64_t buckets) {
  const BackendTraits& traits = device.traits();
  const uint64_t length = std::min(DivideUp(keys.size(), traits.processors),
                                   uint64_t{traits.block_size} * traits.blocks_per_wave * kLongestShare);
  const uint64_t shares = DivideUp(keys.size(), length);
  const auto share = [&](uint64_t i) { return keys.subspan(i * length, std::min(length, keys.size() - i * length)); };
  std::vector<std::vector<uint64_t>> places(shares, std::vector<uint64_t>(buckets));
  InParallel(device, shares, traits.processors, [&, shift](uint64_t i) {
    uint64_t* counts = places[i].data();
    for (const uint64_t key : share(i)) ++counts[key >> shift];
  });
  std::vector<uint64_t> begins(buckets + 1);
  uint64_t longest = 1;
  for (uint64_t bucket = 0, place = 0; bucket < buckets; begins[++bucket] = place) {
    for (std::vector<uint64_t>& own : places) place += std::exchange(own[bucket], place);
    longest = std::max(longest, place - begins[bucket]);
  }
  if (longest > length) return false;

  Buffer<uint32_t> halves = device.Allocate<uint32_t>(keys.size());
  InParallel(device, shares, traits.processors, [&, shift, target = halves.data()](uint64_t i) {
    uint64_t* next = places[i].data();
    for (const uint64_t key : share(i)) target[next[key >> shift]++] = Low(key);
  });
  InParallel(device, buckets, length / longest * traits.processors, [&](uint64_t bucket) {
    const std::span<uint32_t> lows(halves.data() + begins[bucket], begins[bucket + 1] - begins[bucket]);
    hwy::VQSort(lows.data(), lows.size(), hwy::SortAscending());
    std::ranges::transform(lows, keys.data() + begins[bucket],
                           [high = bucket << shift](uint32_t low) { return high | low; });
  });
  return true;
}

}  // namespace

void CpuDevice::SortByBits(Buffer<uint64_t>& keys, KeyBits bits) {
  // A few buckets a thread even out their lengths.
  const uint32_t bucket_bits =
      std::clamp<uint32_t>(std::bit_width(4 * traits().processors), kLeastBucketBits, kMostBucketBits);
  const uint32_t shift = std::min(32U, bits.end - std::min(bits.end, bucket_bits));
  const bool suits = bits.end - shift <= kMostBucketBits && keys.size() >= traits().block_size * kLeastKeys;
  if (!suits || !SortInBuckets(*this, {keys.data(), keys.size()}, shift, uint64_t{1} << (bits.end - shift))) Sort(keys);
}

}  // namespace knaster
