// A row as one number: its pattern, its start and its length, each in no more bits than the data needs. Numbers then
// compare as rows do, and real data fits in one sort key.
#pragma once

#include "kernels/device/portable.h"
#include "kernels/regions/regions.h"

namespace knaster::regions {

inline constexpr uint32_t kKeyBits = 64;

struct Region {
  uint32_t pattern;
  uint32_t start;
  uint32_t end;
};

// A row's start and end as points on one line, on which the patterns follow each other.
struct Points {
  uint64_t start;
  uint64_t end;
};

struct ColumnReader {
  KNASTER_HD Region operator()(uint64_t i) const { return {rows.pattern[i], rows.start[i], rows.end[i]}; }

  KNASTER_HD Points PointsOf(uint64_t i) const {
    return {Pack(rows.pattern[i], rows.start[i]), Pack(rows.pattern[i], rows.end[i])};
  }
  KNASTER_HD uint32_t PatternAt(uint64_t point) const { return High(point); }
  KNASTER_HD uint32_t PositionAt(uint64_t point) const { return Low(point); }

  Rows rows;
};

// For rows whose whole number fits in a key.
struct KeyReader {
  KNASTER_HD Region RegionOf(uint64_t key) const {
    const Points points = PointsIn(key);
    return {PatternAt(points.start), PositionAt(points.start), PositionAt(points.end)};
  }

  KNASTER_HD Points PointsIn(uint64_t key) const {
    const uint64_t start = key >> widths.length;
    return {start, start + (key & ((uint64_t{1} << widths.length) - 1))};
  }

  KNASTER_HD Points PointsOf(uint64_t i) const { return PointsIn(keys[i]); }
  KNASTER_HD uint32_t PatternAt(uint64_t point) const { return Low(point >> widths.start); }
  KNASTER_HD uint32_t PositionAt(uint64_t point) const { return Low(point & ((uint64_t{1} << widths.start) - 1)); }

  const uint64_t* keys;
  Widths widths;
};

// The sorted keys of rows that fit in one. With `spare_bits`, the lowest bits hold the row's place.
template <typename Device>
Buffer<uint64_t> SortedKeys(Device& device, Rows rows, Widths widths, uint32_t spare_bits);

}  // namespace knaster::regions
