// How kernels read the index of a pattern. It is a few sorted runs of Pack(hash, row), as in a log-structured merge
// tree, where the hash is of the leaders in the pattern's columns. Those of a fact table have facts in place of rows.
//
// The runs may have rows that have since changed or died, and one row several times, so a reader compares the columns.
// It takes the rows in ascending order, once each. What it sees then does not depend on how they are split into runs.
#pragma once

#include "kernels/device/atomic.h"
#include "kernels/device/probe.h"
#include "kernels/egraph/index/indexes.h"

namespace knaster::egraph {

// Each run is several times as long as the next, so these are enough for any table.
inline constexpr uint32_t kMostRuns = 14;

// `leader_of(i)` is the leader in the pattern's i-th column. The salt tells the patterns of a shared run apart.
template <typename LeaderOf>
KNASTER_HD uint32_t PatternHash(uint64_t salt, uint32_t count, LeaderOf leader_of) {
  for (uint32_t i = 0; i < count; ++i) salt = MixKey(salt, leader_of(i));
  return High(salt);
}

struct EntryRange {
  const uint64_t* begin;
  uint32_t size;
};

struct RunView {
  RunView() = default;
  explicit RunView(const Run& run)
      : entries(run.entries.data()), directory(run.directory.data()), size(run.size), buckets(run.buckets) {}

  KNASTER_HD uint32_t BucketOf(uint32_t hash) const { return High(uint64_t{hash} * buckets); }
  KNASTER_HD void PrefetchBucket(uint32_t hash) const {
    if (buckets > 0) Prefetch(directory + BucketOf(hash));
  }
  KNASTER_HD void PrefetchEntries(uint32_t hash) const {
    if (buckets > 0) Prefetch(entries + directory[BucketOf(hash)]);
  }

  KNASTER_HD EntryRange Find(uint32_t hash) const {
    uint32_t begin = buckets > 0 ? directory[BucketOf(hash)] : 0;
    const uint32_t end = buckets > 0 ? directory[BucketOf(hash) + 1] : size;
    if (begin == end) return {entries, 0};
    if (High(entries[begin]) != hash) begin += LowerBound(entries + begin, end - begin, Pack(hash, 0));
    if (High(entries[end - 1]) == hash) return {entries + begin, end - begin};
    return {entries + begin, Low(LowerBound(entries + begin, end - begin, Pack(hash, kNone)))};
  }

  const uint64_t* entries = nullptr;
  const uint32_t* directory = nullptr;
  uint32_t size = 0;
  uint32_t buckets = 0;
};

// Where a scan finds its rows.
struct Source {
  uint64_t salt = 0;
  // Its part of a list of RunViews.
  uint32_t first_run = 0;
  uint32_t runs = 0;
  // Without any: the facts in this range.
  uint32_t first = 0;
  uint32_t count = 0;
};

// An entry, its copy in a sort, and its share of the directory.
inline constexpr uint64_t kBytesPerEntry = 18;

// Makes room in a run, whose entries are then to be written.
inline void ShapeRun(AnyDevice& device, Run& run, uint64_t size, bool with_directory) {
  constexpr uint64_t kEntriesPerBucket = 2;
  constexpr uint64_t kLeastDirectory = 16;
  run.size = size;
  run.buckets = with_directory && size >= kLeastDirectory ? size / kEntriesPerBucket : 0;
  device.Grow(run.entries, 0, size);
  if (run.buckets > 0) device.Grow(run.directory, 0, run.buckets + 1);
}

struct RunWriter {
  explicit RunWriter(Run& run)
      : entries(run.entries.data()), directory(run.directory.data()), size(run.size), buckets(run.buckets) {}

  // Once the entries are sorted.
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void FillDirectory(Executor& executor) const {
    if (buckets > 0) executor.ForEach(uint64_t{size} + 1, *this);
  }

  // Lets the buckets that begin at entry i say so.
  KNASTER_HD void operator()(uint64_t i) const {
    const auto bucket_of = [&](uint64_t entry) { return HomeSlot(entries[entry], buckets); };
    const uint32_t last = i == size ? buckets : bucket_of(i);
    for (uint32_t bucket = i == 0 ? 0 : bucket_of(i - 1) + 1; bucket <= last; ++bucket) directory[bucket] = i;
  }

  uint64_t* entries;
  uint32_t* directory;
  uint32_t size;
  uint32_t buckets;
};

// Takes the entries of one hash from several runs, in ascending order.
class RunMerger {
 public:
  // Begins after `skipped` of them.
  KNASTER_HD RunMerger(const RunView* runs, uint32_t count, uint32_t hash, uint64_t skipped) : count_(count) {
    for (uint32_t i = 0; i < count; ++i) ranges_[i] = runs[i].Find(hash);
    // To step is quicker than to search, over a few.
    constexpr uint64_t kFewEntries = 64;
    if (skipped > kFewEntries) skipped -= SkipWholeRows(hash, skipped);
    for (; skipped > 0; --skipped) Next();
  }

  // kNoRow for a row that came just before. There must be an entry left.
  KNASTER_HD RowIndex Next() {
    uint32_t least = kNone;
    for (uint32_t i = 0; i < count_; ++i) {
      if (ranges_[i].size > 0 && (least == kNone || *ranges_[i].begin < *ranges_[least].begin)) least = i;
    }
    --ranges_[least].size;
    const auto row = RowIndex(Low(*ranges_[least].begin++));
    return atomic::Replace(previous_, row) == row ? kNoRow : row;
  }

 private:
  // Skips the entries below the highest row that has at most `most` of them before it, and returns their number.
  KNASTER_HD uint64_t SkipWholeRows(uint32_t hash, uint64_t most) {
    uint32_t row = 0;
    for (uint32_t bit = 1U << 31; bit > 0; bit /= 2) {
      uint64_t before = 0;
      for (uint32_t i = 0; i < count_; ++i)
        before += LowerBound(ranges_[i].begin, ranges_[i].size, Pack(hash, row | bit));
      if (before <= most) row |= bit;
    }
    uint64_t skipped = 0;
    for (uint32_t i = 0; i < count_; ++i) {
      const uint32_t before = LowerBound(ranges_[i].begin, ranges_[i].size, Pack(hash, row));
      ranges_[i] = {ranges_[i].begin + before, ranges_[i].size - before};
      skipped += before;
    }
    return skipped;
  }

  EntryRange ranges_[kMostRuns];
  uint32_t count_;
  RowIndex previous_ = kNoRow;
};

}  // namespace knaster::egraph
