// Runs the commands that add sorts, tables and rule sets to the scope.
#pragma once

#include "server/egglog/runtime.h"

namespace knaster::egglog {

absl::Status Declare(Runtime& runtime, const Tree& tree, const DeclareTypes& types);
absl::Status Declare(Runtime& runtime, const Tree& tree, const DeclareRuleset& ruleset);

absl::Status CheckNameIsFree(const Scope& scope, const Tree& tree, ItemId name);

}  // namespace knaster::egglog
