// Applies the pending unions.
#pragma once

#include "kernels/rules/run/machine.h"

namespace knaster::rules {

// Indexes the uses of the rows since `indexed`, applies and clears the pending unions, and restores congruence.
// Returns the values of the functions' rows that collapsed. Waits for the device.
template <typename Device>
Buffer<Assignment> RestoreCongruence(Device& device, EGraph& egraph, Database& database, const egraph::Extent& indexed,
                                     PendingUnions unions, const ClassIndex* losers, uint64_t count);

}  // namespace knaster::rules
