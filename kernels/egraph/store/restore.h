// Completes arrays that were read from storage, where anyone may have written them. Each function gives DATA_LOSS,
// with the cause, unless what it looks at is as sound as what changes build.
#pragma once

#include "absl/status/status.h"
#include "kernels/egraph/store/marks.h"

namespace knaster::egraph {

// Format 1 has the children of all rows in one list, and the literals' bits in another. Each row's second word says
// where its part begins. The caller vouches for those places.
template <typename Device>
void SpreadChildren(Device& device, EGraph& egraph, const Buffer<ClassIndex>& children,
                    const Buffer<uint64_t>& literal_bits);

// For arrays without stamps or indexes, whose extent has their lengths and what their header says. The caller vouches
// for each `wide_begin`. It counts the rest, and builds the id map and the hash-cons. Without `is_strict` it also
// shortens long paths, and replaces weights that cannot be.
template <typename Device>
absl::Status Restore(Device& device, EGraph& egraph, bool is_strict);

// Swaps the journal back to the mark, and restores the e-graph strictly as it was then. That fills in the mark's
// counts. The journal's entries end at `end`.
template <typename Device>
absl::Status RestoreAtMark(Device& device, EGraph& egraph, Mark& mark, uint64_t end);

// Comes back from the last of those, to the extent `latest`.
template <typename Device>
void ReturnFromMarks(Device& device, EGraph& egraph, const Extent& latest, uint64_t begin, uint64_t end);

}  // namespace knaster::egraph
