// Lets the rewrites of a wide iteration unite old classes before they make rows.
//
// If `a` and `b` are about to be merged, then of the new rows Add(a, c) and Add(b, c) one is made in vain, with all the
// rows above it. Under associativity that is most of them. So a first pass runs each match as far as the old rows take
// it, which finds the unions of old classes. The matches that lack a row then go on, and each class in their new rows
// is replaced by its substitute: the lowest class that it has been united with. After the rebuild, the e-graph is the
// same as without this, apart from its numbering.
//
// Those matches are deferred, until they take about twice the memory of the e-graph's rows and classes. The rest are
// found a second time, which costs little beside making their rows.
#pragma once

#include "kernels/rules/run/explore.h"

namespace knaster::rules {

// For a job that writes, and whose rewrites have up to `new_rows` in a table. Results depend on the answer, so it goes
// by nothing that differs between devices.
bool ShouldUniteFirst(const EGraph& egraph, const Job& job, uint64_t new_rows);

// As Explore, for a job whose first seeds are so many `rewrites`.
Explored ExploreUnitingFirst(AnyDevice& device, EGraph& egraph, Job job, uint64_t rewrites, Scratch& scratch);

}  // namespace knaster::rules
