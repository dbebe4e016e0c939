// Makes arrays that anyone may have written fit for an engine, which trusts them.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "kernels/egraph/facts/marks.h"
#include "kernels/rules/database.h"

namespace knaster::rules {

// What was declared.
struct Schema {
  struct Table {
    uint32_t op;
    // Its part of `inputs`.
    uint32_t arity;
    uint64_t first_input;
    Type output;
    bool is_function;
    // It then has no rows.
    bool has_facts = false;
  };

  struct Global {
    uint32_t root;
    Type type;
  };

  std::vector<Table> tables;
  std::vector<Type> inputs;
  std::vector<Global> globals;
  uint64_t strings = 0;
  // How far the fact tables reach.
  egraph::FactMarks facts;
};

// DATA_LOSS unless the arrays, which must be valid in themselves, follow the schema, and the stamps fit the arrays.
// It fills in the literals' values and, without `is_strict`, makes the refresh that the arrays may still need.
template <typename Device>
absl::Status CompleteArrays(Device& device, egraph::EGraph& egraph, Schema schema, bool is_strict);

}  // namespace knaster::rules
