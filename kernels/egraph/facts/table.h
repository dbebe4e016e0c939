// A fact table holds a relation, or a function whose value is no class, as plain tuples. A fact has no class of its
// own and no row, and its numbers and strings stand in its columns.
//
// The table is a log. A fact never changes, and is known by its number in the log. To delete it, to give its function
// another value or to follow a merge of its classes, it is killed and perhaps another is appended. So:
//   - the facts that are new to a rule are the end of the log;
//   - to go back to a mark cuts off the facts and the kills since, and needs no journal;
//   - a stored copy only ever needs the ends of the two lists.
// Live facts differ in their keys, and mention only leaders.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "kernels/egraph/facts/tuples.h"
#include "kernels/egraph/index/run.h"
#include "kernels/egraph/store/ids.h"

namespace knaster::egraph {

// Dead facts count too. The numbers above are marks in the hash set.
inline constexpr uint64_t kMostFacts = (uint64_t{1} << 32) - 256;
// A list of a function's new values needs one more.
inline constexpr uint32_t kMostFactColumns = kMostTupleColumns - 1;

struct FactSchema {
  uint32_t columns() const { return types.size(); }
  bool is_function() const { return keys < columns(); }
  uint32_t ColumnsOf(Type type) const {
    uint32_t found = 0;
    for (uint32_t column = 0; column < columns(); ++column) found |= uint32_t{types[column] == type} << column;
    return found;
  }
  // The columns that hold a ClassIndex. The two zeros of an f64 are one key, so such a key is its literal's class.
  uint32_t boxed() const { return ColumnsOf(Type::kClass) | (ColumnsOf(Type::kF64) & FirstColumns(keys)); }

  uint32_t op = 0;
  // The arguments. A function's value follows them.
  uint32_t keys = 0;
  std::vector<Type> types;
};

// The values of the first few columns lie within these, as signed numbers.
struct Bounds {
  static constexpr uint32_t kColumns = 4;

  KNASTER_HD void Include(const Bounds& other) {
    for (uint32_t column = 0; column < kColumns; ++column) {
      least[column] = Min(least[column], other.least[column]);
      greatest[column] = Max(greatest[column], other.greatest[column]);
    }
  }

  int64_t least[kColumns] = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
  int64_t greatest[kColumns] = {INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN};
};

// The tuples that a bit matrix has a bit for.
struct Box {
  uint64_t first[Bounds::kColumns] = {};
  uint64_t length[Bounds::kColumns] = {};
};

// None is stored, and each catches up with the log when it is needed. See lookup.h and runs.h.
struct FactIndexes {
  struct Part {
    std::shared_ptr<const Run> run;
    uint64_t end;
    // It has none of the facts that the first `least_kills` took, and all that were alive after `most_kills`.
    uint64_t least_kills;
    uint64_t most_kills;
  };

  struct Runs {
    std::vector<Part> parts;
    // An undo has dropped a part, so they catch up before the next mark.
    bool wanted = false;
  };

  uint64_t allocated_bytes() const;
  void DropHashSet() {
    slots = {};
    hashed = slots_used = 0;
  }
  void DropMatrix() {
    matrix = {};
    in_matrix = 0;
    has_pending_bits = false;
  }

  // The hash set from a key to its fact, for the first `hashed` facts.
  Buffer<uint32_t> slots;
  uint64_t hashed = 0;
  uint64_t slots_used = 0;

  // For a dense relation: a bit for each tuple in the box, which is set for the live ones of the first `in_matrix`.
  Buffer<uint32_t> matrix;
  Box box;
  uint64_t in_matrix = 0;
  // Bits may also be set for facts that wait for the end of an iteration.
  bool has_pending_bits = false;

  // By the columns that a scan knows.
  std::map<uint32_t, Runs> runs;
};

struct FactTable {
  enum class State : uint8_t {
    kActive,
    // Its facts have become rows. They stay for as long as an undo may need them.
    kRetired,
    // An undo has gone back to before its declaration.
    kUndeclared,
  };

  // The log after a change.
  struct Step {
    Epoch stamp;
    uint32_t size;
  };

  uint64_t size() const { return facts.size; }
  uint64_t live() const { return facts.size - kills.size; }
  // Where the facts with stamps after `since` begin.
  uint64_t FirstAfter(Epoch since) const {
    if (steps.empty() || steps.back().stamp <= since) return size();
    const auto later = std::ranges::upper_bound(steps, since, {}, &Step::stamp);
    return later == steps.begin() ? 0 : std::prev(later)->size;
  }

  FactSchema schema;
  State state = State::kActive;
  // A Redo may need its memory.
  bool is_held = false;
  TupleList facts;
  // The numbers of the dead facts, in order of death, and a bit for each. The bits may end before the log does.
  TupleList kills = {.columns = 1};
  Buffer<uint32_t> dead;
  std::vector<Step> steps;
  // Of all the facts that it ever had.
  Bounds bounds;
  // Even readers add to them, under an IndexLock.
  mutable FactIndexes indexes;
};

// An e-graph's fact tables.
struct FactStore {
  // Null unless the op has an active one.
  FactTable* Find(uint32_t op) const {
    const auto found = active.find(op);
    return found == active.end() ? nullptr : found->second;
  }

  // `wide` are the columns that begin so.
  FactTable& Declare(FactSchema schema, uint32_t wide);
  // After a table has come or gone, or changed its state.
  void Relist();
  void Recount();
  // Frees the tables that are undeclared, with those that are held if `even_held`.
  void Purge(bool even_held);
  uint64_t allocated_bytes() const;

  // By a number that says which was declared first.
  std::map<uint64_t, FactTable> tables;
  uint64_t next_number = 0;
  std::unordered_map<uint32_t, FactTable*> active;
  // Differs between any two states of `active`, of any store. It is 0 while there has never been a table.
  uint64_t generation = 0;
  // Of all tables, and the live ones of the active tables.
  uint64_t size = 0;
  uint64_t live = 0;
};

// Without its indexes. A failure goes to the device.
FactStore Clone(AnyDevice& device, const FactStore& store);
// From the CPU.
void TakeOver(AnyDevice& device, FactStore& store);
// Gives back the room that an undo has left. If the device fails, some of it stays.
void ShrinkFacts(AnyDevice& device, FactStore& store);

}  // namespace knaster::egraph
