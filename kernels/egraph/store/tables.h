// The resident form of an e-graph.
//
// Clients know a class by a sparse ClassId; the tables know it by a dense ClassIndex. Classes form a union-find whose
// roots are chosen by weight, and a root carries the id that represents its tree. Keeping the two apart is what keeps
// a chain of merges linear when the smallest id changes at every step.
//
// An edit moves no row and rewrites none: classes are read through the union-find, and a row that collapses into an
// equal one is only marked. Only saturation moves and rewrites rows. Between changes these invariants hold, and
// CheckInvariants tests them:
//   - The hash-cons has one entry for each distinct live row, which points to the first copy.
//   - Every later copy is flagged and listed in `duplicates`. These are the equivalences still to be united.
//   - Unless `uses_stale`, the ring through a root reaches every row that has the class as a child.
#pragma once

#include "kernels/device/buffer.h"
#include "kernels/device/portable.h"

namespace knaster::egraph {

using ClassId = uint32_t;
using ClassIndex = uint32_t;
using RowIndex = uint32_t;

// Collapsed rows count too.
inline constexpr uint64_t kMostRows = uint64_t{1} << 30;
// Classes and children together, so that a weight fits beside the root flag.
inline constexpr uint64_t kMostWeight = (uint64_t{1} << 31) - 1;
inline constexpr uint32_t kMostChildren = 0xFFFF;

// Of a row that was given none.
inline constexpr double kDefaultCost = 1;

struct Row {
  static constexpr uint32_t kInlineChildren = 2;
  // Flags of `shape`, above the number of children.
  static constexpr uint32_t kSubsumed = 1U << 31;
  static constexpr uint32_t kDuplicate = 1U << 30;
  // See literals.h.
  static constexpr uint32_t kLiteral = 1U << 29;
  // `eclass` is the value of a function. When such rows collapse their values are not united, but left to a merge.
  static constexpr uint32_t kFunction = 1U << 28;
  // Values of `slot` for a row that is not in the hash-cons, for now or for good.
  static constexpr uint32_t kDetached = kNone - 1;
  static constexpr uint32_t kCollapsed = kNone;

  uint32_t op;
  uint32_t shape;
  // With more children than fit, the first entry is where they begin in `wide_children`. With none, both are
  // part of the row's key: zeros, or a literal's bits.
  ClassIndex children[kInlineChildren];
  ClassIndex eclass;
  // The hash-cons slot of this row's first copy.
  uint32_t slot;
};

struct Class {
  static constexpr uint32_t kRoot = 1U << 31;
  // Flags an entry of a ring as an index into `added_uses`.
  static constexpr uint32_t kAddedUse = 1U << 31;

  // The parent, or kRoot with the weight: the length of the ring plus that of the use lists on it.
  uint32_t link;
  // For a root, the representative.
  ClassId id;
  // A ring through the classes merged and the uses added since `uses` was built.
  uint32_t next;
  // This class's part of `uses` runs from the end of the previous class's to here.
  uint32_t uses_end;
};

struct AddedUse {
  RowIndex row;
  uint32_t next;
};

// How much of each table is in use. Buffers may be longer.
struct Extent {
  uint64_t rows = 0;
  uint64_t live_rows = 0;
  uint64_t classes = 0;
  uint64_t live_classes = 0;
  uint64_t children = 0;
  uint64_t wide_children = 0;
  uint64_t roots = 0;
  uint64_t duplicates = 0;
  // Ids below this are their own index, and need no entry in `id_map`.
  uint64_t direct_ids = 0;
  uint64_t next_class_id = 0;
  uint32_t most_children = 0;
  bool has_costs = false;
  bool has_subsumed = false;
};

// What describes the indexes. A rollback rebuilds them, so it does not restore this.
struct IndexState {
  // Erased slots count too.
  uint64_t slots_used = 0;
  uint64_t id_map_used = 0;
  uint64_t added_uses = 0;
  bool uses_stale = true;
};

struct EGraph {
  // Calls `visit` with the same buffer of each e-graph given.
  template <typename Visit, typename... EGraphs>
  static void ForEachBuffer(Visit visit, EGraphs&... egraphs) {
    visit(egraphs.rows...);
    visit(egraphs.wide_children...);
    visit(egraphs.costs...);
    visit(egraphs.roots...);
    visit(egraphs.classes...);
    visit(egraphs.id_map...);
    visit(egraphs.slots...);
    visit(egraphs.duplicates...);
    visit(egraphs.uses...);
    visit(egraphs.added_uses...);
  }

  Extent extent;
  IndexState index;

  Buffer<Row> rows;
  Buffer<ClassIndex> wide_children;
  // One for each row if `has_costs`, encoded so that integers compare as the costs do.
  Buffer<uint64_t> costs;
  Buffer<ClassIndex> roots;
  Buffer<Class> classes;
  // Open-addressed: Pack(id, index).
  Buffer<uint64_t> id_map;
  // The hash-cons, open-addressed: some bits of the hash above a RowIndex.
  Buffer<uint32_t> slots;
  Buffer<RowIndex> duplicates;
  // The rows that have each class as a child.
  Buffer<RowIndex> uses;
  Buffer<AddedUse> added_uses;
};

}  // namespace knaster::egraph
