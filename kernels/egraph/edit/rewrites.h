#pragma once

#include "kernels/egraph/egraph.h"
#include "kernels/egraph/store/journal.h"

namespace knaster::egraph {

// Each id that the change has retired, ascending, with its representative.
template <typename Device>
ClassPairs ListRewrites(Device& device, const EGraph& egraph, const Journal& journal);

}  // namespace knaster::egraph
