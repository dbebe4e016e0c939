// Tuples of 64-bit values that take only the room that they need. A column is one word while all its values are 32-bit
// integers, and becomes two when the first other one arrives.
#pragma once

#include "kernels/device/device.h"
#include "kernels/device/portable.h"

namespace knaster::egraph {

// A set of columns has a bit for each.
inline constexpr uint32_t kMostTupleColumns = 31;

KNASTER_HD constexpr uint32_t FirstColumns(uint32_t count) { return (1U << count) - 1; }
KNASTER_HD constexpr bool HasColumn(uint32_t columns, uint32_t column) { return columns >> column & 1; }
KNASTER_HD constexpr uint64_t Widened(uint32_t word) { return static_cast<int64_t>(static_cast<int32_t>(word)); }
KNASTER_HD constexpr bool IsNarrow(uint64_t value) { return value == Widened(Low(value)); }

// One column of Tuples.
struct TupleColumn {
  KNASTER_HD uint64_t Get(uint64_t tuple) const {
    const uint32_t* word = words + tuple * stride;
    return is_wide ? Pack(word[1], word[0]) : Widened(word[0]);
  }
  KNASTER_HD void Set(uint64_t tuple, uint64_t value) const {
    uint32_t* word = words + tuple * stride;
    word[0] = Low(value);
    if (is_wide) word[1] = High(value);
  }

  uint32_t* words;
  uint32_t stride;
  bool is_wide;
};

// How kernels see a TupleList. Valid until that grows or widens.
struct Tuples {
  KNASTER_HD TupleColumn Column(uint32_t column) const {
    if (wide == 0) return {words + column, stride, false};
    return {words + column + PopCount(wide & FirstColumns(column)), stride, HasColumn(wide, column)};
  }
  KNASTER_HD uint64_t Get(uint64_t tuple, uint32_t column) const { return Column(column).Get(tuple); }
  KNASTER_HD void Set(uint64_t tuple, uint32_t column, uint64_t value) const { Column(column).Set(tuple, value); }
  KNASTER_HD void PrefetchTuple(uint64_t tuple) const { Prefetch(words + tuple * stride); }
  KNASTER_HD Tuples From(uint64_t tuple) const { return {words + tuple * stride, columns, wide, stride}; }

  KNASTER_HD void CopyFrom(const Tuples& source, uint64_t from, uint64_t to) const {
    for (uint32_t column = 0; column < columns; ++column) Set(to, column, source.Get(from, column));
  }
  // In their first `count` columns.
  KNASTER_HD bool AreEqual(uint64_t a, uint64_t b, uint32_t count) const {
    for (uint32_t column = 0; column < count; ++column) {
      if (Get(a, column) != Get(b, column)) return false;
    }
    return true;
  }

  uint32_t* words = nullptr;
  uint32_t columns = 0;
  uint32_t wide = 0;
  uint32_t stride = 0;
};

struct TupleList {
  uint32_t stride() const { return columns + PopCount(wide); }
  uint64_t capacity() const { return columns == 0 ? UINT32_MAX : words.size() / stride(); }
  Tuples view() const { return {const_cast<uint32_t*>(words.data()), columns, wide, stride()}; }
  Tuples end() const { return view().From(size); }

  // For so many more tuples.
  void Reserve(AnyDevice& device, uint64_t more) { device.Grow(words, size * stride(), (size + more) * stride()); }

  uint32_t columns = 0;
  // The columns of two words.
  uint32_t wide = 0;
  uint64_t size = 0;
  Buffer<uint32_t> words;
};

// Makes these columns wide too, and keeps the capacity. A failure leaves the list as it was.
template <typename Device>
void Widen(Device& device, TupleList& list, uint32_t columns);

// The target must have the room, and be wide wherever a value needs it.
template <typename Device>
void CopyTuples(Device& device, Tuples source, uint64_t count, Tuples target);

}  // namespace knaster::egraph
