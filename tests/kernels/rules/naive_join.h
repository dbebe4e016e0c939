// Conjunctive queries over tuples of integers, and their matches by nested loops.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <vector>

namespace knaster::testing {

using Tuple = std::vector<int64_t>;
using TupleSet = std::set<Tuple>;

struct Conjunction {
  struct Atom {
    uint32_t table;
    std::vector<uint32_t> variables;
  };

  uint32_t variables = 0;
  std::vector<Atom> atoms;
  // The first of each pair must be less than the second.
  std::vector<std::pair<uint32_t, uint32_t>> less;
  std::vector<uint32_t> outputs;
};

// Its atoms are of tables with these numbers of columns. Every variable is in one.
Conjunction RandomConjunction(std::mt19937& random, const std::vector<uint32_t>& arities, uint32_t atoms);

enum class Spread : uint8_t { kUniform, kSkewed, kHub };
TupleSet RandomTuples(std::mt19937& random, uint32_t arity, uint32_t count, uint32_t values, Spread spread);

// How many matches each tuple of outputs has. Empty if that takes more than `most_steps`.
std::optional<std::map<Tuple, uint64_t>> CountMatches(const Conjunction& query, const std::vector<TupleSet>& tables,
                                                      uint64_t most_steps);

}  // namespace knaster::testing
