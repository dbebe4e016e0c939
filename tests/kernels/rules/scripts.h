// Programs for an engine to replay, with what the reference made of each of their turns.
#pragma once

#include <optional>
#include <vector>

#include "tests/kernels/rules/reference.h"

namespace knaster::testing {

struct Script {
  struct Turn {
    // Either a block, or an iteration of these rules.
    std::optional<rules::Rule> block;
    std::vector<size_t> rules;
    bool begins_request = false;

    std::vector<ReferenceEngine::Fired> fired;
    std::vector<uint64_t> rows_by_op;
    uint64_t classes = 0;
    uint64_t id_free_digest = 0;
    // Up to the end of this turn.
    ReferenceEngine::Fates fates;
  };

  std::vector<rules::Function> functions;
  // Those that can be are fact tables.
  bool has_facts = false;
  std::vector<rules::Rule> rules;
  std::vector<Turn> turns;
};

// What random rules may do, beside making rows, setting values and subsuming.
//
// With both, the language leaves some results open: whether a rule fires again after a union, and whether a row whose
// child is new in this iteration is the one that is being deleted. So those scripts delete only from tables of their
// own, which only naive rules write, and only under keys that the query has bound.
struct Powers {
  bool unites;
  bool deletes;
};

// It begins with a block of about `terms` rows, and stops when they have grown about tenfold.
Script RandomScript(uint64_t seed, Powers powers, uint32_t terms);

// Each iteration has `side` squared matches of each rule. They make rows, unite, merge, delete, move and subsume.
Script WideScript(uint32_t side);

// One iteration, in which a rewrite unites the numbers below `side` by their residues of kResidues, and others build
// terms over each pair of them. A rule that is no rewrite reads those terms' table, and sets values.
inline constexpr uint32_t kResidues = 7;
Script FoldingScript(uint32_t side);

// What commutativity and associativity make of SumOf(terms), by construction.
Contents AllSums(uint32_t terms);

}  // namespace knaster::testing
