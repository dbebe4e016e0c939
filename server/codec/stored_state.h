// A State as sections, which docs/stored-sections.md defines. Their names start with "egglog.".
#pragma once

#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/egglog/run/state.h"
#include "server/storage/sections.h"

namespace knaster::egglog {

// Different names must have different ops.
using OpOfName = absl::FunctionRef<std::optional<uint32_t>(std::string_view name)>;

// The caller stores the e-graph's own tables. It charges no budget and changes nothing.
absl::Status StoreState(AnyDevice& device, const State& state, storage::SectionWriter& writer);

// DATA_LOSS unless the state and `tables`, which DecodeTables gave, are together as safe as those that programs build.
absl::StatusOr<State> RestoreState(AnyDevice& device, MemoryBudget& host_budget, const egraph::EGraph& tables,
                                   OpOfName op_of_name, const storage::SectionReader& reader);

}  // namespace knaster::egglog
