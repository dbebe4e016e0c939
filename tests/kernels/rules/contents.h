// A whole e-graph on the host, in a form that belongs to no engine, and a digest by which to compare two.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "kernels/rules/rule.h"

namespace knaster::testing {

// A class's number, or a literal's bits.
using Value = std::pair<rules::Type, int64_t>;
using Values = absl::InlinedVector<Value, 3>;

inline Value Class(int64_t number) { return {rules::Type::kClass, number}; }
inline Value Integer(int64_t number) { return {rules::Type::kI64, number}; }

// Each class has one number. A literal stands where it is used, and has no row.
struct Contents {
  struct Row {
    uint32_t op;
    Values children;
    // A constructor's class, or a function's value.
    Value value;
    bool subsumed = false;
  };

  std::vector<Row> rows;
  Values roots;
};

// A digest of a sequence, one word at a time.
inline uint64_t Fold(uint64_t digest, uint64_t word) {
  uint64_t mixed = digest * 0x9E3779B97F4A7C15 + word + 1;
  mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
  return mixed ^ mixed >> 31;
}

// Equal for e-graphs that differ only in the numbers of their classes and the order of their rows.
//
// It is colour refinement (Weisfeiler and Leman): a class's colour is a digest of the rows and roots that mention it,
// with colours in place of classes, until no colour splits any more. In a congruent e-graph that gives each class with
// a finite term a colour of its own. Classes that deletions have emptied are told apart by their uses.
uint64_t IdFreeDigest(const Contents& contents);

}  // namespace knaster::testing
