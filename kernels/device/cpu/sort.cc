// Splits the keys in place, with all threads at each split, until there is a part for each thread and none is too long
// to wait for. Then each part is sorted alone.
#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "hwy/contrib/sort/vqsort.h"
#include "kernels/device/cpu/cpu_device.h"

namespace knaster {
namespace {

using Keys = std::span<uint64_t>;

// The median of this many is within a few percent of the true one.
constexpr size_t kSamples = 1023;
// In blocks and in waves: the least that is worth a thread, and what sorts in about a tenth of a second.
constexpr uint64_t kShortestPart = 16;
constexpr uint64_t kLongestPart = 8;

// The golden ratio's multiples fall in step with no pattern in the keys.
uint64_t SampleMedian(Keys keys) {
  std::array<uint64_t, kSamples> samples;
  for (uint64_t i = 0; i < kSamples; ++i) {
    const uint64_t fraction = i * 0x9E3779B97F4A7C15;
    samples[i] = keys[__uint128_t{fraction} * keys.size() >> 64];
  }
  std::ranges::nth_element(samples, samples.begin() + kSamples / 2);
  return samples[kSamples / 2];
}

// Moves the keys below `bound` to the front, without a branch, and returns how many there are.
size_t Partition(Keys keys, uint64_t bound) {
  size_t low = 0;
  for (uint64_t& place : keys) {
    const uint64_t key = place;
    place = keys[low];
    keys[low] = key;
    low += key < bound;
  }
  return low;
}

// Each thread partitions a share. Then the high keys before the split trade places with the low keys after it.
size_t PartitionTogether(CpuDevice& device, Keys keys, uint64_t bound) {
  const size_t length = DivideUp(keys.size(), device.traits().processors);
  std::vector<size_t> lows(DivideUp(keys.size(), length));
  device.Launch(lows.size(), 1, [&](uint64_t begin, uint64_t end) {
    for (uint64_t i = begin; i < end; ++i) {
      lows[i] = Partition(keys.subspan(i * length, std::min(length, keys.size() - i * length)), bound);
    }
  });
  if (!device.ok()) return 0;
  size_t split = 0;
  for (const size_t low : lows) split += low;

  struct Trade {
    size_t high, low, count;
  };
  std::vector<Trade> trades;
  const uint64_t most = device.traits().block_size * kShortestPart;
  for (size_t high = 0, low = split; high < split && low < keys.size();) {
    const size_t share_of_high = high / length * length;
    const size_t share_of_low = low / length * length;
    const size_t lows_end = share_of_low + lows[low / length];
    high = std::max(high, share_of_high + lows[high / length]);
    if (low >= lows_end) {
      low = share_of_low + length;
    } else if (const size_t highs_end = std::min(split, share_of_high + length); high < highs_end) {
      trades.push_back({high, low, std::min({highs_end - high, lows_end - low, most})});
      high += trades.back().count;
      low += trades.back().count;
    }
  }
  device.Launch(trades.size(), 1, [&](uint64_t begin, uint64_t end) {
    for (const Trade& trade : std::span(trades).subspan(begin, end - begin)) {
      std::ranges::swap_ranges(keys.subspan(trade.high, trade.count), keys.subspan(trade.low, trade.count));
    }
  });
  return split;
}

}  // namespace

void cpu::Team::Sort(uint64_t* keys, uint64_t count) {
  if (count > 1) hwy::VQSort(keys, count, hwy::SortAscending());
}

void CpuDevice::Sort(uint64_t* first_key, uint64_t count) {
  const Keys keys(first_key, count);
  if (keys.size() < 2) return;
  const uint64_t wave = uint64_t{traits().block_size} * traits().blocks_per_wave;
  // The slack keeps a part that is a little over its share from being split again.
  const uint64_t share = keys.size() / traits().processors + keys.size() / traits().processors / 4;
  const uint64_t longest = std::max(traits().block_size * kShortestPart, std::min(share, wave * kLongestPart));
  std::vector<Keys> parts;
  for (std::vector pending = {keys}; !pending.empty() && ok();) {
    const Keys part = pending.back();
    pending.pop_back();
    if (part.size() <= longest) {
      parts.push_back(part);
      continue;
    }
    const uint64_t median = SampleMedian(part);
    if (const size_t split = PartitionTogether(*this, part, median); split > 0) {
      pending.insert(pending.end(), {part.first(split), part.subspan(split)});
    } else if (median < UINT64_MAX) {
      // The median is the least key, and its copies need no sorting.
      pending.push_back(part.subspan(PartitionTogether(*this, part, median + 1)));
    }
  }
  for (size_t first = 0; first < parts.size(); first += traits().processors) {
    Launch(std::min<size_t>(traits().processors, parts.size() - first), 1, [&](uint64_t begin, uint64_t end) {
      for (const Keys part : std::span(parts).subspan(first + begin, end - begin)) {
        hwy::VQSort(part.data(), part.size(), hwy::SortAscending());
      }
    });
  }
}

}  // namespace knaster
