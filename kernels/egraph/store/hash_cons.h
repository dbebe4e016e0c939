// The table from a row's op and resolved children to its first copy: open addressing, with full-key comparison.
// No class may be merged while a launch probes it.
#pragma once

#include "kernels/device/launch.h"
#include "kernels/egraph/store/literals.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

struct HashCons {
  static constexpr uint32_t kEmpty = kNone;
  static constexpr uint32_t kErased = kNone - 1;

  // A table is built 4/7 full, and rebuilt at 4/5.
  static uint64_t SlotsFor(uint64_t rows) { return rows + rows * 3 / 4 + 16; }
  KNASTER_HD uint64_t Room() const { return uint64_t{size} * 4 / 5; }

  explicit HashCons(const EGraph& egraph)
      : view(egraph),
        slots(const_cast<uint32_t*>(egraph.slots.data())),
        size(egraph.slots.size()),
        row_mask(std::bit_ceil(uint64_t{size}) - 1) {}

  template <typename RootOf>
  KNASTER_HD static uint64_t Hash(const RowKey& key, RootOf root_of) {
    uint64_t hash = Scramble(Pack(key.op, key.arity));
    if (key.arity == 0) hash = Scramble(hash + LeafKey(key.op, key.children[0], key.children[1]));
    for (uint32_t i = 0; i < key.arity; ++i) hash = Scramble(hash + root_of(key.children[i]));
    return Scramble(hash);
  }

  KNASTER_HD uint64_t Hash(const RowKey& key) const {
    return Hash(key, [this](ClassIndex child) { return view.Find(child); });
  }

  // Whatever bits the row's index leaves free hold part of the hash, so that few probes read a row in vain.
  KNASTER_HD uint32_t Entry(uint64_t hash, RowIndex row) const { return (Low(hash) & ~row_mask) | row; }
  KNASTER_HD RowIndex RowOf(uint32_t entry) const { return entry & row_mask; }
  KNASTER_HD bool MayMatch(uint32_t entry, uint64_t hash) const {
    return ((entry ^ Low(hash)) & ~row_mask) == 0 && entry != kErased;
  }

  KNASTER_HD bool Equal(const RowKey& a, const RowKey& b) const {
    if (a.op != b.op || a.arity != b.arity) return false;
    if (a.arity == 0) return LeafKey(a.op, a.children[0], a.children[1]) == LeafKey(b.op, b.children[0], b.children[1]);
    for (uint32_t i = 0; i < a.arity; ++i) {
      if (a.children[i] != b.children[i] && view.Find(a.children[i]) != view.Find(b.children[i])) return false;
    }
    return true;
  }

  // The first slot from `slot` on that is empty or may match. An insertion may since have filled it, or lowered its
  // row.
  KNASTER_HD uint32_t Skip(uint32_t slot, uint64_t hash, uint32_t& entry) const {
    while ((entry = atomic::Glance(slots[slot])) != kEmpty && !MayMatch(entry, hash)) slot = NextSlot(slot, size);
    return slot;
  }

  // kNone when no row has the key.
  KNASTER_HD RowIndex LookUp(const RowKey& key) const {
    const uint64_t hash = Hash(key);
    for (uint32_t slot = HomeSlot(hash, size), entry = 0;; slot = NextSlot(slot, size)) {
      slot = Skip(slot, hash, entry);
      if (entry == kEmpty) return kNone;
      if (Equal(key, view.Key(RowOf(entry)))) return RowOf(entry);
    }
  }

  KNASTER_HD RowIndex FirstCopy(RowIndex row) const { return RowOf(slots[view.rows[row].slot]); }

  View view;
  uint32_t* slots;
  uint32_t size;
  uint32_t row_mask;
};

// Enters the listed rows or, without a list, the live rows from `first` on. Of equal rows the lowest keeps the slot,
// and each of the others is put on the duplicates once. Sinks: the duplicates, and the count of slots used.
template <bool kAlone = false>
struct InsertRows {
  static constexpr int kStages = 5;
  struct State {
    RowIndex row;
    uint32_t slot;
    uint64_t hash;
  };

  KNASTER_HD void Prepare(int stage, uint64_t i, State& state) const {
    const View& view = table.view;
    if (stage == 0) {
      state.row = list != nullptr ? list[i] : first + i;
      view.PrefetchRow(state.row);
    } else if (stage == 1) {
      const RowKey key = view.Key(state.row);
      for (uint32_t child = 0; child < Min(key.arity, 4U); ++child) Prefetch(&view.classes[key.children[child]]);
    } else if (stage == 2) {
      const RowKey key = view.Key(state.row);
      for (uint32_t child = 0; child < Min(key.arity, 4U); ++child) view.PrefetchParent(key.children[child]);
    } else if (stage == 3) {
      state.hash = table.Hash(view.Key(state.row));
      state.slot = HomeSlot(state.hash, table.size);
      Prefetch(&table.slots[state.slot]);
    } else {
      uint32_t entry = 0;
      state.slot = table.Skip(state.slot, state.hash, entry);
      if (entry != HashCons::kEmpty) view.PrefetchRow(table.RowOf(entry));
    }
  }

  template <typename Duplicates, typename SlotsUsed>
  KNASTER_HD void operator()(const State& state, Duplicates& duplicates, SlotsUsed& slots_used) const {
    const View& view = table.view;
    if (!view.IsLive(state.row)) return;
    const RowKey key = view.Key(state.row);
    const uint32_t own = table.Entry(state.hash, state.row);
    for (uint32_t slot = state.slot, entry = 0;; slot = NextSlot(slot, table.size)) {
      slot = table.Skip(slot, state.hash, entry);
      if (entry == HashCons::kEmpty) entry = atomic::CompareExchange<kAlone>(table.slots[slot], HashCons::kEmpty, own);
      if (entry == HashCons::kEmpty) {
        slots_used.Put(1);
      } else if (table.MayMatch(entry, state.hash) && table.Equal(key, view.Key(table.RowOf(entry)))) {
        const RowIndex later = table.RowOf(Max(own, atomic::Min<kAlone>(table.slots[slot], own)));
        if (!(atomic::Or<kAlone>(view.rows[later].shape, Row::kDuplicate) & Row::kDuplicate)) duplicates.Put(later);
      } else {
        continue;
      }
      return atomic::Store<kAlone>(view.rows[state.row].slot, slot);
    }
  }

  HashCons table;
  const RowIndex* list;
  RowIndex first;
};

}  // namespace knaster::egraph
