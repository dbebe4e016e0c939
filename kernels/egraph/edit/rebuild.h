// Merges classes and restores congruence.
#pragma once

#include "kernels/egraph/store/journal.h"

namespace knaster::egraph {

// Unites `left[i]` with `right[i]`, which are roots, and runs rounds until no rows are equal or `max_rounds` have
// united something. The indexes must be current. Waits for the device.
template <typename Device>
void Rebuild(Device& device, EGraph& egraph, Journal& journal, const Buffer<ClassIndex>& left,
             const Buffer<ClassIndex>& right, uint64_t max_rounds);

// Whether no equal rows are in different classes. If so, it collapses them. Waits for the device.
template <typename Device>
bool CollapseIfConverged(Device& device, EGraph& egraph, Journal& journal);

}  // namespace knaster::egraph
