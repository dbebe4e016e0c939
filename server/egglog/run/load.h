// Adds rows of values to a table of any width.
#pragma once

#include <span>

#include "server/egglog/run/runtime.h"

namespace knaster::egglog {

// A conflict between two values of a function is blamed on `origin`.
absl::Status LoadTuples(Runtime& runtime, const Origin& origin, const Table& table, egraph::TupleList tuples);

// For a table with more columns than a tuple can have. `value_of(row, column)` gives the bits of a literal.
absl::Status LoadWideRows(Runtime& runtime, const Origin& origin, const Table& table, uint64_t rows,
                          absl::FunctionRef<uint64_t(uint64_t, uint32_t)> value_of);

}  // namespace knaster::egglog
