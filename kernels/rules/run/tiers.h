// How scans find rows. A pattern is a table and some of its columns. A tier lists, for every pattern and row, a hash of
// those columns above the row's index, sorted, so the rows that may match are neighbours and in a fixed order.
//
// The settled tier is built seldom, and the recent one has what changed since. A row's stamp says which to believe.
#pragma once

#include "kernels/egraph/store/view.h"
#include "kernels/rules/database.h"

namespace knaster::rules {

struct Pattern {
  // More columns than these are compared row by row.
  static constexpr uint32_t kMostColumns = 4;

  // Pack(op, arity).
  uint64_t table = 0;
  uint32_t count = 0;
  // The number after the last child's stands for the class.
  uint32_t columns[kMostColumns] = {};
};

// `value_of(i)` is the root in the pattern's i-th column.
template <typename ValueOf>
KNASTER_HD uint32_t PatternHash(uint32_t pattern, uint32_t count, ValueOf value_of) {
  uint64_t hash = egraph::Scramble(uint64_t{pattern} + 1);
  for (uint32_t i = 0; i < count; ++i) hash = egraph::Scramble(hash + value_of(i));
  return High(egraph::Scramble(hash));
}

struct Tier {
  Buffer<uint64_t> entries;
  // Where each range of hashes begins, and then the end.
  Buffer<uint32_t> directory;
};

struct TierView {
  TierView() = default;
  explicit TierView(const Tier& tier)
      : entries(tier.entries.data()),
        directory(tier.directory.data()),
        buckets(tier.directory.empty() ? 0 : tier.directory.size() - 1) {}

  KNASTER_HD uint32_t BucketOf(uint32_t hash) const { return High(uint64_t{hash} * buckets); }

  KNASTER_HD void PrefetchBucket(uint32_t hash) const {
    if (buckets > 0) Prefetch(directory + BucketOf(hash));
  }

  KNASTER_HD void PrefetchEntries(uint32_t hash) const {
    if (buckets > 0) Prefetch(entries + directory[BucketOf(hash)]);
  }

  // Returns how many entries have the hash.
  KNASTER_HD uint32_t Find(uint32_t hash, uint32_t& begin) const {
    if (buckets == 0) return 0;
    const uint32_t end = directory[BucketOf(hash) + 1];
    begin = directory[BucketOf(hash)];
    if (begin == end) return 0;
    if (High(entries[begin]) != hash) begin += LowerBound(entries + begin, end - begin, Pack(hash, 0));
    if (High(entries[end - 1]) == hash) return end - begin;
    return LowerBound(entries + begin, end - begin, Pack(hash, kNone));
  }

  const uint64_t* entries = nullptr;
  const uint32_t* directory = nullptr;
  uint32_t buckets = 0;
};

struct IndexView {
  TierView settled;
  TierView recent;
  // By pattern: the settled tier has its rows with stamps up to this, which is 0 if it has none.
  const Epoch* settled_until = nullptr;
};

}  // namespace knaster::rules
