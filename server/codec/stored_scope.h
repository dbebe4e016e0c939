// A scope is stored as the text of its declarations, and restored by checking and lowering those again. So what is
// stored does not depend on the engine, and no input gives a scope that a program could not have declared.
#pragma once

#include "server/codec/stored_records.h"
#include "server/codec/stored_state.h"
#include "server/egglog/check/scope.h"

namespace knaster::egglog {

void StoreScope(const Scope& scope, std::string_view prefix, storage::SectionWriter& writer);

// Into an empty scope. `database` must have its time, and gets the functions.
absl::Status RestoreScope(const RecordSource& source, std::string_view prefix, OpOfName op_of_name, Scope& scope,
                          rules::Database& database);

}  // namespace knaster::egglog
