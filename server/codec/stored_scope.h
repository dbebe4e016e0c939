// A scope is stored as the text of its declarations, and restored by checking and lowering those again. So what is
// stored does not depend on the engine, and no input gives a scope that a program could not have declared.
#pragma once

#include <span>
#include <string_view>

#include "server/codec/stored_records.h"
#include "server/codec/stored_state.h"
#include "server/egglog/check/scope.h"

namespace knaster::egglog {

// The writer's previous version has the first `kept` of them.
void StoreDeclarations(const Scope& scope, uint64_t kept, std::string_view prefix, storage::SectionWriter& writer);

// Into an empty scope. `database` gets the functions. `before_each` is also called after the last.
absl::Status RestoreDeclarations(const RecordSource& source, std::string_view prefix, OpOfName op_of_name, Scope& scope,
                                 rules::Database& database, absl::FunctionRef<absl::Status()> before_each);

void StoreRuleTimes(std::span<const rules::RuleClock> clocks, std::string_view prefix, storage::SectionWriter& writer);

// One for each of `clocks`.
absl::Status RestoreRuleTimes(const RecordSource& source, std::string_view prefix, rules::Epoch now,
                              std::span<rules::RuleClock> clocks);

}  // namespace knaster::egglog
