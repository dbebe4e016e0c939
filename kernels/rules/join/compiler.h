// Compiles a join to the code of code.h.
//
// Lookups, primitives and atoms that need only exist come as soon as they can. Then the atom that promises the fewest
// candidates is scanned, unless other atoms have one of its new variables too: the code then has a branch for each of
// them. Before a scan multiplies the lanes, each atom that is still to come must have a candidate.
#pragma once

#include <optional>
#include <vector>

#include "kernels/egraph/index/indexes.h"
#include "kernels/rules/engine.h"
#include "kernels/rules/join/code.h"
#include "kernels/rules/join/query.h"

namespace knaster::rules {

struct Pipeline {
  // How a step reaches the rows of an atom: by all its keys, or by an index of some of its columns.
  struct Access {
    bool operator==(const Access&) const = default;

    uint32_t atom;
    uint32_t columns;
    bool is_lookup;
  };

  // What a step stands for in a report.
  struct Label {
    uint32_t step;
    // Into the query's atoms, or kNone for a computation.
    uint32_t atom;
    // The lanes that come to the first, and that leave the second.
    uint32_t first;
    uint32_t last;
    StepReport::Way way;
  };

  std::vector<JoinStep> steps;
  std::vector<uint32_t> operands;
  std::vector<Access> accesses;
  std::vector<Label> labels;
  // The ops that actions add to.
  std::vector<uint32_t> sinks;
  uint32_t registers = 0;
  uint32_t depth = 0;
  // The atom that is scanned first.
  std::optional<uint32_t> start;
};

// The code ends in the rule's actions if there is a `store` for their tables. Otherwise it adds the outputs to sink 0.
Pipeline CompileJoin(const JoinQuery& query, std::optional<uint32_t> start, const egraph::FactStore* store,
                     const Database& database);

// The columns of an index of rows, in the order of its key.
egraph::Pattern PatternOf(const Atom& atom, uint32_t columns);

}  // namespace knaster::rules
