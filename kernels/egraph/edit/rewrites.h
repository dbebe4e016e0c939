#pragma once

#include "kernels/egraph/egraph.h"

namespace knaster::egraph {

// Each id that the merges since the last refresh have retired, ascending, with its representative.
template <typename Device>
ClassPairs ListRewrites(Device& device, const EGraph& egraph);

}  // namespace knaster::egraph
