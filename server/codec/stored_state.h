// A State as sections, which docs/stored-sections.md defines. Their names start with "egglog.".
#pragma once

#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "server/egglog/run/history.h"
#include "server/storage/sections.h"

namespace knaster::egglog {

// Different names must have different ops.
using OpOfName = absl::FunctionRef<std::optional<uint32_t>(std::string_view name)>;

// The caller stores the e-graph's own arrays. It charges no budget and changes nothing. `changes` is as for Encode.
absl::Status StoreState(AnyDevice& device, const egraph::EGraph& arrays, const State& state, const Changes* changes,
                        storage::SectionWriter& writer);

// Also decodes the arrays, from the sections at `arrays_prefix`. DATA_LOSS unless the two are together as safe as those
// that programs build.
absl::StatusOr<History::Copy> RestoreState(AnyDevice& device, MemoryBudget& host_budget, std::string_view arrays_prefix,
                                           OpOfName op_of_name, const storage::SectionReader& reader);

}  // namespace knaster::egglog
