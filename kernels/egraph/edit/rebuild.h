// Merges classes and restores congruence, for edits and for rules. A Refresh must follow before the change ends.
#pragma once

#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

// Unites the first `pairs` of the workspace, which are Pack(leader, leader). Then collapses equal rows and unites their
// classes, until none are equal or `max_rounds` rounds have united something. Returns the number of those rounds.
// Waits for the device.
template <typename Device>
uint64_t Rebuild(Device& device, EGraph& egraph, uint64_t pairs, uint64_t max_rounds = UINT64_MAX);

// Whether no equal rows are in different classes. If so, it collapses them. Waits for the device.
template <typename Device>
bool CollapseIfConverged(Device& device, EGraph& egraph);

}  // namespace knaster::egraph
