// What waits for a fact table until an iteration ends. Queries see none of it, so rules may add to it in any order, and
// as often as they like. To settle it sorts it, which is what makes the log the same on every device.
#pragma once

#include <span>

#include "kernels/egraph/facts/lookup.h"
#include "kernels/egraph/store/arrays.h"
#include "kernels/rules/facts/fold.h"

namespace knaster::rules {

using egraph::FactTable;
using egraph::FactView;
using egraph::TupleList;

// A matrix takes no more than a hash set would.
inline constexpr uint64_t kMostBitsPerFact = 64;

struct Pending {
  bool empty() const { return tuples.size + doomed.size == 0; }
  // With about what it takes to settle it.
  uint64_t bytes() const {
    return tuples.words.allocated_bytes() + doomed.words.allocated_bytes() +
           tuples.size * (2 * sizeof(uint32_t) * tuples.stride() + 2 * sizeof(uint64_t));
  }

  FactTable* table = nullptr;
  // For a function: its merge, and its place in Database::functions.
  const Fold* fold = nullptr;
  uint32_t function = 0;
  // A function's have one more column before the value: the values for one key are merged in its order.
  TupleList tuples;
  // The numbers of the facts to kill.
  TupleList doomed = {.columns = 1};
  // A relation's tuples may be in the table already.
  bool may_be_known = false;
  // The doomed facts mention merged classes, and come back with their leaders.
  bool repairs = false;
  // When the tuples are next worth a Condense.
  uint64_t next_condensing = 0;

  // What Prepare has written past the ends of the table's lists.
  struct Outcome {
    uint64_t facts = 0;
    uint64_t kills = 0;
    // Those of the facts that replace another's value.
    uint64_t replacements = 0;
    // As in FrameCounts.
    uint64_t fault = UINT64_MAX;
    egraph::Bounds bounds;
  } outcome;
};

// Whether a relation has a tuple, or a function's row a value that a new one would leave as it is.
struct KnownFacts {
  template <typename ValueOf>
  KNASTER_HD bool Covers(uint32_t fact, ValueOf value_of) const {
    if (fact == egraph::kNoFact) return false;
    return view.keys == view.tuples.columns || absorption.Holds(view.tuples.Get(fact, view.keys), value_of(view.keys));
  }
  template <typename ValueOf>
  KNASTER_HD bool Cover(ValueOf value_of) const {
    if (view.matrix == nullptr) return Covers(view.Find(view.HashOf(value_of), value_of), value_of);
    const uint64_t bit = view.BitOfKey(value_of);
    return bit != FactView::kOutside && HasBit(view.matrix, bit);
  }

  FactView view;
  Absorption absorption;
};

// Makes tuples with the table's columns pending, when nothing else is. A function's are merged in their order.
template <typename Device>
void Adopt(Device& device, Pending& pending, TupleList tuples);

// Drops the tuples that would make no difference, and gives a dense relation a matrix with their bits, which keeps
// further copies out. Waits for the device.
template <typename Device>
void Condense(Device& device, Pending& pending);

// Writes what each table is to get past the ends of its lists, and fills in the outcomes. Returns whether a table was
// widened. A table that is to be searched must have its hash set. Waits for the device.
template <typename Device>
bool Prepare(Device& device, const egraph::EGraph& egraph, std::span<Pending* const> all);

}  // namespace knaster::rules
