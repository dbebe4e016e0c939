// Runs the commands that add sorts, tables and rule sets to the scope.
#pragma once

#include "absl/functional/function_ref.h"
#include "server/egglog/run/runtime.h"

namespace knaster::egglog {

using OpOfTable = absl::FunctionRef<absl::StatusOr<uint32_t>(const TableSyntax& syntax, const Table& table)>;

absl::Status Declare(Runtime& runtime, const Tree& tree, const DeclareTypes& types);
// The same without a look at the e-graph.
absl::Status Declare(Scope& scope, rules::Database& database, const Tree& tree, const DeclareTypes& types,
                     OpOfTable op_of_table);
absl::Status Declare(Scope& scope, const Tree& tree, const DeclareRuleset& ruleset);

absl::Status CheckNameIsFree(const Scope& scope, const Tree& tree, ItemId name);

}  // namespace knaster::egglog
