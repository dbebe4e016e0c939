// A leader's weight counts the classes of its tree and the times that rows mention them. It decides which leader
// survives a merge, so it is stored, and it does not depend on when it is brought up to date.
#pragma once

#include <span>

#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

// Adds the rows that are not yet weighed, and the classes of the live `altered` ones.
template <typename Device>
void Weigh(Device& device, EGraph& egraph, std::span<const RowIndex> altered = {});

// Weighs and lists the rows that have got another class, both at once, so that a weight always bounds its lists.
template <typename Device>
void AccountForAssignments(Device& device, EGraph& egraph);

}  // namespace knaster::egraph
