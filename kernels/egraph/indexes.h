// Keeps the hash-cons and the index of uses in step with the rows.
#pragma once

#include "kernels/egraph/journal.h"

namespace knaster::egraph {

// Enters the rows added since the journal began, and rebuilds an index that is stale or outgrown. No class may have
// been merged yet. Waits for the device.
template <typename Device>
void IndexNewRows(Device& device, EGraph& egraph, Journal& journal);

// The part of that for the uses, which cover the rows of `indexed`. Unless they are `needed` now, an index that would
// have to be rebuilt is left stale. The journal's copy of the progress is not read again.
template <typename Device>
void IndexUses(Device& device, EGraph& egraph, Journal& journal, const Extent& indexed, bool needed);

// Builds the hash-cons anew, at the size that suits the rows. Waits for the device.
template <typename Device>
void Rehash(Device& device, EGraph& egraph, Journal& journal);

// The same in the memory that the e-graph has, which must have room for the duplicates. Waits for the device.
template <typename Device>
void RehashInPlace(Device& device, EGraph& egraph, Journal& journal);

}  // namespace knaster::egraph
