#include "kernels/egraph/edit/refresh.h"

#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"
#include "kernels/egraph/edit/insert.h"
#include "kernels/egraph/edit/weights.h"
#include "kernels/egraph/index/class_lists.h"
#include "kernels/egraph/index/table_logs.h"
#include "kernels/egraph/store/journal.h"

namespace knaster::egraph {
namespace {

struct StampCounts {
  uint64_t rows;
  uint64_t columns;
};

// Finds the old rows that have changed. Its stamp tells that a row is listed already.
struct StampOldRows {
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    const Queue<RowIndex> list{stamped, &counts->rows};
    const Sum columns{&counts->columns};
    executor.ForEach(
        altered_count,
        [*this] KNASTER_KERNEL(uint64_t i, auto& rows, auto& sum, auto& log) {
          Stamp<Executor::kOneThread>(altered[i], rows, sum, log);
        },
        list, columns, journal.sink);
    if (merged != nullptr) {
      executor.ForEach(Count::Heavy(WordsFor(classes), kWordBits),
                       [*this] KNASTER_KERNEL(uint64_t word) { MarkMerged(word); });
      executor.ForEach(
          old_rows,
          [*this] KNASTER_KERNEL(uint64_t i, auto& rows, auto& sum, auto& log) {
            if (MentionsMerged(RowIndex(i))) Stamp<Executor::kOneThread>(RowIndex(i), rows, sum, log);
          },
          list, columns, journal.sink);
    } else {
      executor.ForEach(
          2 * merge_count,
          [*this] KNASTER_KERNEL(uint64_t i, auto& rows, auto& sum, auto& log) {
            StampListed<Executor::kOneThread>(i % 2 ? uses : members, merges[i / 2].loser, rows, sum, log);
          },
          list, columns, journal.sink);
    }
  }

  KNASTER_HD void MarkMerged(uint64_t word) const {
    uint32_t bits = 0;
    for (uint64_t i = word * kWordBits, end = Min(i + kWordBits, classes); i < end; ++i) {
      bits |= uint32_t{!view.IsLeader(ClassIndex(i))} << i % kWordBits;
    }
    merged[word] = bits;
  }

  KNASTER_HD bool IsMerged(ClassIndex index) const {
    return merged != nullptr ? HasBit(merged, index) : !view.IsLeader(index);
  }

  KNASTER_HD bool MentionsMerged(RowIndex row) const {
    const RowKey key = view.Key(row);
    bool mentions = IsMerged(view.rows[row].eclass);
    for (uint32_t child = 0; child < key.arity; ++child) mentions |= IsMerged(key.children[child]);
    return mentions && view.IsLive(row);
  }

  template <bool kAlone, typename... Writers>
  KNASTER_HD void StampListed(const ListView& lists, ClassIndex loser, Writers&... writers) const {
    lists.Walk(loser, [&](RowIndex row) {
      if (MentionsMerged(row)) Stamp<kAlone>(row, writers...);
      return true;
    });
  }

  template <bool kAlone, typename Rows, typename Columns, typename Log>
  KNASTER_HD void Stamp(RowIndex row, Rows& rows, Columns& columns, Log& log) const {
    if (row >= old_rows) return;
    const Epoch own = view.IsLive(row) ? stamp : kNever;
    const Epoch before = atomic::Exchange<kAlone>(stamps[row], own);
    if (before == own) return;
    journal.Record(log, row, Field::kStamp, before);
    rows.Put(row);
    columns.Put(own != kNever && row < journal.floor.rows ? view.Arity(row) + 1 : 0);
  }

  View view;
  Journal journal;
  ListView uses;
  ListView members;
  Epoch* stamps;
  Epoch stamp;
  uint64_t old_rows;
  uint64_t classes;
  const RowIndex* altered;
  uint64_t altered_count;
  const Merge* merges;
  uint64_t merge_count;
  // For a pass over all rows: scratch for a bit a class.
  uint32_t* merged;
  RowIndex* stamped;
  StampCounts* counts;
};

// Lets stamped rows mention leaders, and stamps the new ones. Sink: the journal.
struct RewriteRows {
  static constexpr int kStages = 2;
  using State = RowIndex;

  KNASTER_HD void Prepare(int stage, uint64_t i, State& row) const {
    if (stage == 0) {
      row = rows[i];
      if (i < rows.listed) view.PrefetchRowToWrite(row);
    } else if (!view.canonical && view.IsLive(row)) {
      view.PrefetchChildren(row);
      Prefetch(&view.classes[view.rows[row].eclass]);
    }
  }

  template <typename Log>
  KNASTER_HD void operator()(State row, Log& log) const {
    const bool is_live = view.IsLive(row);
    if (row >= rows.first_new) stamps[row] = is_live ? stamp : kNever;
    if (view.canonical || !is_live) return;
    for (uint32_t column = 0, arity = view.Arity(row); column <= arity; ++column) {
      const ClassIndex index = view.Column(row, column);
      if (!view.IsLeader(index)) journal.SetColumn(log, view, row, column, view.Find(index));
    }
  }

  View view;
  Journal journal;
  StampedRows rows;
  Epoch* stamps;
  Epoch stamp;
};

template <typename Device>
void Rewrite(Device& device, EGraph& egraph, StampedRows rows, Epoch stamp) {
  const Journal journal(egraph);
  device.ForEach(rows.size(), RewriteRows{View(egraph), journal, rows, egraph.stamps.data(), stamp}, journal.sink);
}

// Returns how many it has listed in the workspace's `touched`, and makes the journal's room for rewriting them.
template <typename Device>
uint64_t ListChangedRows(Device& device, EGraph& egraph, bool by_pass) {
  const Extent& extent = egraph.extent;
  Workspace& work = egraph.work;
  const uint64_t old_rows = extent.refreshed_rows;
  const uint64_t most = by_pass ? old_rows : Min(work.altered_count + work.lost_weight, old_rows);
  if (most == 0) return 0;
  device.Grow(work.touched, 0, most);
  if (by_pass) device.Grow(work.class_bits, 0, WordsFor(extent.classes));
  ReserveJournal(device, egraph, Min<uint64_t>(most, egraph.status.floor.rows));
  StampCounts* counts = StageCounts(device, egraph, StampCounts{});
  RunRound(device, by_pass ? Max(most, extent.classes) : Max(most, work.altered_count),
           StampOldRows{View(egraph), Journal(egraph), ListView(egraph.indexes->uses),
                        ListView(egraph.indexes->members), egraph.stamps.data(), extent.epoch, old_rows, extent.classes,
                        work.altered.data(), work.altered_count, work.merges.data(), work.merge_count,
                        by_pass ? work.class_bits.data() : nullptr, work.touched.data(), counts});
  const StampCounts done = device.Read(counts);
  if (!extent.canonical) ReserveJournal(device, egraph, done.columns);
  return done.rows;
}

template <typename Device>
void StampChanges(Device& device, EGraph& egraph, bool by_pass) {
  Extent& extent = egraph.extent;
  Reserve(device, egraph.stamps, extent.refreshed_rows, extent.rows);
  ReserveJournal(device, egraph, 0);
  const uint64_t listed = ListChangedRows(device, egraph, by_pass);
  const StampedRows rows{egraph.work.touched.data(), listed, extent.refreshed_rows, extent.rows};
  Rewrite(device, egraph, rows, extent.epoch);
  extent.canonical = true;
  ExtendTables(device, egraph, rows, extent.epoch);
}

void AdvanceEpoch(AnyDevice& device, Extent& extent) {
  if (extent.epoch == kNone) {
    return device.Fail(absl::ResourceExhaustedError("an e-graph takes at most 4294967293 iterations and changes"));
  }
  extent.epoch = Epoch(extent.epoch + 1);
}

template <typename Device>
void StampNewRoots(Device& device, EGraph& egraph, uint64_t first) {
  const uint64_t roots = egraph.extent.roots;
  if (roots == first) return;
  device.Grow(egraph.root_stamps, first, roots);
  if (device.ok()) device.FillBytes(egraph.root_stamps.data() + first, roots - first, 0);
}

void EndChange(EGraph& egraph) {
  Workspace& work = egraph.work;
  work.Clear();
  ReleaseLarge(work.merges, work.altered, work.touched, work.detached, work.pairs);
  if (egraph.status.floor.empty() && egraph.extent.duplicates == 0) ReleaseLarge(egraph.duplicates);
}

}  // namespace

template <typename Device>
void Refresh(Device& device, EGraph& egraph, bool everywhere) {
  Extent& extent = egraph.extent;
  Indexes& indexes = *egraph.indexes;
  const Workspace& work = egraph.work;
  const bool has_changed =
      everywhere || work.merge_count + work.altered_count + extent.rows - extent.refreshed_rows > 0;
  const bool is_wide = IsWide(work.lost_weight + extent.rows - extent.refreshed_rows, extent);
  AccountForAssignments(device, egraph);
  // A loser may be a new class.
  ExtendLists(device, egraph, ListKind::kMembers);
  if (extent.keeps_time()) {
    const bool has_lists = indexes.uses.built() && indexes.members.built();
    if (has_changed) StampChanges(device, egraph, everywhere || (work.merge_count > 0 && (is_wide || !has_lists)));
    if (has_changed || work.has_new_facts) AdvanceEpoch(device, extent);
    StampNewRoots(device, egraph, extent.refreshed_roots);
    if (extent.duplicates == 0 && device.ok()) egraph.status.journaled_revision = egraph.status.revision;
  } else if (has_changed) {
    for (TableLog& table : indexes.tables) Drop(indexes, table, false);
  }
  extent.refreshed_rows = extent.rows;
  extent.refreshed_roots = extent.roots;
  ExtendLists(device, egraph, ListKind::kUses);
  ExtendLists(device, egraph, ListKind::kMembers, {}, {work.merges.data(), work.merge_count});
  // Such merges tend to come again.
  if (extent.keeps_time() && work.merge_count > 0 && !is_wide && !indexes.members.built()) {
    BuildLists(device, egraph, ListKind::kMembers);
  }
  EndChange(egraph);
}
KNASTER_INSTANTIATE(Refresh);

template <typename Device>
void StartTime(Device& device, EGraph& egraph) {
  Extent& extent = egraph.extent;
  if (extent.keeps_time()) return;
  egraph.status.rewritten |= !extent.canonical;
  Reserve(device, egraph.stamps, 0, extent.rows);
  ReserveJournal(device, egraph, 0);
  if (egraph.slots.empty()) Rehash(device, egraph, 0, 0);
  Rewrite(device, egraph, {nullptr, 0, 0, extent.rows}, kFirstEpoch);
  StampNewRoots(device, egraph, 0);
  if (!device.ok()) return;
  extent.canonical = true;
  extent.epoch = Epoch(kFirstEpoch + 1);
  if (extent.duplicates == 0) egraph.status.journaled_revision = egraph.status.revision;
}
KNASTER_INSTANTIATE(StartTime);

// A rule that ran after the merge came here first, so any stamp from the merge's on tells the others.
template <typename Device>
std::vector<Epoch> RefreshRoots(Device& device, EGraph& egraph, std::span<const uint32_t> distinct_roots) {
  Buffer<uint32_t> words = device.Upload(distinct_roots);
  ReserveJournal(device, egraph, 2 * words.size());
  const View view(egraph);
  const Journal journal(egraph);
  uint32_t* word = words.data();
  ClassIndex* roots = egraph.roots.data();
  Epoch* stamps = egraph.root_stamps.data();
  const auto latest = Epoch(egraph.extent.epoch - 1);
  device.ForEach(
      words.size(),
      [=] KNASTER_KERNEL(uint64_t i, auto& log) {
        const uint32_t root = word[i];
        if (!view.IsLeader(roots[root])) {
          journal.RecordRoot(log, root, Field::kRoot, atomic::Replace(roots[root], view.Find(roots[root])));
          journal.RecordRoot(log, root, Field::kRootStamp, atomic::Replace(stamps[root], latest));
        }
        word[i] = stamps[root];
      },
      journal.sink);
  std::vector<Epoch> found = device.Download(std::move(words).As<Epoch>());
  found.resize(distinct_roots.size());
  return found;
}
KNASTER_INSTANTIATE(RefreshRoots);

}  // namespace knaster::egraph
