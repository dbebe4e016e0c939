// Sorts tuples, for any executor. Each column takes only the bits in which its values differ, so most tuples fit one
// key. Longer ones are sorted by their first bits, and the few that tie there are compared. Where many tie, they are
// sorted again by their last bits first, in several stable passes.
#pragma once

#include "kernels/device/in_order.h"
#include "kernels/device/rounds.h"
#include "kernels/egraph/facts/tuples.h"

namespace knaster::rules {

using egraph::Tuples;

// What the steps of a sort share.
struct SortParts {
  // The least and the greatest key of each column, and then EndBits and Total.
  static constexpr uint32_t kHeadWords = 2 * egraph::kMostTupleColumns + 2;
  static constexpr uint64_t kSign = uint64_t{1} << 63;

  // A tuple of two words is overwritten by its key, and a shorter one needs no second pass.
  static uint64_t ScratchWordsFor(uint64_t count, uint32_t stride) {
    return kHeadWords + ChunkWordsFor(count) + (stride == 2 ? 0 : count) + (stride > 2 ? count : 0);
  }

  KNASTER_HD uint64_t* ExtremesOf(uint64_t column) const { return scratch + 2 * column; }

  // After a sort, if there were any tuples.
  KNASTER_HD int64_t LeastOf(uint32_t column) const { return static_cast<int64_t>(ExtremesOf(column)[0] ^ kSign); }
  KNASTER_HD int64_t GreatestOf(uint32_t column) const { return static_cast<int64_t>(ExtremesOf(column)[1] ^ kSign); }

  // Keys compare as the values do.
  KNASTER_HD static uint64_t KeyOf(uint64_t value, bool is_float) {
    return is_float && (value & kSign) ? ~value : value ^ kSign;
  }
  KNASTER_HD static uint64_t ValueOf(uint64_t key, bool is_float) {
    return is_float && !(key & kSign) ? ~key : key ^ kSign;
  }

  KNASTER_HD uint32_t BitsOf(uint32_t column) const { return BitWidth(ExtremesOf(column)[1] - ExtremesOf(column)[0]); }
  KNASTER_HD uint64_t* Total() const { return scratch + kHeadWords - 1; }
  // The bits of a single key that are those of the columns from `group` on.
  KNASTER_HD uint64_t* EndBits() const { return scratch + kHeadWords - 2; }
  KNASTER_HD uint64_t* Chunks() const { return scratch + kHeadWords; }
  KNASTER_HD uint64_t* Keys() const {
    return source.stride == 2 ? reinterpret_cast<uint64_t*>(source.words) : Chunks() + ChunkWordsFor(count);
  }

  KNASTER_HD bool IsLess(uint32_t a, uint32_t b) const {
    for (uint32_t column = 0; column < source.columns; ++column) {
      const bool is_float = egraph::HasColumn(floats, column);
      const uint64_t left = KeyOf(source.Get(a, column), is_float);
      const uint64_t right = KeyOf(source.Get(b, column), is_float);
      if (left != right) return left < right;
    }
    return false;
  }

  KNASTER_HD void PrefetchAfter(const uint32_t* order, uint64_t i) const {
    constexpr uint64_t kAhead = 16;
    if (i + kAhead < count) source.PrefetchTuple(order[i + kAhead]);
  }

  KNASTER_HD void MeasureColumns() const {
    *Total() = 0;
    for (uint32_t column = 0; column < source.columns; ++column) *Total() += BitsOf(column);
    uint32_t bits = 0;
    for (uint32_t column = group; column < source.columns; ++column) bits += BitsOf(column);
    *EndBits() = bits >= 64 ? UINT64_MAX : (uint64_t{1} << bits) - 1;
  }

  struct Extremes {
    template <typename Low, typename High>
    KNASTER_HD void operator()(uint64_t i, Low& least, High& greatest) const {
      const uint64_t key = KeyOf(column.Get(i), is_float);
      least.Put(key);
      greatest.Put(key);
    }

    egraph::TupleColumn column;
    bool is_float;
  };

  struct Reorder {
    KNASTER_HD void operator()(uint64_t i) const {
      next[i] = order != nullptr ? order[keys[i] & mask] : keys[i] & mask;
    }

    const uint64_t* keys;
    const uint32_t* order;
    uint32_t* next;
    uint64_t mask;
  };

  enum class Keeps : uint8_t {
    kAll,
    kDistinct,
    // The first and the last of the tuples that are equal in their first `group` columns.
    kEnds,
  };

  Tuples source;
  uint64_t count;
  Tuples target;
  uint64_t* scratch;
  // The columns of f64s.
  uint32_t floats = 0;
  Keeps keeps = Keeps::kDistinct;
  uint32_t group = 0;
};

// Takes the bits of each tuple from `first_bit` on, above its place.
struct MakeSortKeys {
  KNASTER_HD void operator()(uint64_t i) const {
    const uint64_t tuple = order != nullptr ? order[i] : i;
    if (order != nullptr) sort.PrefetchAfter(order, i);
    uint64_t key = 0;
    int64_t shift = -int64_t{first_bit};
    for (uint32_t column = sort.source.columns; column-- > 0 && shift < 64; shift += sort.BitsOf(column)) {
      const uint64_t part = SortParts::KeyOf(sort.source.Get(tuple, column), egraph::HasColumn(sort.floats, column)) -
                            sort.ExtremesOf(column)[0];
      key |= shift >= 0 ? part << shift : shift > -64 ? part >> -shift : 0;
    }
    key = place_bits == 0 ? key : key << place_bits | i;
    // It may take the place of words of another type.
    memcpy(sort.Keys() + i, &key, sizeof key);
  }

  SortParts sort;
  const uint32_t* order;
  uint32_t first_bit;
  uint32_t place_bits;
};

// Puts each short run of tuples with equal keys in order. A long one sets Total to 0.
struct BreakTies {
  static constexpr uint64_t kLongestRun = 32;

  KNASTER_HD void operator()(uint64_t first) const {
    if (first > 0 && Ties(first)) return;
    for (uint64_t i = first + 1; i < sort.count && Ties(i); ++i) {
      if (i - first == kLongestRun) return atomic::Store(*sort.Total(), uint64_t{0});
      const uint32_t tuple = order[i];
      uint64_t place = i;
      for (; place > first && sort.IsLess(tuple, order[place - 1]); --place) order[place] = order[place - 1];
      order[place] = tuple;
    }
  }

  KNASTER_HD bool Ties(uint64_t i) const { return (sort.Keys()[i - 1] ^ sort.Keys()[i]) >> place_bits == 0; }

  SortParts sort;
  uint32_t* order;
  uint32_t place_bits;
};

// Without an order, each key is a whole tuple. With one, it has the first bits of one.
struct KeptTuples {
  KNASTER_HD bool Differs(uint64_t i, bool in_group) const {
    if (order != nullptr) {
      if (!in_group && (sort.Keys()[i - 1] ^ sort.Keys()[i]) >> place_bits != 0) return true;
      return !sort.source.AreEqual(order[i - 1], order[i], in_group ? sort.group : sort.source.columns);
    }
    return (sort.Keys()[i - 1] ^ sort.Keys()[i]) > (in_group ? *sort.EndBits() : 0);
  }

  KNASTER_HD bool Holds(uint64_t i) const {
    if (i == 0 || sort.keeps == SortParts::Keeps::kAll) return true;
    if (sort.keeps == SortParts::Keeps::kDistinct) return Differs(i, false);
    return i + 1 == sort.count || Differs(i, true) || Differs(i + 1, true);
  }

  KNASTER_HD void Take(uint64_t i, uint64_t rank) const {
    if (order != nullptr) {
      sort.PrefetchAfter(order, i);
      return sort.target.CopyFrom(sort.source, order[i], rank);
    }
    uint64_t key = sort.Keys()[i];
    for (uint32_t column = sort.source.columns; column-- > 0;) {
      const uint32_t bits = sort.BitsOf(column);
      const uint64_t rest = bits < 64 ? key >> bits : 0;
      const uint64_t part = bits < 64 ? key - (rest << bits) : key;
      sort.target.Set(rank, column,
                      SortParts::ValueOf(part + sort.ExtremesOf(column)[0], egraph::HasColumn(sort.floats, column)));
      key = rest;
    }
  }

  SortParts sort;
  const uint32_t* order;
  uint32_t place_bits;
};

struct TupleSort : SortParts {
  // Writes the tuples in order to `target`, and returns their number. The source is garbage after that.
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD uint64_t Run(Executor& executor) const {
    if (count == 0) return 0;
    executor.ForEach(2 * source.columns, [*this] KNASTER_KERNEL(uint64_t i) { scratch[i] = i % 2 ? 0 : UINT64_MAX; });
    for (uint32_t column = 0; column < source.columns; ++column) {
      executor.ForEach(count, Extremes{source.Column(column), egraph::HasColumn(floats, column)},
                       Least{ExtremesOf(column)}, Greatest{ExtremesOf(column) + 1});
    }
    executor.Once([*this] KNASTER_KERNEL() { MeasureColumns(); });
    const auto bits = static_cast<uint32_t>(Fetch(executor, Total()));
    const uint32_t place_bits = bits <= 64 ? 0 : BitWidth(count);
    uint32_t* order = nullptr;
    const uint32_t width = 64 - place_bits;
    const uint32_t last_bits = bits - Min(bits, width);
    // Pass 0 takes the first bits. The others are the stable ones, of which the last takes those bits again.
    for (uint32_t pass = 0;; ++pass) {
      const uint32_t first_bit = pass == 0 ? last_bits : Min((pass - 1) * width, last_bits);
      if (pass == 1) order = nullptr;
      executor.ForEach(count, MakeSortKeys{*this, order, first_bit, place_bits});
      executor.Sort(Keys(), count);
      if (place_bits == 0) break;
      uint32_t* next = reinterpret_cast<uint32_t*>(Keys() + count) + pass % 2 * count;
      executor.ForEach(count, Reorder{Keys(), order, next, (uint64_t{1} << place_bits) - 1});
      order = next;
      if (pass == 0) executor.ForEach(count, BreakTies{*this, order, place_bits});
      if (pass == 0 ? Fetch(executor, Total()) != 0 : first_bit == last_bits) break;
    }
    SelectInOrder(executor, count, Chunks(), KeptTuples{*this, order, place_bits});
    return Fetch(executor, Chunks() + ChunkWordsFor(count) - 1);
  }
};

}  // namespace knaster::rules
