#include "kernels/egraph/index/indexes.h"

#include "kernels/device/primitives.h"
#include "kernels/egraph/store/hash_cons.h"

namespace knaster::egraph {
namespace {

template <typename Visit>
KNASTER_HD void ForEachUsedRoot(const View& view, RowIndex row, Visit visit) {
  if (!view.IsLive(row)) return;
  const RowKey key = view.Key(row);
  for (uint32_t i = 0; i < key.arity; ++i) visit(view.classes[view.Find(key.children[i])]);
}

// Counts each row as a use of its children's roots or, with `uses`, places it there.
struct SortUses {
  static constexpr int kStages = 2;
  using State = RowIndex;

  KNASTER_HD void Prepare(int stage, uint64_t i, State& row) const {
    row = i;
    const RowKey key = view.Key(row);
    for (uint32_t child = 0; child < Min(key.arity, 4U); ++child) {
      const Class& used = view.classes[key.children[child]];
      if (stage == 0) Prefetch(&used);
      if (stage == 1 && uses != nullptr) Prefetch(uses + atomic::Glance(used.uses_end));
    }
  }

  KNASTER_HD void operator()(State row) const {
    ForEachUsedRoot(view, row, [&](Class& root) {
      const uint32_t place = atomic::Add(root.uses_end, 1);
      if (uses != nullptr) uses[place] = row;
    });
  }

  View view;
  RowIndex* uses;
};

// A counting sort of the uses by root, which leaves every ring trivial.
template <typename Device>
void BuildUses(Device& device, EGraph& egraph, Journal& journal) {
  const View view(egraph);
  const Extent& extent = egraph.extent;
  journal.rebuilt_uses = true;
  egraph.index.uses_stale = true;
  egraph.uses = {};
  egraph.added_uses = {};
  device.ForEach(extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
    Class& eclass = view.classes[i];
    const ClassIndex root = view.Find(i);
    atomic::Store(eclass.link, root == i ? Class::kRoot | 1 : root);
    eclass.next = i;
    eclass.uses_end = 0;
  });
  device.ForEach(extent.rows, SortUses{view, nullptr});
  {
    const Buffer<uint64_t> offsets =
        Offsets(device, extent.classes, [=] KNASTER_KERNEL(uint64_t i) { return uint64_t{view.classes[i].uses_end}; });
    const uint64_t* begin = offsets.data();
    device.ForEach(extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
      view.classes[i].link += view.classes[i].uses_end;
      view.classes[i].uses_end = begin[i];
    });
  }
  egraph.uses = device.template Allocate<RowIndex>(extent.children);
  device.ForEach(extent.rows, SortUses{view, egraph.uses.data()});
  Progress* progress = journal.progress.data();
  device.Once([=] KNASTER_KERNEL() { progress->added_uses = 0; });
  egraph.index.uses_stale = !device.ok();
}

template <typename Device>
void AddUses(Device& device, EGraph& egraph, Journal& journal, RowIndex first, uint64_t count) {
  device.Grow(egraph.added_uses, journal.seen.added_uses, journal.seen.added_uses + count);
  const View view(egraph);
  AddedUse* added = egraph.added_uses.data();
  Progress* progress = journal.progress.data();
  device.ForEach(egraph.extent.rows - first, [=] KNASTER_KERNEL(uint64_t i) {
    const RowIndex row = first + i;
    uint32_t at = atomic::Add(progress->added_uses, view.Arity(row));
    ForEachUsedRoot(view, row, [&](Class& root) {
      added[at] = {row, atomic::Exchange(root.next, Class::kAddedUse | at)};
      atomic::Add(root.link, 1);
      ++at;
    });
  });
}

template <typename Device>
void InsertFrom(Device& device, EGraph& egraph, Journal& journal, RowIndex first) {
  Progress* progress = journal.progress.data();
  device.ForEach(egraph.extent.rows - first, InsertRows<>{HashCons(egraph), nullptr, first},
                 Queue<RowIndex>{egraph.duplicates.data(), &progress->duplicates}, Sum{&progress->slots_used});
  journal.seen = device.Read(progress);
}

}  // namespace

template <typename Device>
void IndexUses(Device& device, EGraph& egraph, Journal& journal, const Extent& indexed) {
  if (egraph.index.uses_stale || UsesAreOutgrown(egraph, indexed)) return BuildUses(device, egraph, journal);
  AddUses(device, egraph, journal, indexed.rows, egraph.extent.children - indexed.children);
}
KNASTER_INSTANTIATE(IndexUses);

template <typename Device>
void IndexNewRows(Device& device, EGraph& egraph, Journal& journal) {
  if (!device.ok()) return;
  journal.reached_old_entries = true;
  const Extent& extent = egraph.extent;
  const uint64_t new_rows = extent.rows - journal.before.rows;
  if (new_rows == 0 && !egraph.index.uses_stale) return;
  IndexUses(device, egraph, journal, journal.before);
  if (egraph.slots.empty() || Max(extent.rows, journal.seen.slots_used + new_rows) > HashCons(egraph).Room()) {
    return Rehash(device, egraph, journal);
  }
  device.Grow(egraph.duplicates, journal.seen.duplicates, journal.seen.duplicates + new_rows);
  InsertFrom(device, egraph, journal, journal.before.rows);
}
KNASTER_INSTANTIATE(IndexNewRows);

template <typename Device>
void Rehash(Device& device, EGraph& egraph, Journal& journal) {
  device.Grow(egraph.duplicates, journal.seen.duplicates, egraph.extent.rows);
  if (const uint64_t size = HashCons::SlotsFor(egraph.extent.rows); size > egraph.slots.size()) {
    Buffer<uint32_t> slots = device.template Allocate<uint32_t>(size);
    if (device.ok()) egraph.slots = std::move(slots);
  }
  RehashInPlace(device, egraph, journal);
}
KNASTER_INSTANTIATE(Rehash);

template <typename Device>
void RehashInPlace(Device& device, EGraph& egraph, Journal& journal) {
  Progress* progress = journal.progress.data();
  device.FillBytes(egraph.slots.data(), egraph.slots.size(), 0xFF);
  device.Once([=] KNASTER_KERNEL() { progress->slots_used = 0; });
  InsertFrom(device, egraph, journal, 0);
}
KNASTER_INSTANTIATE(RehashInPlace);

}  // namespace knaster::egraph
