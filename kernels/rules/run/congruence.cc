// An iteration that has added many rows would spend more on indexing their uses than on its few rounds of rebuilding.
// It finds the rows of merged classes by scanning instead, and turns to egraph::Rebuild only if the rounds go on.
#include "kernels/rules/run/congruence.h"

#include "kernels/device/primitives.h"
#include "kernels/egraph/edit/rebuild.h"
#include "kernels/egraph/edit/rebuild_phases.h"
#include "kernels/egraph/index/indexes.h"
#include "kernels/egraph/store/transaction.h"

namespace knaster::rules {
namespace {

using egraph::Progress;
using egraph::View;

// About as costly as building the index of uses.
constexpr int kMostScans = 16;

// Takes rows out of the hash-cons, and rewrites their children, so that a later scan need know only the later merges.
struct RewriteChildren {
  static constexpr int kStages = 2;
  using State = RowIndex;

  KNASTER_HD void Prepare(int stage, uint64_t i, State& row) const {
    const View& view = store.table.view;
    row = touched[i];
    if (stage == 0) return view.PrefetchRow(row);
    if (erases) Prefetch(store.table.slots + store[row].slot);
    const egraph::RowKey key = view.Key(row);
    for (uint32_t child = 0; child < Min(key.arity, 4U); ++child) Prefetch(&view.classes[key.children[child]]);
  }

  KNASTER_HD void operator()(State row) const {
    const View& view = store.table.view;
    if (erases) store.table.slots[store[row].slot] = HashCons::kErased;
    ClassIndex* children = view.Children(row);
    for (uint32_t i = 0, arity = view.Arity(row); i < arity; ++i) {
      // Absorbing has put each loser right below its root.
      if (HasBit(losers, children[i])) children[i] = view.classes[children[i]].link;
    }
    if (row < store.stamped_rows) store.stamps[row] = store.epoch;
  }

  Store store;
  const RowIndex* touched;
  const uint32_t* losers;
  bool erases;
};

// Returns the bitset of the classes that are no longer roots.
template <typename Device>
Buffer<uint32_t> UniteRoots(Device& device, EGraph& egraph, Buffer<uint64_t> pairs, Progress* progress) {
  const View view(egraph);
  Buffer<egraph::Merge> merges = device.template Allocate<egraph::Merge>(pairs.size());
  device.ForEach(pairs.size(), egraph::UnitePairs<>{view, pairs.data()},
                 Queue<egraph::Merge>{merges.data(), &progress->merges}, Sum{&progress->lost_weight},
                 Greatest{&progress->heaviest_loser});
  const uint64_t count = device.Read(&progress->merges);
  Buffer<egraph::Rename> renames = std::move(pairs).As<egraph::Rename>();
  device.ForEach(count, egraph::AbsorbLosers<>{view, merges.data(), nullptr, nullptr, false},
                 Queue<RowIndex>{nullptr, &progress->touched},
                 Queue<egraph::Rename>{renames.data(), &progress->renames});
  egraph.extent.live_classes -= count;
  Buffer<uint32_t> losers = device.template Zeros<uint32_t>(WordsFor(egraph.extent.classes));
  const egraph::Merge* merged = merges.data();
  device.ForEach(
      count, [=] KNASTER_KERNEL(uint64_t i, auto& bits) { bits.Put(merged[i].loser); }, SetBits{losers.data()});
  return losers;
}

// Enters the rows with a loser for a child again. Returns the duplicates.
template <typename Device>
Buffer<RowIndex> ReenterUses(Device& device, EGraph& egraph, Database& database, const uint32_t* losers,
                             Progress* progress) {
  const View view(egraph);
  const uint64_t rows = egraph.extent.rows;
  const Buffer<RowIndex> touched = Select<RowIndex>(
      device, rows,
      [=] KNASTER_KERNEL(uint64_t row) {
        const egraph::RowKey key = view.Key(row);
        bool uses_loser = false;
        for (uint32_t i = 0; i < key.arity; ++i) uses_loser |= HasBit(losers, key.children[i]);
        return uses_loser & view.IsLive(row);
      },
      [=] KNASTER_KERNEL(uint64_t row) { return static_cast<RowIndex>(row); });
  const HashCons table(egraph);
  const bool in_place = egraph.index.slots_used + touched.size() <= table.Room();
  device.ForEach(touched.size(), RewriteChildren{Store(egraph, database), touched.data(), losers, in_place});
  if (!in_place) {
    device.FillBytes(table.slots, table.size, 0xFF);
    egraph.index.slots_used = 0;
  }
  Buffer<RowIndex> duplicates = device.template Allocate<RowIndex>(touched.size());
  device.ForEach(in_place ? touched.size() : rows, egraph::InsertRows<>{table, in_place ? touched.data() : nullptr, 0},
                 Queue<RowIndex>{duplicates.data(), &progress->duplicates}, Sum{&progress->slots_used});
  const Progress seen = device.Read(progress);
  egraph.index.slots_used += seen.slots_used;
  duplicates.Truncate(seen.duplicates);
  return duplicates;
}

// Returns the pairs of roots that are left to unite.
template <typename Device>
Buffer<uint64_t> Collapse(Device& device, EGraph& egraph, const Buffer<RowIndex>& duplicates, Progress* progress) {
  egraph::Extent& extent = egraph.extent;
  const uint64_t count = duplicates.size();
  Buffer<uint64_t> pairs = device.template Allocate<uint64_t>(count);
  Buffer<RowIndex> collapsed = device.template Allocate<RowIndex>(count);
  Buffer<egraph::Inheritance> inheritances =
      device.template Allocate<egraph::Inheritance>(extent.has_costs || extent.has_subsumed ? count : 0);
  device.ForEach(
      count,
      egraph::CollapseRows<>{HashCons(egraph), duplicates.data(), extent.has_costs ? egraph.costs.data() : nullptr},
      Queue<uint64_t>{pairs.data(), &progress->pairs}, Queue<RowIndex>{collapsed.data(), &progress->collapsed},
      Queue<egraph::Inheritance>{inheritances.data(), &progress->inheritances});
  pairs.Truncate(device.Read(&progress->pairs));
  extent.live_rows -= count;
  return pairs;
}

// The rows of functions that have collapsed.
struct LostValues {
  Buffer<RowIndex> rows;
  uint64_t count = 0;
};

template <typename Device>
void NoteLostValues(Device& device, const EGraph& egraph, const RowIndex* collapsed, uint64_t count, LostValues& lost) {
  const View view(egraph);
  const Buffer<RowIndex> rows = Select<RowIndex>(
      device, count, [=] KNASTER_KERNEL(uint64_t i) { return (view.rows[collapsed[i]].shape & Row::kFunction) != 0; },
      [=] KNASTER_KERNEL(uint64_t i) { return collapsed[i]; });
  device.Grow(lost.rows, lost.count, lost.count + rows.size());
  if (!device.ok()) return;
  device.Copy(rows.data(), rows.size(), lost.rows.data() + lost.count);
  lost.count += rows.size();
}

template <typename Device>
void RebuildWithUses(Device& device, EGraph& egraph, egraph::Journal& journal, const Buffer<uint64_t>& pairs) {
  const uint64_t* roots = pairs.data();
  egraph::Rebuild(device, egraph, journal,
                  Tabulate<ClassIndex>(device, pairs.size(), [=] KNASTER_KERNEL(uint64_t i) { return High(roots[i]); }),
                  Tabulate<ClassIndex>(device, pairs.size(), [=] KNASTER_KERNEL(uint64_t i) { return Low(roots[i]); }),
                  UINT64_MAX);
}

}  // namespace

template <typename Device>
Buffer<Assignment> RestoreCongruence(Device& device, EGraph& egraph, Database& database, const egraph::Extent& indexed,
                                     PendingUnions unions, const ClassIndex* losers, uint64_t count) {
  Buffer<uint64_t> pairs = Tabulate<uint64_t>(
      device, count, [=] KNASTER_KERNEL(uint64_t i) { return Pack(losers[i], unions.Find(losers[i])); });
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) { unions.parents[losers[i]] = kNone; });
  const bool has_functions = !database.functions.empty();
  const bool has_duplicates = egraph.extent.duplicates > 0;
  const bool was_canonical = !database.counts.merged;
  database.counts.merged |= count > 0 || has_duplicates;
  egraph.index.uses_stale |= egraph::UsesAreOutgrown(egraph, indexed);
  if (egraph.index.uses_stale) {
    egraph.uses = {};
    egraph.added_uses = {};
  }

  LostValues lost;
  for (int scan = 0; scan < kMostScans && was_canonical && egraph.index.uses_stale && !pairs.empty(); ++scan) {
    Buffer<Progress> progress = device.template Zeros<Progress>(1);
    if (!device.ok()) return {};
    const Buffer<uint32_t> merged = UniteRoots(device, egraph, std::move(pairs), progress.data());
    const Buffer<RowIndex> duplicates = ReenterUses(device, egraph, database, merged.data(), progress.data());
    pairs = Collapse(device, egraph, duplicates, progress.data());
    if (has_functions) NoteLostValues(device, egraph, duplicates.data(), duplicates.size(), lost);
  }
  if (!pairs.empty() || has_duplicates || (!egraph.index.uses_stale && egraph.extent.children > indexed.children)) {
    device.Fail(egraph::Transact(device, egraph, [&](egraph::Journal& journal) {
      egraph::IndexUses(device, egraph, journal, indexed);
      journal.seen = device.Read(journal.progress.data());
      RebuildWithUses(device, egraph, journal, pairs);
      if (has_functions) NoteLostValues(device, egraph, journal.collapsed.data(), journal.seen.collapsed, lost);
      return absl::OkStatus();
    }));
  }
  const HashCons table(egraph);
  const RowIndex* rows = lost.rows.data();
  return Tabulate<Assignment>(device, lost.count, [=] KNASTER_KERNEL(uint64_t i) {
    const RowIndex row = rows[i];
    return Assignment{table.LookUp(table.view.Key(row)), row, table.view.Find(table.view.rows[row].eclass)};
  });
}
KNASTER_INSTANTIATE(RestoreCongruence);

}  // namespace knaster::rules
