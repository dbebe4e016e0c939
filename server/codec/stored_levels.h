// The parts of a state that its current level, each snapshot and each checkpoint have, after a prefix of their own.
#pragma once

#include <string_view>

#include "server/codec/stored_records.h"
#include "server/codec/stored_state.h"
#include "server/egglog/run/history.h"

namespace knaster::egglog {

// A level's epoch and estimates, which a checkpoint has too.
void StoreTime(const egraph::Extent& extent, const rules::Estimates& estimates, std::string_view prefix,
               storage::SectionWriter& writer);
absl::Status RestoreTime(const RecordSource& source, std::string_view prefix, egraph::Extent& extent,
                         rules::Estimates& estimates);

// All of a whole level but its arrays. `changes` may be null.
void StoreLevel(AnyDevice& device, const egraph::EGraph& arrays, const Scope& scope, const rules::Database& database,
                const Changes* changes, std::string_view prefix, storage::SectionWriter& writer);

// Into an empty scope and an empty database. `between_declarations` is as for RestoreDeclarations. With `is_strict` the
// arrays must be refreshed already.
absl::Status RestoreLevel(const RecordSource& source, std::string_view prefix, OpOfName op_of_name, Scope& scope,
                          rules::Database& database, egraph::EGraph& arrays, bool is_strict,
                          absl::FunctionRef<absl::Status()> between_declarations);

// DATA_LOSS unless the arrays follow what the scope and the strings had at the checkpoint.
absl::Status CheckAgainst(const RecordSource& source, std::string_view prefix, const Scope& scope,
                          const Checkpoint& checkpoint, egraph::EGraph& arrays);

}  // namespace knaster::egglog
