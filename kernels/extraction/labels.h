// What extraction knows of each class, and what a row is worth given that.
#pragma once

#include <cfloat>
#include <cmath>

#include "kernels/egraph/store/literals.h"
#include "kernels/egraph/store/view.h"

namespace knaster::extraction {

using egraph::ClassIndex;
using egraph::kNoClass;
using egraph::kNoRow;
using egraph::Row;
using egraph::RowIndex;
using egraph::RowKey;
using egraph::View;

// A word for each class, of which less is better: first the bits of its tree cost, and later its Choice. The word of a
// class that was merged away points to its leader, so that a sweep reads one array instead of two.
struct Labels {
  // The bits of an infinite cost.
  static constexpr uint64_t kUnset = 0x7FF0000000000000;
  static constexpr uint64_t kMerged = uint64_t{1} << 63;

  KNASTER_HD ClassIndex Leader(ClassIndex index) const {
    const uint64_t word = atomic::Load(words[index]);
    return word & kMerged ? ClassIndex(Low(word)) : index;
  }

  KNASTER_HD uint64_t Of(ClassIndex index) const {
    const uint64_t word = atomic::Load(words[index]);
    return word & kMerged ? atomic::Load(words[Low(word)]) : word;
  }

  Labels Classes() const { return *this; }

  uint64_t* words;
  uint64_t size;
};

// Tree costs as integers. They need every bit of a word, so the leaders come from the ordinary labels.
struct ExactLabels {
  // Also of a class whose terms all cost this much or more.
  static constexpr uint64_t kUnset = UINT64_MAX;

  KNASTER_HD ClassIndex Leader(ClassIndex index) const { return classes.Leader(index); }
  KNASTER_HD uint64_t Of(ClassIndex index) const { return atomic::Load(words[Leader(index)]); }
  Labels Classes() const { return classes; }

  Labels classes;
  uint64_t* words;
  uint64_t size;
};

// An f64 holds every integer below this, so a sum of integers that comes out below it has not been rounded.
inline constexpr double kLeastRounded = 0x1p53;

// Pack(height, row) of a term. Sorted choices have children before their parents.
using Choice = uint64_t;

KNASTER_HD RowIndex RowOf(Choice choice) { return RowIndex(Low(choice)); }

// A row's own cost, which is infinite if it may not be chosen.
struct Prices {
  KNASTER_HD bool IsTerm(RowIndex row) const { return !view.Has(row, Row::kDead | Row::kFunction); }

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

// The measures give a row a label from those of its children, or kUnset. It is never less than a child's, and never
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
    // A small DAG can have a tree too costly for a double, and it is still a term. The bits of -0.0 are no label.
    return egraph::BitsOf(Min(fabs(sum), DBL_MAX));
  }

  Prices prices;
  Labels labels;
  uint64_t bound = Labels::kUnset - 1;
};

// For prices without fractions.
struct ExactTreeCost {
  KNASTER_HD uint64_t operator()(RowIndex row) const {
    const double price = prices.Of(row);
    if (price >= 0x1p64) return ExactLabels::kUnset;
    const RowKey key = prices.view.Key(row);
    uint64_t sum = key.op < ops && op_costs[key.op] != 0 ? op_costs[key.op] : static_cast<uint64_t>(price);
    for (uint32_t i = 0; i < key.arity; ++i) {
      const uint64_t child = labels.Of(key.children[i]);
      if (child >= ExactLabels::kUnset - sum) return ExactLabels::kUnset;
      sum += child;
    }
    return sum;
  }

  Prices prices;
  ExactLabels labels;
  // As Request::exact_op_costs.
  const uint64_t* op_costs;
  uint64_t ops;
  uint64_t bound = ExactLabels::kUnset - 1;
};

// The settled tree costs. Where there is an exact one it decides, and is less than any other.
struct SettledCosts {
  KNASTER_HD bool HasExact() const { return exact.labels.words != nullptr; }
  KNASTER_HD uint64_t ExactOfRow(RowIndex row) const { return HasExact() ? exact(row) : ExactLabels::kUnset; }

  KNASTER_HD double OfRow(RowIndex row) const {
    const uint64_t whole = ExactOfRow(row);
    return whole != ExactLabels::kUnset ? static_cast<double>(whole) : egraph::FloatOf(rounded(row));
  }

  KNASTER_HD double OfRoot(ClassIndex root) const {
    const uint64_t whole = HasExact() ? exact.labels.words[root] : ExactLabels::kUnset;
    return whole != ExactLabels::kUnset ? static_cast<double>(whole) : egraph::FloatOf(rounded.labels.words[root]);
  }

  // Whether the row reaches the cost of its class.
  KNASTER_HD bool IsCheapest(RowIndex row) const {
    const ClassIndex eclass = rounded.prices.view.rows[row].eclass;
    if (HasExact() && rounded.prices.IsTerm(row) && exact.labels.Of(eclass) != ExactLabels::kUnset) {
      return exact(row) == exact.labels.Of(eclass);
    }
    const uint64_t label = rounded(row);
    return label <= rounded.bound && label == rounded.labels.Of(eclass);
  }

  TreeCost rounded;
  // Without labels, unless rounding may have chosen a dearer term.
  ExactTreeCost exact;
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
