// Queries as joins: atoms over variables, of which only some are wanted.
//
// A join finds a set, in no order, and may find a member of it many times. That leaves it free to choose its plan as it
// goes, to stop at the first witness, and to give a plan up for another. What needs an order gets it from a sort.
#pragma once

#include <bitset>
#include <memory>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "kernels/rules/database.h"

namespace knaster::rules {

// A larger query is matched by frames.
inline constexpr size_t kMostAtoms = 63;
inline constexpr size_t kMostJoinVariables = 256;
// A join has code for each rival of each scan, so the time to compile it grows steeply with the calls.
inline constexpr size_t kLeastCallsOfLongQuery = 8;

using VariableSet = std::bitset<kMostJoinVariables>;

// In a column whose value does not matter.
inline constexpr Variable kAnyValue = kNone;

// Which of a table's rows an atom stands for: all, those that the rule has seen, or the others.
enum class Age : uint8_t { kAny, kOld, kNew };

struct Atom {
  VariableSet Variables(size_t count = SIZE_MAX) const {
    VariableSet set;
    for (size_t i = 0; i < Min(count, columns.size()); ++i) {
      if (columns[i] != kAnyValue) set.set(columns[i]);
    }
    return set;
  }
  bool HoldsClass(uint32_t column) const {
    return facts == nullptr || column >= facts->schema.columns() || egraph::HasColumn(facts->schema.boxed(), column);
  }

  // Its place in the rule's query or, for the result of an earlier pass, kNone and the number of that.
  uint32_t step = kNone;
  uint32_t pass = 0;
  // The rows of an op, unless it has facts.
  uint32_t op = 0;
  const egraph::FactTable* facts = nullptr;
  // The arguments, and then a call's result. That of a relation is the number of its fact.
  absl::InlinedVector<Variable, 4> columns;
  uint32_t keys = 0;
  Age age = Age::kAny;
  // Of that age, at the most.
  uint64_t rows = 0;
  std::shared_ptr<const Estimate> estimate;
};

struct JoinQuery {
  // What follows from `known` by lookups and primitives. `taken` gets a bit for each atom that is then looked up.
  VariableSet Closure(VariableSet known, uint64_t* taken = nullptr) const;
  VariableSet Wanted() const;
  // Whether two matches may agree on the outputs.
  bool Projects() const;
  // Whether it may pay to cut it into passes.
  bool HasAlternatives() const;

  const Rule* rule = nullptr;
  // The numbers of the rule's strings.
  std::span<const uint64_t> strings;
  std::vector<Atom> atoms;
  // The other steps of the rule's query.
  std::vector<uint32_t> computations;
  std::vector<Variable> outputs;
  // The variables that a list of matches holds as classes.
  VariableSet boxed;
  // Tells old rows from new.
  Epoch since = egraph::kNever;
};

// How a rule can be matched, given which of its tables have facts.
struct RuleShape {
  // It is small enough for a join, and its query needs nothing of the host. The rest is set only then.
  bool can_join = false;
  // Frames do no more work than it has rows and distinct matches.
  bool suits_frames = true;
  // To fire twice on the same values is to fire once.
  bool is_idempotent = false;
  // That, and its actions only compute and add facts. A join runs them itself.
  bool only_adds_facts = false;
  // With the variables that the actions or the outputs read.
  JoinQuery query;
  // Those, and enough others to tell all matches apart.
  std::vector<Variable> distinct;
};

// With `one_witness`, the rule is a search that asks only whether there is a match.
RuleShape ShapeOf(const Rule& rule, const egraph::FactStore& facts, const Database& database, bool one_witness);

}  // namespace knaster::rules
