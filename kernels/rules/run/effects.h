// The launches that apply what frames have recorded. Each lists the old rows that it changes in the e-graph's
// workspace, for the refresh, and waits for the device.
#pragma once

#include "kernels/rules/run/explore.h"

namespace knaster::rules {

// Forgets the removals, and removes the rows of functions from `first_vacant` on. Returns their number.
template <typename Device>
uint64_t Abandon(Device& device, EGraph& egraph, const RowIndex* removals, uint64_t count, uint64_t first_vacant);

// Each placement becomes a pending union, or else keeps a row that is to be deleted. Returns whether one did that.
template <typename Device>
bool PlaceRows(Device& device, EGraph& egraph, Scratch& scratch, FrameCounts& counts);

// Subsumes and deletes the rows that are flagged for it. Returns whether one was subsumed that was not before.
template <typename Device>
bool ApplyRemovals(Device& device, EGraph& egraph, const RowIndex* removals, uint64_t count);

// Clears the pending unions, and leaves them as the workspace's pairs, after the first `kept`. It does not wait.
template <typename Device>
void TakeUnions(Device& device, EGraph& egraph, const ClassIndex* losers, uint64_t count, uint64_t kept);

// For each class, the one that the first `count` of those pairs unite it with, or else itself. It does not wait.
template <typename Device>
Buffer<ClassIndex> ListSubstitutes(Device& device, const EGraph& egraph, uint64_t count);

// The values of the functions' rows that have collapsed, among the altered rows from `first` on, each for the row that
// has taken its place.
template <typename Device>
Buffer<Assignment> ListLostValues(Device& device, const EGraph& egraph, uint64_t first);

// Turns the classes that a block has returned into their representatives' ids.
template <typename Device>
std::vector<uint64_t> ReadReturned(Device& device, const EGraph& egraph, uint64_t* returned, uint64_t width);

}  // namespace knaster::rules
