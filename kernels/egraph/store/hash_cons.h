// The hash table from a row's op and resolved children to its first copy: open addressing, with full-key comparison.
// No class may be merged while a launch probes it.
//
// A key has `op()`, `arity()`, `Child(i)` for its children and, without any, `Bits()`. It may stand for a row that is
// stored or for one that is wanted.
#pragma once

#include "kernels/device/probe.h"
#include "kernels/egraph/store/literals.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

struct StoredKey {
  KNASTER_HD uint32_t op() const { return key.op; }
  KNASTER_HD uint32_t arity() const { return key.arity; }
  KNASTER_HD ClassIndex Child(uint32_t i) const { return view.Resolve(key.children[i]); }
  KNASTER_HD uint64_t Bits() const { return Pack(key.children[1], key.children[0]); }

  const View& view;
  RowKey key;
};

// Of a row that a request gives, which is no literal.
template <typename Index>
struct GivenKey {
  KNASTER_HD uint32_t op() const { return own_op; }
  KNASTER_HD uint32_t arity() const { return count; }
  KNASTER_HD ClassIndex Child(uint32_t i) const { return ClassIndex(children[i]); }
  KNASTER_HD static uint64_t Bits() { return 0; }

  uint32_t own_op;
  uint32_t count;
  const Index* children;
};

struct LiteralKey {
  KNASTER_HD uint32_t op() const { return own_op; }
  KNASTER_HD static uint32_t arity() { return 0; }
  KNASTER_HD static ClassIndex Child(uint32_t /*i*/) { return kNoClass; }
  KNASTER_HD uint64_t Bits() const { return bits; }

  uint32_t own_op;
  uint64_t bits;
};

template <typename Key>
KNASTER_HD uint64_t HashOf(const Key& key) {
  const uint32_t arity = key.arity();
  uint64_t hash = Scramble(Pack(arity + 1, key.op()));
  if (arity == 0) return Scramble(hash + LeafKey(key.op(), key.Bits()));
  for (uint32_t i = 0; i < arity; i += 2)
    hash = Scramble(hash + Pack(i + 1 < arity ? key.Child(i + 1) : 0U, key.Child(i)));
  return hash;
}

template <typename A, typename B>
KNASTER_HD bool AreEqual(const A& a, const B& b) {
  const uint32_t arity = a.arity();
  if (a.op() != b.op() || arity != b.arity()) return false;
  if (arity == 0) return LeafKey(a.op(), a.Bits()) == LeafKey(a.op(), b.Bits());
  for (uint32_t i = 0; i < arity; ++i) {
    if (a.Child(i) != b.Child(i)) return false;
  }
  return true;
}

struct HashCons {
  static constexpr uint32_t kEmpty = kNone;
  static constexpr uint32_t kErased = kNone - 1;

  struct Entered {
    uint32_t slot;
    // Of this row and an equal one that was there, the one that does not keep the slot. Otherwise kNoRow.
    RowIndex later;
    bool filled_empty_slot;
  };

  // It is built 4/7 full, and rebuilt at 4/5.
  static uint64_t SlotsFor(uint64_t rows) { return rows + rows * 3 / 4 + 16; }
  KNASTER_HD uint64_t Room() const { return uint64_t{size} * 4 / 5; }

  explicit HashCons(const EGraph& egraph)
      : view(egraph),
        slots(const_cast<uint32_t*>(egraph.slots.data())),
        size(egraph.slots.size()),
        row_mask(std::bit_ceil(uint64_t{size}) - 1) {}

  KNASTER_HD StoredKey KeyOf(RowIndex row) const { return {view, view.Key(row)}; }
  KNASTER_HD uint32_t Home(uint64_t hash) const { return HomeSlot(hash, size); }

  // Whatever bits the row's index leaves free hold part of the hash, so that few probes read a row in vain.
  KNASTER_HD uint32_t Entry(uint64_t hash, RowIndex row) const { return (Low(hash) & ~row_mask) | row; }
  KNASTER_HD RowIndex RowOf(uint32_t entry) const { return RowIndex(entry & row_mask); }
  KNASTER_HD bool MayMatch(uint32_t entry, uint64_t hash) const {
    return ((entry ^ Low(hash)) & ~row_mask) == 0 && entry < kErased;
  }

  // The first row with that hash for which `is_it(row)`, or kNoRow.
  template <typename IsIt>
  KNASTER_HD RowIndex Find(uint64_t hash, IsIt is_it) const {
    uint32_t entry = kEmpty;
    Probe(Home(hash), size, [&](uint32_t slot) {
      entry = atomic::Glance(slots[slot]);
      return entry == kEmpty || (MayMatch(entry, hash) && is_it(RowOf(entry)));
    });
    return entry == kEmpty ? kNoRow : RowOf(entry);
  }
  // The row that a lookup will compare first.
  KNASTER_HD RowIndex Guess(uint64_t hash) const {
    return Find(hash, [](RowIndex) { return true; });
  }
  template <typename Key>
  KNASTER_HD RowIndex LookUp(const Key& key, uint64_t hash) const {
    return Find(hash, [&](RowIndex row) { return AreEqual(key, KeyOf(row)); });
  }
  template <typename Key>
  KNASTER_HD RowIndex LookUp(const Key& key) const {
    return LookUp(key, HashOf(key));
  }
  KNASTER_HD RowIndex FirstCopy(RowIndex row) const { return RowOf(slots[view.rows[row].slot]); }

  // The one way in. Of equal rows the lowest keeps the slot, whatever the order of the threads. An erased slot is used
  // again, or a row that comes and goes would lengthen its own probe each time.
  template <bool kAlone, typename IsEqual>
  KNASTER_HD Entered Enter(RowIndex row, uint64_t hash, IsEqual is_equal) const {
    const uint32_t own = Entry(hash, row);
    uint32_t entry = kEmpty;
    uint32_t first_free = kNone;
    const auto has_equal = [&]() KNASTER_INLINED { return MayMatch(entry, hash) && is_equal(RowOf(entry)); };
    uint32_t slot = Probe(Home(hash), size, [&](uint32_t at) KNASTER_INLINED {
      entry = atomic::Load<kAlone>(slots[at]);
      if (entry >= kErased && first_free == kNone) first_free = at;
      return entry == kEmpty || has_equal();
    });
    if (entry == kEmpty) {
      slot = Probe(first_free, size, [&](uint32_t at) KNASTER_INLINED {
        entry = atomic::Load<kAlone>(slots[at]);
        if (entry >= kErased) entry = atomic::CompareExchange<kAlone>(slots[at], entry, own);
        return entry >= kErased || has_equal();
      });
      if (entry >= kErased) return {slot, kNoRow, entry == kEmpty};
    }
    return {slot, RowOf(Max(own, atomic::Min<kAlone>(slots[slot], own))), false};
  }

  // Takes a row out, with its copies, and says whether this call was the one to do so.
  template <bool kAlone>
  KNASTER_HD bool Detach(RowIndex row) const {
    uint32_t& place = view.rows[row].slot;
    if (atomic::Load<kAlone>(place) == Row::kDetached) return false;
    const uint32_t slot = atomic::Exchange<kAlone>(place, Row::kDetached);
    if (slot != Row::kDetached) atomic::Store<kAlone>(slots[slot], kErased);
    return slot != Row::kDetached;
  }

  View view;
  uint32_t* slots;
  uint32_t size;
  uint32_t row_mask;
};

// Enters the listed rows or, without a list, the live rows from `first` on. Each later copy is put on the duplicates
// once. Sinks: the duplicates, and the count of slots used.
template <bool kAlone = false>
struct EnterRows {
  static constexpr int kStages = 5;
  struct State {
    RowIndex row;
    uint64_t hash;
  };

  KNASTER_HD void Prepare(int stage, uint64_t i, State& state) const {
    const View& view = hash_cons.view;
    if (stage == 0) {
      state.row = list != nullptr ? list[i] : RowIndex(first + i);
      if (list != nullptr) view.PrefetchRowToWrite(state.row);
    } else if (stage == 1) {
      if (!view.IsLive(state.row)) state.row = kNoRow;
      if (state.row != kNoRow && !view.canonical) view.PrefetchChildren(state.row);
    } else if (state.row == kNoRow) {
      return;
    } else if (stage == 2) {
      const RowKey key = view.Key(state.row);
      for (uint32_t child = 0; !view.canonical && child < Min(key.arity, 4U); ++child) {
        view.PrefetchParent(key.children[child]);
      }
    } else if (stage == 3) {
      state.hash = HashOf(hash_cons.KeyOf(state.row));
      PrefetchToWrite(&hash_cons.slots[hash_cons.Home(state.hash)]);
    } else if (const RowIndex other = expects_copies ? hash_cons.Guess(state.hash) : kNoRow; other != kNoRow) {
      view.PrefetchRow(other);
    }
  }

  template <typename Duplicates, typename SlotsUsed>
  KNASTER_HD void operator()(const State& state, Duplicates& duplicates, SlotsUsed& slots_used) const {
    if (state.row == kNoRow) return;
    Row* rows = hash_cons.view.rows;
    const HashCons::Entered entered = hash_cons.Enter<kAlone>(
        state.row, state.hash,
        [&](RowIndex other) KNASTER_INLINED { return AreEqual(hash_cons.KeyOf(state.row), hash_cons.KeyOf(other)); });
    rows[state.row].slot = entered.slot;
    slots_used.Put(entered.filled_empty_slot);
    if (entered.later == kNoRow) return;
    // No other thread has lost the slot for this row.
    const uint32_t shape = atomic::Load<kAlone>(rows[entered.later].shape);
    atomic::Store<kAlone>(rows[entered.later].shape, shape | Row::kDuplicate);
    if (!(shape & Row::kDuplicate)) duplicates.Put(entered.later);
  }

  HashCons hash_cons;
  const RowIndex* list;
  uint64_t first;
  bool expects_copies = true;
};

}  // namespace knaster::egraph
