// The resident form of an e-graph: the one store that edits and rules both work on.
//
// Clients know a class by a sparse ClassId; the arrays know it by a dense ClassIndex. Classes form a union-find whose
// leaders are chosen by weight, and a leader carries the id that represents its tree. Keeping the two apart is what
// keeps a chain of merges linear when the smallest id changes at every step.
//
// A change appends to the arrays, and overwrites words only through the journal (journal.h), so it can be undone.
// Nothing moves, except when garbage is reclaimed (reclaim.h). Between changes these invariants hold, and
// CheckInvariants tests them:
//   - The hash-cons has one entry for each distinct live row, which points to the first copy.
//   - Every later copy is flagged and listed in `duplicates`. These are the equivalences still to be united.
//   - A leader's weight is more than the number of times that the weighed rows mention its tree.
//   - In a canonical e-graph, live rows mention only leaders.
#pragma once

#include <cstdint>
#include <memory>

#include "kernels/device/buffer.h"
#include "kernels/egraph/facts/table.h"
#include "kernels/egraph/store/ids.h"

namespace knaster::egraph {

// Dead rows count too.
inline constexpr uint64_t kMostRows = uint64_t{1} << 30;
// Classes and children together. A weight also counts rows and assignments, and must fit in 32 bits.
inline constexpr uint64_t kMostClassesAndChildren = (uint64_t{1} << 31) - 1;
inline constexpr uint32_t kMostChildren = 0xFFFF;
// Of a row that was given none.
inline constexpr double kDefaultCost = 1;

// NOLINTNEXTLINE(bugprone-tagged-union-member-count): `shape` is the tag, and `eclass` is none.
struct Row {
  static constexpr uint32_t kInlineChildren = 2;

  // Flags of `shape`, above the number of children. A stored journal has them.
  static constexpr uint32_t kSubsumed = 1U << 31;
  // The row was deleted, or has collapsed into an equal one.
  static constexpr uint32_t kDead = 1U << 30;
  // See literals.h.
  static constexpr uint32_t kLiteral = 1U << 29;
  // `eclass` is the value of a function. When such rows collapse their values are not united, but left to a merge.
  static constexpr uint32_t kFunction = 1U << 28;
  // These are notes that the journal does not keep. The last two last from an action to the end of its iteration.
  static constexpr uint32_t kDuplicate = 1U << 27;
  static constexpr uint32_t kToDelete = 1U << 26;
  static constexpr uint32_t kToSubsume = 1U << 25;
  static constexpr uint32_t kNotes = kDuplicate | kToDelete | kToSubsume;

  // The `slot` of a live row that is not in the hash-cons.
  static constexpr uint32_t kDetached = kNone;

  uint32_t op;
  uint32_t shape;
  union {
    ClassIndex children[kInlineChildren];
    // With more children than that: where they begin in `wide_children`.
    uint32_t wide_begin;
    // With none: a literal's bits, low word first, or zeros.
    uint32_t bits[2];
  };
  ClassIndex eclass;
  // The hash-cons slot of this row's first copy.
  uint32_t slot;
};

struct Class {
  // Rules made this class and merged it before any client could learn its own id.
  static constexpr uint32_t kUnseen = 1;
  // Within a rebuild: it has a parent, but that does not have its weight yet, and the journal does not know.
  static constexpr uint32_t kUnabsorbed = 2;

  // A leader is its own parent.
  ClassIndex parent;
  // For a leader: the representative of its tree, and the classes and mentions that the tree has.
  ClassId id;
  uint32_t weight;
  uint32_t flags;
};

// All that the host knows of the arrays. Buffers may be longer than this says. To undo a change restores it whole.
struct Extent {
  bool keeps_time() const { return epoch != kNever; }

  uint64_t rows = 0;
  uint64_t live_rows = 0;
  uint64_t literals = 0;
  uint64_t classes = 0;
  uint64_t live_classes = 0;
  uint64_t children = 0;
  uint64_t wide_children = 0;
  uint64_t roots = 0;
  uint64_t duplicates = 0;
  uint64_t most_children = 0;
  // No row but a literal has an op from this on.
  uint64_t op_bound = 0;

  // See id_map.h.
  uint64_t direct_ids = 0;
  uint64_t mapped_ids = 0;
  uint64_t next_class_id = 0;
  uint64_t vacant_begin = 0;
  uint64_t vacant_end = 0;

  // How far the weights and the last refresh reach, and the classes whose ids clients may have learnt.
  uint64_t weighed_rows = 0;
  uint64_t weighed_children = 0;
  uint64_t refreshed_rows = 0;
  uint64_t refreshed_roots = 0;
  uint64_t published_classes = 0;

  // See reclaim.h. The rows and classes below the first two are never reclaimed, since they may have names.
  uint64_t pinned_rows = 0;
  uint64_t pinned_classes = 0;
  uint64_t assignments = 0;
  uint64_t bulk_when_swept = 0;
  uint64_t dead_when_swept = 0;

  // The stamp of the next refresh, or kNever while rows have no stamps.
  Epoch epoch = kNever;
  bool canonical = true;
  bool has_costs = false;
  bool has_negative_costs = false;
  bool has_subsumed = false;
};

// The arrays that are stored, and that the journal covers.
struct Arrays {
  // Calls `visit(size_of, array...)` with the same array of each of `all`. `size_of(extent)` is how much of it is used.
  template <typename Visit, typename... All>
  static void ForEachArray(Visit visit, All&... all) {
    visit([](const Extent& extent) { return extent.rows; }, all.rows...);
    visit([](const Extent& extent) { return extent.wide_children; }, all.wide_children...);
    visit([](const Extent& extent) { return extent.has_costs ? extent.rows : 0; }, all.costs...);
    visit([](const Extent& extent) { return extent.keeps_time() ? extent.refreshed_rows : 0; }, all.stamps...);
    visit([](const Extent& extent) { return extent.roots; }, all.roots...);
    visit([](const Extent& extent) { return extent.keeps_time() ? extent.refreshed_roots : 0; }, all.root_stamps...);
    visit([](const Extent& extent) { return extent.classes; }, all.classes...);
    visit([](const Extent& extent) { return extent.literals > 0 ? extent.classes : 0; }, all.values...);
    visit([](const Extent& extent) { return extent.mapped_ids; }, all.own_ids...);
  }

  Buffer<Row> rows;
  Buffer<ClassIndex> wide_children;
  // By row, encoded so that integers compare as the costs do.
  Buffer<uint64_t> costs;
  // By row. A dead one has kNever.
  Buffer<Epoch> stamps;
  Buffer<ClassIndex> roots;
  // By root: when rules last found that its class had been merged into another.
  Buffer<Epoch> root_stamps;
  Buffer<Class> classes;
  // By class: the bits of its literal, if it has one.
  Buffer<uint64_t> values;
  // By class, for those with mapped ids: the id that it was made with.
  Buffer<ClassId> own_ids;
};

// An old word of an array, or a merge. See journal.h.
struct JournalEntry {
  uint32_t field;
  uint32_t index;
  uint32_t word;
};

// The rows, classes and roots whose changes go to the journal.
struct Floor {
  KNASTER_HD bool empty() const { return rows == 0 && classes == 0; }

  uint32_t rows = 0;
  uint32_t classes = 0;
  uint32_t roots = 0;
};

// A leader that was linked under another, and the id that represents neither of them any more.
struct Merge {
  ClassIndex loser;
  ClassId retired;
};

// What the steps of a change hand to each other, and their scratch. It is all but empty between requests.
struct Workspace {
  void Clear() {
    merge_count = lost_weight = altered_count = accounted_count = 0;
    has_assigned = has_new_facts = false;
  }

  // Since the last refresh: the merges, with the weight of their losers, and the rows that have died or got another
  // value or flag. Those are listed only if the e-graph keeps time.
  Buffer<Merge> merges;
  uint64_t merge_count = 0;
  uint64_t lost_weight = 0;
  Buffer<RowIndex> altered;
  uint64_t altered_count = 0;
  // The weights and the lists know of the altered rows before this. Whether one of the others has got another class.
  uint64_t accounted_count = 0;
  bool has_assigned = false;
  // A fact has the next stamp.
  bool has_new_facts = false;

  Buffer<RowIndex> touched;
  Buffer<RowIndex> detached;
  Buffer<uint64_t> pairs;
  Buffer<uint32_t> class_bits;
  Buffer<uint64_t> by_table;
  Buffer<uint64_t> counters;
};

struct Indexes;

struct EGraph : Arrays {
  // Calls `visit` with the same buffer of each e-graph given, for all but the facts, indexes and workspace.
  template <typename Visit, typename... EGraphs>
  static void ForEachBuffer(Visit visit, EGraphs&... egraphs) {
    ForEachArray([&](auto /*size_of*/, auto&... arrays) { visit(arrays...); }, egraphs...);
    visit(egraphs.id_slots...);
    visit(egraphs.slots...);
    visit(egraphs.duplicates...);
    visit(egraphs.journal...);
    visit(egraphs.journal_size...);
  }

  EGraph();
  EGraph(EGraph&&) noexcept;
  EGraph& operator=(EGraph&&) noexcept;
  ~EGraph();

  Extent extent;
  FactStore facts;

  // What the host knows beside the extent. To undo a change does not restore it.
  struct Status {
    // Erased and stale slots count too.
    uint64_t slots_used = 0;
    uint64_t id_slots_used = 0;
    // An undo has left slots of the id map behind.
    bool has_stale_ids = false;
    Floor floor;
    // The journal has at most so many entries.
    uint64_t journal_bound = 0;
    // Counts the times that the hash-cons or the union-find was begun to be changed, and the last of them whose
    // effects on old rows are all in the journal.
    uint64_t revision = 0;
    uint64_t journaled_revision = 0;
    // The arrays have changed past the journal, so a stored copy must be written whole.
    bool rewritten = false;
  } status;

  // Open-addressed: Pack(id, index).
  Buffer<uint64_t> id_slots;
  // The hash-cons, open-addressed: some bits of the hash above a RowIndex.
  Buffer<uint32_t> slots;
  Buffer<RowIndex> duplicates;
  Buffer<JournalEntry> journal;
  Buffer<uint64_t> journal_size;

  // A change lists here the unions that wait for its end. Between changes each class that it covers is its own parent.
  Buffer<ClassIndex> pending_parents;
  Workspace work;
  // Never null. Even readers add to them: see indexes.h.
  std::unique_ptr<Indexes> indexes;
};

}  // namespace knaster::egraph
