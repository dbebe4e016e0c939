// Keeps the hash-cons and the index of uses in step with the rows.
#pragma once

#include "kernels/egraph/store/journal.h"

namespace knaster::egraph {

// Enters the rows added since the journal began, and rebuilds an index that is stale or outgrown. No class may have
// been merged yet. Waits for the device.
template <typename Device>
void IndexNewRows(Device& device, EGraph& egraph, Journal& journal);

// Whether the index of uses, which covers the rows of `indexed`, is better rebuilt than added to. Walking a ring is
// slower than reading `uses`, so added uses may reach only a quarter of the image.
inline bool UsesAreOutgrown(const EGraph& egraph, const Extent& indexed) {
  const Extent& extent = egraph.extent;
  return (egraph.index.added_uses + extent.children - indexed.children) * 4 >
         extent.rows + extent.classes + extent.children;
}

// The part of IndexNewRows for the uses. It leaves the journal's copy of the progress behind.
template <typename Device>
void IndexUses(Device& device, EGraph& egraph, Journal& journal, const Extent& indexed);

// Builds the hash-cons anew, at the size that suits the rows. Waits for the device.
template <typename Device>
void Rehash(Device& device, EGraph& egraph, Journal& journal);

// The same in the memory that the e-graph has, which must have room for the duplicates. Waits for the device.
template <typename Device>
void RehashInPlace(Device& device, EGraph& egraph, Journal& journal);

}  // namespace knaster::egraph
