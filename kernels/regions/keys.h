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

struct ColumnReader {
  KNASTER_HD Region operator()(uint64_t i) const { return {rows.pattern[i], rows.start[i], rows.end[i]}; }
  Rows rows;
};

// The whole number must fit above `spare_bits`. Then no shift is by 64, since the pattern has at least one bit.
struct KeyReader {
  KNASTER_HD Region operator()(uint64_t i) const {
    const uint64_t key = keys[i] >> spare_bits;
    const uint32_t start = Low((key >> widths.length) & ((uint64_t{1} << widths.start) - 1));
    return {Low(key >> (widths.length + widths.start)), start, start + Low(key & ((uint64_t{1} << widths.length) - 1))};
  }

  const uint64_t* keys;
  Widths widths;
  uint32_t spare_bits;
};

// The sorted keys of rows that fit in one. With `spare_bits`, the lowest bits hold the row's place.
template <typename Device>
Buffer<uint64_t> SortedKeys(Device& device, Rows rows, Widths widths, uint32_t spare_bits);

}  // namespace knaster::regions
