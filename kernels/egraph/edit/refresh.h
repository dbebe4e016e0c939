// The end of every change: brings the stamps and the indexes up to date.
//
// An e-graph keeps time once rules or searches have worked on it. A refresh then also rewrites the rows that mention a
// merged class, so that they mention its leader, and stamps each row that is new or has changed.
#pragma once

#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

// The time follows the change. With `everywhere`, any row may mention a merged class.
template <typename Device>
void Refresh(Device& device, EGraph& egraph, bool everywhere = false);

// Makes an e-graph keep time, with all its rows from the first epoch. No mark may be open, since this goes past the
// journal. It changes nothing that a client can see, so a failure needs no undo.
template <typename Device>
void StartTime(Device& device, EGraph& egraph);

// Lets these roots follow their classes' merges, and returns their stamps. Waits for the device.
template <typename Device>
std::vector<Epoch> RefreshRoots(Device& device, EGraph& egraph, std::span<const uint32_t> distinct_roots);

}  // namespace knaster::egraph
