// Equal rows cannot be told apart, so a sort needs to be stable only when it gives its permutation, or when a row takes
// several keys. Then the row's current place fills the lowest bits of each key.
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/regions/keys.h"

namespace knaster::regions {
namespace {

struct Survey {
  uint64_t pattern_bits = 1;
  uint64_t start_bits = 0;
  uint64_t length_bits = 0;
  uint64_t first_bad_row = kNotFound;
};

// What a field at bit `at` of a row's number gives to the key that begins at its bit `from`.
KNASTER_HD uint64_t ShareOf(uint64_t field, uint32_t at, uint32_t from) {
  if (at >= from) return at - from < kKeyBits ? field << (at - from) : 0;
  return from - at < kKeyBits ? field >> (from - at) : 0;
}

// A radix sort whose digits are as wide as a key allows, the least significant first.
template <typename Device>
Buffer<uint32_t> SortInPasses(Device& device, Rows rows, Widths widths, uint32_t place_bits) {
  const uint64_t place_mask = (uint64_t{1} << place_bits) - 1;
  Buffer<uint32_t> order = Tabulate<uint32_t>(device, rows.count, [] KNASTER_KERNEL(uint64_t i) { return Low(i); });
  for (uint32_t from = 0; from < widths.total(); from += kKeyBits - place_bits) {
    const uint32_t* row_at = order.data();
    Buffer<uint64_t> keys = Tabulate<uint64_t>(device, rows.count, [=] KNASTER_KERNEL(uint64_t i) {
      const Region region = ColumnReader{rows}(row_at[i]);
      const uint64_t digit = ShareOf(region.end - region.start, 0, from) | ShareOf(region.start, widths.length, from) |
                             ShareOf(region.pattern, widths.length + widths.start, from);
      return digit << place_bits | i;
    });
    device.SortByBits(keys, {place_bits, Min(kKeyBits, place_bits + widths.total() - from)});
    const uint64_t* sorted = keys.data();
    order = Tabulate<uint32_t>(device, rows.count,
                               [=] KNASTER_KERNEL(uint64_t i) { return row_at[sorted[i] & place_mask]; });
  }
  return order;
}

template <typename Device, typename RegionAt>
Table WriteTable(Device& device, uint64_t count, RegionAt region_at) {
  Table table{device.template Allocate<uint32_t>(count), device.template Allocate<uint32_t>(count),
              device.template Allocate<uint32_t>(count)};
  uint32_t* pattern = table.pattern.data();
  uint32_t* start = table.start.data();
  uint32_t* end = table.end.data();
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    const Region region = region_at(i);
    pattern[i] = region.pattern;
    start[i] = region.start;
    end[i] = region.end;
  });
  return table;
}

}  // namespace

template <typename Device>
absl::StatusOr<Widths> Check(Device& device, Rows rows, const std::string& field) {
  if (rows.count > kMostRows) {
    return absl::ResourceExhaustedError(absl::StrCat(field, " has ", rows.count, " rows, but the most is ", kMostRows));
  }
  Buffer<Survey> result = device.UploadOne(Survey{});
  KNASTER_RETURN_IF_ERROR(device.status());
  Survey* survey = result.data();
  device.ForEach(
      rows.count,
      [=] KNASTER_KERNEL(uint64_t i, auto& patterns, auto& starts, auto& lengths, auto& bad_row) {
        const Region region = ColumnReader{rows}(i);
        patterns.Put(region.pattern);
        starts.Put(region.end);
        lengths.Put(region.end - region.start);
        if (region.start > region.end) bad_row.Put(i);
      },
      AnyBits{&survey->pattern_bits}, AnyBits{&survey->start_bits}, AnyBits{&survey->length_bits},
      Least{&survey->first_bad_row});
  const Survey found = device.Read(survey);
  KNASTER_RETURN_IF_ERROR(device.status());
  if (const uint64_t row = found.first_bad_row; row != kNotFound) {
    return absl::InvalidArgumentError(absl::StrCat("row ", row, " of ", field, " has start ",
                                                   device.Read(rows.start + row), ", which is past its end ",
                                                   device.Read(rows.end + row)));
  }
  const auto width = [](uint64_t bits) { return static_cast<uint32_t>(std::bit_width(bits)); };
  return Widths{width(found.pattern_bits), width(found.start_bits), width(found.length_bits)};
}
KNASTER_INSTANTIATE(Check);

template <typename Device>
Buffer<uint64_t> SortedKeys(Device& device, Rows rows, Widths widths, uint32_t spare_bits) {
  const uint64_t place_mask = (uint64_t{1} << spare_bits) - 1;
  Buffer<uint64_t> keys = Tabulate<uint64_t>(device, rows.count, [=] KNASTER_KERNEL(uint64_t i) {
    const Region region = ColumnReader{rows}(i);
    const uint64_t key = (uint64_t{region.pattern} << widths.start | region.start) << widths.length;
    return (key | (region.end - region.start)) << spare_bits | (i & place_mask);
  });
  device.SortByBits(keys, {spare_bits, spare_bits + widths.total()});
  return keys;
}
KNASTER_INSTANTIATE(SortedKeys);

template <typename Device>
absl::StatusOr<Sorted> Sort(Device& device, Rows rows, Widths widths, bool with_permutation) {
  const auto place_bits = static_cast<uint32_t>(std::bit_width(Max<uint64_t>(rows.count, 1) - 1));
  const uint32_t spare_bits = with_permutation ? place_bits : 0;
  Sorted sorted;
  if (widths.total() + spare_bits <= kKeyBits) {
    const Buffer<uint64_t> keys = SortedKeys(device, rows, widths, spare_bits);
    const uint64_t* key = keys.data();
    sorted.table = WriteTable(device, rows.count, [=] KNASTER_KERNEL(uint64_t i) {
      return KeyReader{key, widths}.RegionOf(key[i] >> spare_bits);
    });
    sorted.permutation = Tabulate<uint32_t>(device, with_permutation ? rows.count : 0, [=] KNASTER_KERNEL(uint64_t i) {
      return Low(key[i] & ((uint64_t{1} << spare_bits) - 1));
    });
  } else {
    Buffer<uint32_t> order = SortInPasses(device, rows, widths, place_bits);
    const uint32_t* row_at = order.data();
    sorted.table =
        WriteTable(device, rows.count, [=] KNASTER_KERNEL(uint64_t i) { return ColumnReader{rows}(row_at[i]); });
    if (with_permutation) sorted.permutation = std::move(order);
  }
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return sorted;
}
KNASTER_INSTANTIATE(Sort);

}  // namespace knaster::regions
