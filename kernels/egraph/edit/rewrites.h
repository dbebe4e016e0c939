// What a change tells the client about its merges.
#pragma once

#include "kernels/egraph/egraph.h"

namespace knaster::egraph {

// The ids that the merges since the last refresh have retired, ascending.
template <typename Device>
Buffer<ClassId> ListRetiredIds(Device& device, const EGraph& egraph);

// Gives each of them its representative.
template <typename Device>
ClassPairs ListRewrites(Device& device, const EGraph& egraph, Buffer<ClassId> retired);

}  // namespace knaster::egraph
