// The fact tables' part of rules/restore.h.
#pragma once

#include "absl/status/status.h"
#include "kernels/egraph/facts/marks.h"
#include "kernels/egraph/store/arrays.h"

namespace knaster::rules {

// DATA_LOSS unless the table was sound at the mark, which must be within its lists. The e-graph's classes are those of
// that time, and `types` has the Type of each. At its own end, the table gets its dead facts and its bounds.
template <typename Device>
absl::Status CompleteFacts(Device& device, const egraph::EGraph& egraph, egraph::FactTable& table,
                           const egraph::FactMark& mark, const uint32_t* types, uint64_t strings);

}  // namespace knaster::rules
