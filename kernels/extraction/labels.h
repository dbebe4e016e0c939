// What extraction knows of each class, and what a row is worth given that.
#pragma once

#include <cfloat>
#include <cmath>

#include "kernels/egraph/literals.h"
#include "kernels/egraph/view.h"

namespace knaster::extraction {

using egraph::ClassIndex;
using egraph::Row;
using egraph::RowIndex;
using egraph::RowKey;
using egraph::View;

// A word for each class, of which less is better: first the bits of its tree cost, and later its Choice. The word of a
// class that was merged away points to its root, so that a sweep reads one table instead of two.
struct Labels {
  // The bits of an infinite cost.
  static constexpr uint64_t kUnset = 0x7FF0000000000000;
  static constexpr uint64_t kMerged = uint64_t{1} << 63;

  KNASTER_HD ClassIndex Root(ClassIndex index) const {
    const uint64_t word = atomic::Load(words[index]);
    return word & kMerged ? Low(word) : index;
  }

  KNASTER_HD uint64_t Of(ClassIndex index) const {
    const uint64_t word = atomic::Load(words[index]);
    return word & kMerged ? atomic::Load(words[Low(word)]) : word;
  }

  uint64_t* words;
  uint64_t size;
};

// Pack(height, row) of a term. Sorted choices have children before their parents.
using Choice = uint64_t;

// A row's own cost, which is infinite if it may not be chosen.
struct Prices {
  KNASTER_HD bool IsTerm(RowIndex row) const { return view.IsLive(row) && !(view.rows[row].shape & Row::kFunction); }

  // Also of a subsumed row.
  KNASTER_HD double Listed(RowIndex row) const {
    const Row& own = view.rows[row];
    if (own.shape & Row::kLiteral) return egraph::kDefaultCost;
    if (own.op < ops && op_costs[own.op] == op_costs[own.op]) return op_costs[own.op];
    return row_costs != nullptr ? egraph::DecodeCost(row_costs[row]) : egraph::kDefaultCost;
  }

  KNASTER_HD double Of(RowIndex row) const {
    return IsTerm(row) && !(view.rows[row].shape & Row::kSubsumed) ? Listed(row) : HUGE_VAL;
  }

  View view;
  const uint64_t* row_costs;
  const double* op_costs;
  uint64_t ops;
};

// The two measures give a row a label from those of its children, or kUnset. It is never less than a child's, and never
// falls when a child's rises. They give up on a child whose label is above `bound`.

struct TreeCost {
  KNASTER_HD uint64_t operator()(RowIndex row) const {
    double sum = prices.Of(row);
    if (sum == HUGE_VAL) return Labels::kUnset;
    const RowKey key = prices.view.Key(row);
    for (uint32_t i = 0; i < key.arity; ++i) {
      const uint64_t child = labels.Of(key.children[i]);
      if (child > bound) return Labels::kUnset;
      sum += egraph::FloatOf(child);
    }
    // A small DAG can have a tree too costly for a double, and it is still a term.
    return egraph::BitsOf(Min(sum, DBL_MAX));
  }

  Prices prices;
  Labels labels;
  uint64_t bound = Labels::kUnset - 1;
};

struct Shallowness {
  KNASTER_HD Choice operator()(RowIndex row) const {
    uint32_t height = 0;
    const RowKey key = view.Key(row);
    for (uint32_t i = 0; i < key.arity; ++i) {
      const Choice child = labels.Of(key.children[i]);
      if (child > bound) return Labels::kUnset;
      height = Max(height, High(child) + 1);
    }
    return Pack(height, row);
  }

  View view;
  Labels labels;
  uint64_t bound = Labels::kUnset - 1;
};

}  // namespace knaster::extraction
