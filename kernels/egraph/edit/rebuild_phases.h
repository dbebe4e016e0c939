// The phases of a round of rebuilding. Each is one launch, and none depends on the order of its items.
#pragma once

#include "kernels/egraph/store/hash_cons.h"
#include "kernels/egraph/store/journal.h"

namespace knaster::egraph {

// Each duplicate gives its cost and its subsumed flag to its first copy, and leaves a pair of roots to unite.
// Sinks: the pairs, the collapsed rows, the inheritances.
template <bool kAlone = false>
struct CollapseRows {
  static constexpr int kStages = 4;
  struct State {
    RowIndex row;
    RowIndex first;
  };

  KNASTER_HD void Prepare(int stage, uint64_t i, State& state) const {
    const View& view = table.view;
    if (stage == 0) {
      state.row = duplicates[i];
      view.PrefetchRow(state.row);
    } else if (stage == 1) {
      Prefetch(&table.slots[view.rows[state.row].slot]);
      Prefetch(&view.classes[view.rows[state.row].eclass]);
    } else if (stage == 2) {
      state.first = table.FirstCopy(state.row);
      Prefetch(&view.rows[state.first].eclass);
    } else {
      Prefetch(&view.classes[view.rows[state.first].eclass]);
    }
  }

  template <typename Pairs, typename Collapsed, typename Inheritances>
  KNASTER_HD void operator()(const State& state, Pairs& pairs, Collapsed& collapsed, Inheritances& inheritances) const {
    const View& view = table.view;
    Row& row = view.rows[state.row];
    Row& first = view.rows[state.first];
    row.slot = Row::kCollapsed;
    collapsed.Put(state.row);

    const bool became_subsumed =
        (row.shape & Row::kSubsumed) && !(atomic::Or<kAlone>(first.shape, Row::kSubsumed) & Row::kSubsumed);
    const uint64_t cost = costs != nullptr ? costs[state.row] : 0;
    const uint64_t old_cost = costs != nullptr ? atomic::Min<kAlone>(costs[state.first], cost) : 0;
    if (became_subsumed || cost < old_cost) inheritances.Put({state.first, became_subsumed, old_cost});

    if (row.shape & Row::kFunction) return;
    const ClassIndex left = view.Find(first.eclass);
    const ClassIndex right = view.Find(row.eclass);
    if (left != right) pairs.Put(Pack(left, right));
  }

  HashCons table;
  const RowIndex* duplicates;
  uint64_t* costs;
};

// Lock-free union. Weights stand still during the launch, so the heaviest root of a component wins whatever the order,
// and the lower index wins a tie. Sinks: the merges, and the sum and the greatest of the losers' weights.
template <bool kAlone = false>
struct UnitePairs {
  static constexpr int kStages = 1;
  using State = uint64_t;

  KNASTER_HD void Prepare(int /*stage*/, uint64_t i, State& pair) const {
    pair = pairs[i];
    Prefetch(&view.classes[High(pair)]);
    Prefetch(&view.classes[Low(pair)]);
  }

  template <typename Merges, typename LostWeight, typename Heaviest>
  KNASTER_HD void operator()(State pair, Merges& merges, LostWeight& lost_weight, Heaviest& heaviest) const {
    ClassIndex a = High(pair);
    ClassIndex b = Low(pair);
    while ((a = view.FindAndShorten<kAlone>(a)) != (b = view.FindAndShorten<kAlone>(b))) {
      const uint32_t a_link = atomic::Load<kAlone>(view.classes[a].link);
      const uint32_t b_link = atomic::Load<kAlone>(view.classes[b].link);
      if (!(a_link & b_link & Class::kRoot)) continue;
      const bool a_wins = Pack(a_link, ~a) > Pack(b_link, ~b);
      const ClassIndex loser = a_wins ? b : a;
      const uint32_t link = a_wins ? b_link : a_link;
      if (atomic::CompareExchange<kAlone>(view.classes[loser].link, link, a_wins ? a : b) != link) continue;
      const uint32_t weight = link & ~Class::kRoot;
      merges.Put({loser, weight});
      lost_weight.Put(weight);
      heaviest.Put(weight);
      return;
    }
  }

  View view;
  const uint64_t* pairs;
};

// Each loser hands its weight, its ring and, if it is smaller, its id to its root. With `list_uses` it first lists the
// rows that have it as a child, whose keys have now changed. Sinks: those rows, and the renames.
template <bool kAlone = false>
struct AbsorbLosers {
  static constexpr int kStages = 2;
  using State = Merge;

  KNASTER_HD void Prepare(int stage, uint64_t i, State& merge) const {
    if (stage == 0) {
      merge = merges[i];
      Prefetch(&view.classes[merge.loser]);
      Prefetch(&view.classes[merge.loser - (merge.loser > 0)]);
    } else {
      Prefetch(&view.classes[atomic::Glance(view.classes[merge.loser].link)]);
      Prefetch(&uses[view.UsesBegin(merge.loser)]);
    }
  }

  template <typename Touched, typename Renames>
  KNASTER_HD void operator()(const State& merge, Touched& touched, Renames& renames) const {
    if (list_uses) ListUses(merge.loser, touched);
    const ClassIndex root_index = view.FindAndShorten<kAlone>(merge.loser);
    Class& loser = view.classes[merge.loser];
    Class& root = view.classes[root_index];
    atomic::Store<kAlone>(loser.link, root_index);
    atomic::Add<kAlone>(root.link, merge.weight);
    loser.next = atomic::Exchange<kAlone>(root.next, loser.next);
    const ClassId old_id = atomic::Min<kAlone>(root.id, loser.id);
    if (loser.id < old_id) renames.Put({root_index, old_id});
  }

  template <typename Touched>
  KNASTER_HD void ListUses(ClassIndex start, Touched& touched) const {
    uint32_t at = start;
    do {
      if (at & Class::kAddedUse) {
        const AddedUse use = added_uses[at & ~Class::kAddedUse];
        touched.Put(use.row);
        at = use.next;
      } else {
        for (uint32_t i = view.UsesBegin(at), end = view.classes[at].uses_end; i < end; ++i) touched.Put(uses[i]);
        at = view.classes[at].next;
      }
    } while (at != start);
  }

  View view;
  const Merge* merges;
  const RowIndex* uses;
  const AddedUse* added_uses;
  bool list_uses;
};

// Takes each touched row out of the hash-cons. Its copies are all touched too, so their slot is erased.
// Sink: the live ones, once each.
template <bool kAlone = false>
struct DetachRows {
  static constexpr int kStages = 2;
  using State = RowIndex;

  KNASTER_HD void Prepare(int stage, uint64_t i, State& row) const {
    if (stage == 0) {
      row = touched[i];
      Prefetch(&table.view.rows[row].slot);
    } else if (const uint32_t slot = atomic::Glance(table.view.rows[row].slot); slot < Row::kDetached) {
      Prefetch(&table.slots[slot]);
    }
  }

  template <typename Detached>
  KNASTER_HD void operator()(State row, Detached& detached) const {
    uint32_t& place = table.view.rows[row].slot;
    if (atomic::Load<kAlone>(place) >= Row::kDetached) return;
    const uint32_t slot = atomic::Exchange<kAlone>(place, Row::kDetached);
    if (slot == Row::kDetached) return;
    atomic::Store<kAlone>(table.slots[slot], HashCons::kErased);
    detached.Put(row);
  }

  HashCons table;
  const RowIndex* touched;
};

}  // namespace knaster::egraph
