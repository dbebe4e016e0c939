// Reclaims an e-graph's garbage (egraph/store/reclaim.h) together with that of its strings.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kernels/device/device.h"
#include "kernels/egraph/store/arrays.h"
#include "kernels/rules/strings.h"

namespace knaster::rules {

// Between changes. It does nothing unless a sweep is due, or while memory is too short for a copy. A compaction cannot
// be undone, so it first calls `close_marks`, which returns whether no mark is open any more. `strings` may be null.
absl::Status Reclaim(AnyDevice& device, egraph::EGraph& egraph, Strings* strings, bool before_mark,
                     absl::FunctionRef<absl::StatusOr<bool>()> close_marks);

}  // namespace knaster::rules
