// The reach before a sorted row is the greatest end point of the rows before it. Patterns ascend, so one running
// maximum serves them all. A row survives when its start point lies past the reach, and the cluster before it then ends
// at the reach. A thread walks a tile of rows, which is one word of the bitset of survivors.
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/regions/keys.h"

namespace knaster::regions {
namespace {

constexpr uint64_t kTile = kWordBits;

KNASTER_HD uint32_t SizeOfTile(uint64_t tile, uint64_t count) { return Min(kTile, count - tile * kTile); }

// Replaces each value by the greatest before it, or 0: up a tree of tiles, and down again.
template <typename Device>
Buffer<uint64_t> RunningMaximum(Device& device, Buffer<uint64_t> values) {
  std::vector<Buffer<uint64_t>> levels;
  for (levels.push_back(std::move(values)); levels.back().size() > kTile;) {
    const uint64_t* below = levels.back().data();
    const uint64_t count = levels.back().size();
    levels.push_back(Tabulate<uint64_t>(device, DivideUp(count, kTile), [=] KNASTER_KERNEL(uint64_t tile) {
      uint64_t greatest = 0;
      for (uint32_t i = 0; i < SizeOfTile(tile, count); ++i) greatest = Max(greatest, below[tile * kTile + i]);
      return greatest;
    }));
  }
  Buffer<uint64_t> above = device.template Zeros<uint64_t>(1);
  for (; !levels.empty(); levels.pop_back()) {
    const uint64_t* before_tile = above.data();
    uint64_t* level = levels.back().data();
    const uint64_t count = levels.back().size();
    device.ForEach(DivideUp(count, kTile), [=] KNASTER_KERNEL(uint64_t tile) {
      uint64_t greatest = before_tile[tile];
      for (uint64_t i = tile * kTile, end = i + SizeOfTile(tile, count); i < end; ++i) {
        const uint64_t value = level[i];
        level[i] = greatest;
        greatest = Max(greatest, value);
      }
    });
    above = std::move(levels.back());
  }
  return above;
}

struct Survivors {
  // Before each tile.
  Buffer<uint64_t> reach;
  Buffer<uint32_t> bits;
  Buffer<uint64_t> ranks;
  uint64_t count = 0;
};

template <typename Device, typename Reader>
Survivors FindSurvivors(Device& device, uint64_t count, Reader reader) {
  const uint64_t tiles = DivideUp(count, kTile);
  Survivors found;
  found.reach = RunningMaximum(device, Tabulate<uint64_t>(device, tiles, [=] KNASTER_KERNEL(uint64_t tile) {
                                 uint64_t reach = 0;
                                 for (uint32_t i = 0; i < SizeOfTile(tile, count); ++i) {
                                   const Points row = reader.PointsOf(tile * kTile + i);
                                   reach = Max(reach, row.end);
                                 }
                                 return reach;
                               }));
  const uint64_t* reach_before = found.reach.data();
  found.bits = Tabulate<uint32_t>(device, tiles, [=] KNASTER_KERNEL(uint64_t tile) {
    uint64_t reach = reach_before[tile];
    uint32_t bits = tile == 0;
    for (uint32_t i = 0; i < SizeOfTile(tile, count); ++i) {
      const Points row = reader.PointsOf(tile * kTile + i);
      bits |= uint32_t{row.start > reach} << i;
      reach = Max(reach, row.end);
    }
    return bits;
  });
  found.ranks = RankWords(device, found.bits.data(), found.bits.size());
  found.count = TotalOf(device, found.ranks);
  return found;
}

// One row for each cluster.
template <typename Device, typename Reader>
Table ListClusters(Device& device, uint64_t count, Reader reader, const Survivors& survivors) {
  Table table{device.template Allocate<uint32_t>(survivors.count), device.template Allocate<uint32_t>(survivors.count),
              device.template Allocate<uint32_t>(survivors.count)};
  uint32_t* pattern = table.pattern.data();
  uint32_t* start = table.start.data();
  uint32_t* end = table.end.data();
  const uint64_t* reach_before = survivors.reach.data();
  const uint32_t* bits = survivors.bits.data();
  const uint64_t* ranks = survivors.ranks.data();
  device.ForEach(survivors.bits.size(), [=] KNASTER_KERNEL(uint64_t tile) {
    // Noted for every row first, so that no branch depends on which rows survive.
    uint32_t end_before[kTile];
    uint64_t reach = reach_before[tile];
    for (uint32_t i = 0; i < SizeOfTile(tile, count); ++i) {
      const Points row = reader.PointsOf(tile * kTile + i);
      end_before[i] = reader.PositionAt(reach);
      reach = Max(reach, row.end);
    }
    uint64_t cluster = ranks[tile];
    for (uint32_t left = bits[tile]; left != 0; left &= left - 1, ++cluster) {
      const Points row = reader.PointsOf(tile * kTile + LowestBit(left));
      pattern[cluster] = reader.PatternAt(row.start);
      start[cluster] = reader.PositionAt(row.start);
      if (cluster > 0) end[cluster - 1] = end_before[LowestBit(left)];
    }
    if ((tile + 1) * kTile >= count) end[cluster - 1] = reader.PositionAt(reach);
  });
  return table;
}

template <typename Device, typename Reader>
absl::StatusOr<Table> MergeSorted(Device& device, uint64_t count, Reader reader) {
  Table merged = ListClusters(device, count, reader, FindSurvivors(device, count, reader));
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return merged;
}

}  // namespace

template <typename Device>
absl::StatusOr<Clusters> Cluster(Device& device, Rows rows, const std::string& field) {
  const uint64_t unsorted = FindFirst(device, rows.count, [=] KNASTER_KERNEL(uint64_t i) {
    return i > 0 && Pack(rows.pattern[i], rows.start[i]) < Pack(rows.pattern[i - 1], rows.start[i - 1]);
  });
  if (unsorted != kNotFound) {
    return absl::InvalidArgumentError(absl::StrCat("row ", unsorted, " of ", field, " belongs before row ",
                                                   unsorted - 1,
                                                   "; clustering needs rows sorted by pattern and start"));
  }
  const Survivors survivors = FindSurvivors(device, rows.count, ColumnReader{rows});
  const Table merged = ListClusters(device, rows.count, ColumnReader{rows}, survivors);
  const uint32_t* bits = survivors.bits.data();
  const uint64_t* ranks = survivors.ranks.data();
  const uint32_t* cluster_end = merged.end.data();
  Clusters clusters;
  clusters.count = survivors.count;
  clusters.survivor = Tabulate<uint8_t>(device, rows.count, [=] KNASTER_KERNEL(uint64_t i) { return HasBit(bits, i); });
  clusters.merged_end = Tabulate<uint32_t>(device, rows.count, [=] KNASTER_KERNEL(uint64_t i) {
    return HasBit(bits, i) ? cluster_end[ranks[i / kTile] + PopCount(bits[i / kTile] & (BitOf(i) - 1))] : rows.end[i];
  });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return clusters;
}
KNASTER_INSTANTIATE(Cluster);

template <typename Device>
absl::StatusOr<Table> Merge(Device& device, Rows rows, Widths widths) {
  if (widths.total() <= kKeyBits) {
    const Buffer<uint64_t> keys = SortedKeys(device, rows, widths, 0);
    return MergeSorted(device, rows.count, KeyReader{keys.data(), widths});
  }
  KNASTER_ASSIGN_OR_RETURN(const Sorted sorted, Sort(device, rows, widths, false));
  return MergeSorted(device, rows.count, ColumnReader{sorted.table.rows()});
}
KNASTER_INSTANTIATE(Merge);

}  // namespace knaster::regions
