// What a change records as it goes, in proportion to the edit, so that it can be reported or undone.
#pragma once

#include "kernels/egraph/store/tables.h"

namespace knaster::egraph {

// A root that was linked under another.
struct Merge {
  ClassIndex loser;
  uint32_t weight;
};

// A root that took another id.
struct Rename {
  ClassIndex root;
  ClassId old_id;
};

// A first copy that took a lower cost, or the subsumed flag, from a row that collapsed into it.
struct Inheritance {
  RowIndex row;
  uint32_t became_subsumed;
  uint64_t old_cost;
};

// The counters of a change. They live on the device, and the host works from a copy.
struct Progress {
  // Lengths of the journal's logs.
  uint64_t merges;
  uint64_t renames;
  uint64_t collapsed;
  uint64_t inheritances;
  // The merges from here on are not yet repaired. Their losers weigh this much in all, and the heaviest this much.
  uint64_t repaired;
  uint64_t lost_weight;
  uint64_t heaviest_loser;
  // Lengths of one round's work lists.
  uint64_t touched;
  uint64_t detached;
  uint64_t pairs;
  // The e-graph's own counts while it changes.
  uint64_t duplicates;
  uint64_t slots_used;
  uint64_t added_uses;
  uint64_t rounds;
  // The dependent accesses of the steps so far, by which a Loop bounds its work.
  uint64_t loop_cost;
};

struct Journal {
  Extent before;
  // Set before the first write to a table entry or an index that was there before the change.
  bool reached_old_entries = false;
  bool rebuilt_uses = false;

  Buffer<Progress> progress;
  // As of the last wait.
  Progress seen{};

  Buffer<Merge> merges;
  Buffer<Rename> renames;
  Buffer<RowIndex> collapsed;
  Buffer<Inheritance> inheritances;
  // Roots that were given a greater id after all the rest. The whole buffer counts.
  Buffer<Rename> raised;
};

}  // namespace knaster::egraph
