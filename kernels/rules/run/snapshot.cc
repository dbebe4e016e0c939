#include "kernels/rules/run/snapshot.h"

#include "kernels/device/primitives.h"
#include "kernels/rules/run/insert.h"

namespace knaster::rules {
namespace {

using egraph::View;

constexpr uint64_t kEntriesPerBucket = 2;

struct RewriteRows {
  static constexpr int kStages = 1;
  using State = RowIndex;

  KNASTER_HD void Prepare(int /*stage*/, uint64_t i, State& row) const {
    row = i;
    if (!view.IsLive(row)) return;
    const egraph::RowKey key = view.Key(row);
    for (uint32_t child = 0; child < Min(key.arity, 4U); ++child) Prefetch(&view.classes[key.children[child]]);
    Prefetch(&view.classes[view.rows[row].eclass]);
  }

  KNASTER_HD void operator()(State row) const {
    bool changed = row >= stamped_rows;
    const auto rewrite = [&](ClassIndex& column) {
      const ClassIndex root = view.Find(column);
      if (root == column) return;
      column = root;
      changed = true;
    };
    if (view.IsLive(row)) {
      ClassIndex* children = view.Children(row);
      for (uint32_t i = 0, arity = view.Arity(row); i < arity; ++i) rewrite(children[i]);
      rewrite(view.rows[row].eclass);
    }
    if (changed) stamps[row] = epoch;
  }

  View view;
  Epoch* stamps;
  RowIndex stamped_rows;
  Epoch epoch;
};

KNASTER_HD uint64_t TableOf(const View& view, RowIndex row) { return Pack(view.rows[row].op, view.Arity(row)); }

KNASTER_HD ClassIndex ColumnOf(const View& view, RowIndex row, uint32_t column) {
  return column == view.Arity(row) ? view.rows[row].eclass : view.Children(row)[column];
}

KNASTER_HD bool IsTableRow(const View& view, RowIndex row) {
  return view.IsLive(row) && !(view.rows[row].shape & Row::kLiteral);
}

}  // namespace

template <typename Device>
bool StampChanges(Device& device, EGraph& egraph, Database& database) {
  Database::Counts& counts = database.counts;
  const egraph::Extent& extent = egraph.extent;
  device.Grow(database.row_stamps, counts.stamped_rows, extent.rows);
  device.Grow(database.root_stamps, counts.stamped_roots, extent.roots);
  if (!device.ok()) return false;
  const View view(egraph);
  const Epoch epoch = counts.epoch;
  const uint64_t stamped_rows = std::exchange(counts.stamped_rows, extent.rows);
  const uint64_t stamped_roots = std::exchange(counts.stamped_roots, extent.roots);
  Epoch* stamps = database.row_stamps.data();
  Epoch* root_stamps = database.root_stamps.data();
  device.FillBytes(root_stamps + stamped_roots, extent.roots - stamped_roots, 0);
  if (!std::exchange(counts.merged, false)) {
    device.ForEach(extent.rows - stamped_rows, [=] KNASTER_KERNEL(uint64_t i) { stamps[stamped_rows + i] = epoch; });
    return false;
  }
  device.ForEach(extent.rows, RewriteRows{view, stamps, static_cast<RowIndex>(stamped_rows), epoch});
  ClassIndex* roots = egraph.roots.data();
  return 0 != Reduce<AnyBits>(device, extent.roots, [=] KNASTER_KERNEL(uint64_t i, auto& any) {
           const ClassIndex root = view.Find(roots[i]);
           if (root == roots[i]) return;
           roots[i] = root;
           root_stamps[i] = epoch;
           any.Put(1);
         });
}
KNASTER_INSTANTIATE(StampChanges);

template <typename Device>
void CompactRows(Device& device, EGraph& egraph, Database& database) {
  egraph::Extent& extent = egraph.extent;
  egraph.index.uses_stale = true;
  egraph.uses = {};
  egraph.added_uses = {};
  egraph.slots = {};
  const View view(egraph);
  const uint64_t pinned = database.pinned_rows;
  const Buffer<uint32_t> kept =
      Mark(device, extent.rows, [=] KNASTER_KERNEL(uint64_t row) { return row < pinned || view.IsLive(row); });
  const Buffer<uint64_t> ranks = RankWords(device, kept.data(), kept.size());
  const uint64_t count = TotalOf(device, ranks);
  extent.children = Reduce<Sum>(device, extent.rows, [=] KNASTER_KERNEL(uint64_t row, auto& sum) {
    if (row < pinned || view.IsLive(row)) sum.Put(view.Arity(row));
  });
  const uint64_t room = count + count / 2;
  Buffer<Row> rows = device.template Allocate<Row>(room);
  Buffer<Epoch> stamps = device.template Allocate<Epoch>(room);
  Buffer<uint64_t> costs = device.template Allocate<uint64_t>(extent.has_costs ? room : 0);
  const Store from(egraph, database);
  Row* to_rows = rows.data();
  Epoch* to_stamps = stamps.data();
  uint64_t* to_costs = costs.data();
  ForEachRanked(device, kept.data(), ranks, [=] KNASTER_KERNEL(uint64_t row, uint64_t rank) {
    to_rows[rank] = from[row];
    to_stamps[rank] = from.stamps[row];
    if (from.costs != nullptr) to_costs[rank] = from.costs[row];
  });
  egraph.rows = std::move(rows);
  egraph.costs = std::move(costs);
  database.row_stamps = std::move(stamps);
  extent.rows = database.counts.stamped_rows = count;
  ReenterRows(device, egraph, database, room);
}
KNASTER_INSTANTIATE(CompactRows);

template <typename Device>
Census TakeCensus(Device& device, const EGraph& egraph, const Database& database, const std::vector<uint64_t>& tables,
                  Epoch after, RowIndex first, RowIndex first_added) {
  const uint64_t count = tables.size();
  const Buffer<uint64_t> uploaded = device.Upload(std::span(tables));
  // The four lists end to end, so that the host waits once.
  Buffer<uint64_t> lists = device.template Zeros<uint64_t>(4 * count);
  if (!device.ok()) return {};
  const View view(egraph);
  const uint64_t* keys = uploaded.data();
  const Epoch* stamps = database.row_stamps.data();
  uint64_t* latest = lists.data() + 2 * count;
  uint64_t* lowest_inverted = latest + count;
  device.ForEach(
      egraph.extent.rows - first,
      [=] KNASTER_KERNEL(uint64_t at, auto& changes, auto& additions) {
        const RowIndex row = first + at;
        if (stamps[row] <= after || !IsTableRow(view, row)) return;
        const uint64_t table = LowerBound(keys, count, TableOf(view, row));
        if (table == count || keys[table] != TableOf(view, row)) return;
        changes.Put(table);
        if (row >= first_added) additions.Put(table);
        atomic::Max(latest[table], stamps[row]);
        atomic::Max(lowest_inverted[table], ~row);
      },
      Tally{lists.data()}, Tally{lists.data() + count});
  const std::vector<uint64_t> all = device.Download(lists);
  const auto list = [&](uint64_t i) { return all.data() + i * count; };
  return {{list(0), list(1)}, {list(1), list(2)}, {list(2), list(3)}, {list(3), list(4)}};
}
KNASTER_INSTANTIATE(TakeCensus);

template <typename Device>
std::vector<ClassIndex> SampleColumn(Device& device, const EGraph& egraph, uint64_t table, uint32_t column,
                                     uint32_t stride) {
  const View view(egraph);
  const uint64_t threshold = UINT64_MAX / stride;
  return device.Download(Select<ClassIndex>(
      device, egraph.extent.rows,
      [=] KNASTER_KERNEL(uint64_t row) {
        return egraph::Scramble(egraph::Scramble(row)) <= threshold && IsTableRow(view, row) &&
               TableOf(view, row) == table;
      },
      [=] KNASTER_KERNEL(uint64_t row) { return ColumnOf(view, row, column); }));
}
KNASTER_INSTANTIATE(SampleColumn);

template <typename Device>
Tier BuildTier(Device& device, const EGraph& egraph, const Database& database, const std::vector<Listing>& listings,
               RowIndex first, uint64_t room) {
  if (room == 0) return {};
  std::vector<uint64_t> tables;
  Epoch earliest = UINT32_MAX;
  for (const Listing& listing : listings) {
    tables.push_back(listing.pattern.table);
    earliest = Min(earliest, listing.after);
  }
  const Buffer<uint64_t> uploaded_tables = device.template Upload<uint64_t>(tables);
  const Buffer<Listing> uploaded_listings = device.Upload(std::span(listings));
  const uint64_t* keys = uploaded_tables.data();
  const Listing* listed = uploaded_listings.data();
  const uint64_t count = listings.size();
  const View view(egraph);
  const Epoch* stamps = database.row_stamps.data();
  Tier tier;
  tier.entries =
      Collect<uint64_t>(device, egraph.extent.rows - first, room, [=] KNASTER_KERNEL(uint64_t at, auto& entries) {
        const RowIndex row = first + at;
        if (stamps[row] <= earliest || !IsTableRow(view, row)) return;
        const uint64_t table = TableOf(view, row);
        for (uint64_t i = LowerBound(keys, count, table); i < count && keys[i] == table; ++i) {
          const Pattern& pattern = listed[i].pattern;
          if (stamps[row] <= listed[i].after) continue;
          const uint32_t hash = PatternHash(listed[i].number, pattern.count,
                                            [&](uint32_t key) { return ColumnOf(view, row, pattern.columns[key]); });
          entries.Put(Pack(hash, row));
        }
      });
  if (tier.entries.empty()) return {};
  device.Sort(tier.entries);
  const uint64_t size = tier.entries.size();
  tier.directory = device.template Allocate<uint32_t>(size / kEntriesPerBucket + 2);
  const TierView sorted(tier);
  uint32_t* directory = tier.directory.data();
  device.ForEach(size + 1, [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t last = i == size ? sorted.buckets : sorted.BucketOf(High(sorted.entries[i]));
    for (uint32_t bucket = i == 0 ? 0 : sorted.BucketOf(High(sorted.entries[i - 1])) + 1; bucket <= last; ++bucket) {
      directory[bucket] = i;
    }
  });
  return tier;
}
KNASTER_INSTANTIATE(BuildTier);

template <typename Device>
std::vector<uint64_t> CountRowsByOp(Device& device, const EGraph& egraph, uint32_t ops) {
  Buffer<uint64_t> counts = device.template Zeros<uint64_t>(ops);
  const View view(egraph);
  device.ForEach(
      egraph.extent.rows,
      [=] KNASTER_KERNEL(uint64_t row, auto& tally) {
        if (IsTableRow(view, row) && view.rows[row].op < ops) tally.Put(view.rows[row].op);
      },
      Tally{counts.data()});
  return device.Download(counts);
}
KNASTER_INSTANTIATE(CountRowsByOp);

template <typename Device>
uint64_t FindOpBound(Device& device, const EGraph& egraph) {
  const View view(egraph);
  return Reduce<Greatest>(device, egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t row, auto& greatest) {
    if (IsTableRow(view, row)) greatest.Put(uint64_t{view.rows[row].op} + 1);
  });
}
KNASTER_INSTANTIATE(FindOpBound);

}  // namespace knaster::rules
