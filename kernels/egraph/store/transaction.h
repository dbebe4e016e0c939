// Makes a change whole or absent.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/egraph/store/journal.h"
#include "kernels/egraph/store/touched.h"

namespace knaster::egraph {

// Runs `change`, and commits if neither it nor the device failed and `approve` agrees. Otherwise it restores the rows
// and classes from the journal, without allocating. If the change had reached old entries it also rebuilds the
// hash-cons, which takes time in proportion to the image; input is checked before that point, so only a stop, a lack
// of memory or a refusal pays for it.
template <typename Device>
absl::Status Transact(Device& device, EGraph& egraph, absl::FunctionRef<absl::Status(Journal&)> change,
                      const Approval& approve = {});

}  // namespace knaster::egraph
