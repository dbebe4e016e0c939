// The launches of a round of rebuilding. None depends on the order of its items.
#pragma once

#include "kernels/device/bitset.h"
#include "kernels/egraph/index/class_lists.h"
#include "kernels/egraph/store/hash_cons.h"
#include "kernels/egraph/store/journal.h"

namespace knaster::egraph {

// Each duplicate dies, gives its cost and its subsumed flag to its first copy, and leaves a pair of leaders to unite.
// Sinks: the pairs, the altered rows, and the journal.
template <bool kAlone>
struct CollapseRows {
  static constexpr int kStages = 4;
  struct State {
    RowIndex row;
    RowIndex first;
  };

  KNASTER_HD void Prepare(int stage, uint64_t i, State& state) const {
    const View& view = hash_cons.view;
    if (stage == 0) {
      state.row = duplicates[i];
      view.PrefetchRowToWrite(state.row);
    } else if (stage == 1) {
      Prefetch(&hash_cons.slots[view.rows[state.row].slot]);
      Prefetch(&view.classes[view.rows[state.row].eclass]);
    } else if (stage == 2) {
      state.first = hash_cons.FirstCopy(state.row);
      Prefetch(&view.rows[state.first].eclass);
    } else {
      Prefetch(&view.classes[view.rows[state.first].eclass]);
    }
  }

  template <typename Pairs, typename Altered, typename Log>
  KNASTER_HD void operator()(const State& state, Pairs& pairs, Altered& altered, Log& log) const {
    const View& view = hash_cons.view;
    Row& row = view.rows[state.row];
    Row& first = view.rows[state.first];
    row.slot = Row::kDetached;
    const uint32_t before = row.shape & ~Row::kNotes;
    row.shape = before | Row::kDead;
    if (!is_recorded) journal.Record(log, state.row, Field::kShape, before);
    // A new row needs no mention, unless it has a value to hand on.
    if (lists_altered && (state.row < stamped_rows || (row.shape & Row::kFunction))) altered.Put(state.row);
    if (row.shape & Row::kSubsumed) {
      const uint32_t shape = atomic::Or<kAlone>(first.shape, Row::kSubsumed);
      if (!(shape & Row::kSubsumed)) journal.Record(log, state.first, Field::kShape, shape & ~Row::kNotes);
    }
    if (costs != nullptr) atomic::Min<kAlone>(costs[state.first], costs[state.row]);
    if (row.shape & Row::kFunction) return;
    const ClassIndex left = view.Find(first.eclass);
    const ClassIndex right = view.Find(row.eclass);
    if (left != right) pairs.Put(Pack(left, right));
  }

  HashCons hash_cons;
  Journal journal;
  const RowIndex* duplicates;
  uint64_t* costs;
  bool lists_altered;
  uint64_t stamped_rows;
  // The journal has the deaths already.
  bool is_recorded;
};

// Comes before CollapseRows. Sink: the journal.
struct RecordCosts {
  template <typename Log>
  KNASTER_HD void operator()(uint64_t i, Log& log) const {
    const RowIndex first = hash_cons.FirstCopy(duplicates[i]);
    if (costs[first] <= costs[duplicates[i]]) return;
    journal.Record(log, first, Field::kCostLow, Low(costs[first]));
    journal.Record(log, first, Field::kCostHigh, High(costs[first]));
  }

  HashCons hash_cons;
  Journal journal;
  const RowIndex* duplicates;
  const uint64_t* costs;
};

// Weights stand still during the launch, so the heaviest leader of a component wins whatever the order. Only the paths
// of this launch's losers are shortened, which an undo makes leaders again. Sinks: the merges, and the sum and the
// greatest of the losers' weights.
template <bool kAlone>
struct UnitePairs {
  static constexpr int kStages = 1;
  using State = uint64_t;

  KNASTER_HD void Prepare(int /*stage*/, uint64_t i, State& pair) const {
    pair = pairs[i];
    PrefetchToWrite(&view.classes[High(pair)]);
    PrefetchToWrite(&view.classes[Low(pair)]);
  }

  template <typename Merges, typename LostWeight, typename Heaviest>
  KNASTER_HD void operator()(State pair, Merges& merges, LostWeight& lost_weight, Heaviest& heaviest) const {
    Unite<kAlone>(view, ClassIndex(High(pair)), ClassIndex(Low(pair)), [&](ClassIndex loser, ClassIndex /*winner*/) {
      view.classes[loser].flags |= Class::kUnabsorbed;
      merges.Put({loser, 0});
      lost_weight.Put(view.classes[loser].weight);
      heaviest.Put(view.classes[loser].weight);
    });
  }

  View view;
  const uint64_t* pairs;
};

// Each loser hands its weight, its uses and, if it is smaller, its id to its leader. With `walks` it first lists the
// rows that use it, whose keys have now changed. Sinks: those rows, and the journal.
template <bool kAlone>
struct AbsorbLosers {
  static constexpr int kStages = 2;
  using State = uint64_t;

  KNASTER_HD void Prepare(int stage, uint64_t i, State& item) const {
    const ClassIndex loser = merges[item = i].loser;
    if (stage == 0) {
      PrefetchToWrite(&view.classes[loser]);
      if (uses.heads != nullptr) Prefetch(&uses.heads[loser]);
    } else {
      PrefetchToWrite(&view.classes[atomic::Glance(view.Parent(loser))]);
      if (uses.heads != nullptr) PrefetchToWrite(&uses.heads[atomic::Glance(view.Parent(loser))]);
      if (walks) Prefetch(&uses.sorted[uses.SortedBegin(loser)]);
    }
  }

  template <typename Touched, typename Log>
  KNASTER_HD void operator()(State i, Touched& touched, Log& log) const {
    const ClassIndex index = merges[i].loser;
    if (walks) {
      uses.Walk(index, [&](RowIndex row) {
        touched.Put(row);
        return true;
      });
    }
    const ClassIndex leader = FindAndShorten<kAlone>(view, index);
    Class& loser = view.classes[index];
    Class& winner = view.classes[leader];
    atomic::Add<kAlone>(winner.weight, loser.weight);
    ClassId winners_id = atomic::Load<kAlone>(winner.id);
    if (loser.id < winners_id) winners_id = atomic::Min<kAlone>(winner.id, loser.id);
    if (loser.id < winners_id) journal.Record(log, leader, Field::kLoweredId, winners_id - loser.id);
    merges[i].retired = Max(loser.id, winners_id);
    atomic::Store<kAlone>(loser.parent, leader);
    loser.flags &= ~Class::kUnabsorbed;
    if (!is_recorded) journal.RecordMerge(log, index, leader);
    if (uses.heads == nullptr) return;
    splices ? uses.Splice<kAlone>(index, leader) : uses.Link<kAlone>(first_node + i, index, leader);
  }

  View view;
  Journal journal;
  Merge* merges;
  // Without heads if they are not built.
  ListView uses;
  uint64_t first_node;
  bool walks;
  bool splices;
  // The journal has the merges already.
  bool is_recorded;
};

// For 32 classes: which of them have a new leader, given the bits of the losers that were just absorbed.
struct MarkMovedClasses {
  KNASTER_HD void operator()(uint64_t word) const {
    uint32_t bits = 0;
    for (uint64_t i = word * kWordBits, end = Min(i + kWordBits, classes); i < end; ++i) {
      auto below_leader = ClassIndex(i);
      while (!view.IsLeader(view.Parent(below_leader))) below_leader = view.Parent(below_leader);
      bits |= uint32_t{HasBit(losers, below_leader)} << i % kWordBits;
    }
    moved[word] = bits;
  }

  View view;
  uint64_t classes;
  const uint32_t* losers;
  uint32_t* moved;
};

// Takes the live rows with a child that has moved out of the hash-cons. Sink: those rows.
template <bool kAlone>
struct DetachMovedRows {
  template <typename Detached>
  KNASTER_HD void operator()(uint64_t i, Detached& detached) const {
    const auto row = RowIndex(i);
    const RowKey key = hash_cons.view.Key(row);
    bool uses_moved = false;
    for (uint32_t child = 0; child < key.arity; ++child) uses_moved |= HasBit(moved, key.children[child]);
    if (!uses_moved || !hash_cons.view.IsLive(row)) return;
    // Its copies erase the same slot.
    atomic::Store<kAlone>(hash_cons.slots[hash_cons.view.rows[row].slot], HashCons::kErased);
    detached.Put(row);
  }

  HashCons hash_cons;
  const uint32_t* moved;
};

// Takes each touched row out of the hash-cons. Its copies are all touched too. Sink: the live ones, once each.
template <bool kAlone>
struct DetachRows {
  static constexpr int kStages = 2;
  using State = RowIndex;

  KNASTER_HD void Prepare(int stage, uint64_t i, State& row) const {
    if (stage == 0) {
      row = touched[i];
      PrefetchToWrite(&hash_cons.view.rows[row].slot);
    } else if (const uint32_t slot = atomic::Glance(hash_cons.view.rows[row].slot); slot != Row::kDetached) {
      PrefetchToWrite(&hash_cons.slots[slot]);
    }
  }

  template <typename Detached>
  KNASTER_HD void operator()(State row, Detached& detached) const {
    if (hash_cons.Detach<kAlone>(row)) detached.Put(row);
  }

  HashCons hash_cons;
  const RowIndex* touched;
};

}  // namespace knaster::egraph
