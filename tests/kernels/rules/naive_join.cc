#include "tests/kernels/rules/naive_join.h"

#include <algorithm>

namespace knaster::testing {
namespace {

class NestedLoops {
 public:
  NestedLoops(const Conjunction& query, const std::vector<TupleSet>& tables, uint64_t most_steps)
      : query_(query), steps_left_(most_steps), values_(query.variables), bound_by_(query.variables, UINT32_MAX) {
    for (const TupleSet& table : tables) tables_.emplace_back(table.begin(), table.end());
    for (uint32_t i = query.atoms.size(); i-- > 0;) {
      for (const uint32_t variable : query.atoms[i].variables) bound_by_[variable] = i;
    }
  }

  bool Extend(uint32_t depth) {
    if (depth == query_.atoms.size()) {
      if (!std::ranges::all_of(query_.less, [&](auto pair) { return values_[pair.first] < values_[pair.second]; }))
        return true;
      Tuple outputs;
      for (const uint32_t variable : query_.outputs) outputs.push_back(values_[variable]);
      ++counts[outputs];
      // A match takes about as long as so many tuples that fail.
      return Spend(32);
    }
    const std::vector<uint32_t>& variables = query_.atoms[depth].variables;
    for (const Tuple& tuple : tables_[query_.atoms[depth].table]) {
      for (size_t i = 0; i < tuple.size(); ++i) {
        if (bound_by_[variables[i]] == depth) values_[variables[i]] = tuple[i];
      }
      const bool agrees = std::ranges::equal(tuple, variables, {}, {}, [&](uint32_t v) { return values_[v]; });
      if (!Spend(1) || (agrees && !Extend(depth + 1))) return false;
    }
    return true;
  }

  std::map<Tuple, uint64_t> counts;

 private:
  bool Spend(uint64_t steps) { return (steps_left_ -= std::min(steps, steps_left_)) > 0; }

  const Conjunction& query_;
  std::vector<std::vector<Tuple>> tables_;
  uint64_t steps_left_;
  Tuple values_;
  // The first atom that has each variable.
  std::vector<uint32_t> bound_by_;
};

}  // namespace

Conjunction RandomConjunction(std::mt19937& random, const std::vector<uint32_t>& arities, uint32_t atoms) {
  Conjunction query;
  for (uint32_t i = 0; i < atoms; ++i) {
    Conjunction::Atom& atom = query.atoms.emplace_back(random() % arities.size());
    for (uint32_t column = 0; column < arities[atom.table]; ++column) {
      const bool is_known = query.variables > 0 && random() % 8 < (column == 0 ? 7 : 2);
      atom.variables.push_back(is_known ? random() % query.variables : query.variables++);
    }
    std::ranges::rotate(atom.variables,
                        atom.variables.begin() + static_cast<ptrdiff_t>(random() % atom.variables.size()));
  }
  if (random() % 3 == 0) query.less.emplace_back(random() % query.variables, random() % query.variables);
  const uint32_t share = random() % 5;
  for (uint32_t variable = 0; variable < query.variables; ++variable) {
    if (random() % 4 < share) query.outputs.push_back(variable);
  }
  return query;
}

TupleSet RandomTuples(std::mt19937& random, uint32_t arity, uint32_t count, uint32_t values, Spread spread) {
  TupleSet tuples;
  for (uint32_t i = 0; i < count; ++i) {
    Tuple tuple(arity);
    for (int64_t& value : tuple) {
      value = static_cast<int64_t>(random() % values);
      if (spread == Spread::kSkewed) value = static_cast<int64_t>(random() % (random() % (value + 1) + 1));
    }
    if (spread == Spread::kHub) tuple[random() % arity] = 0;
    tuples.insert(tuple);
  }
  return tuples;
}

std::optional<std::map<Tuple, uint64_t>> CountMatches(const Conjunction& query, const std::vector<TupleSet>& tables,
                                                      uint64_t most_steps) {
  NestedLoops loops(query, tables, most_steps);
  return loops.Extend(0) ? std::optional(std::move(loops.counts)) : std::nullopt;
}

}  // namespace knaster::testing
