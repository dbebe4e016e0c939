// Makes the planner's statistics, which database.h defines.
#pragma once

#include <memory>

#include "kernels/device/device.h"
#include "kernels/rules/database.h"

namespace knaster::rules {

// For the table of a call, which must have a log. Takes a new sample if the table has grown or shrunk by much.
const std::shared_ptr<const Estimate>& UpdateEstimate(AnyDevice& device, const egraph::EGraph& egraph,
                                                      Database& database, const Step& call);

// The same for a reader, who holds the IndexLock. A new sample lasts until the table changes.
Estimate PeekEstimate(AnyDevice& device, const egraph::EGraph& egraph, const Database& database, const Step& call);

}  // namespace knaster::rules
