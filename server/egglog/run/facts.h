// Moves a table's rows in bulk: from the file of an `input`, to such a file, and from and to columns.
#pragma once

#include "server/egglog/run/runtime.h"

namespace knaster::egglog {

// A bad line leaves the table as it was.
absl::Status LoadFile(Runtime& runtime, const Origin& command, const Table& table, const Origin& file);

// `print-function` with `:mode tsv`.
absl::Status WriteFacts(Runtime& runtime, const Tree& tree, const PrintFunction& print);

// As in Session.
absl::Status AddFacts(Runtime& runtime, FactColumns columns);
absl::StatusOr<Found> GetFacts(Runtime& runtime, std::string_view table);

// Its outputs are the arguments of each row, subsumed or not, and `with_value` then its value.
rules::Rule QueryOfRows(const Scope& scope, const Table& table, bool with_value);

}  // namespace knaster::egglog
