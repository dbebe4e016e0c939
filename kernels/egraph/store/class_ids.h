// Turns the ids that clients use into the indexes that the arrays use.
#pragma once

#include "kernels/egraph/egraph.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

// Class ids that are not yet indexes: those of the rows from `first_row` on, and a loose list.
struct Mentions {
  uint64_t first_row = 0;
  uint64_t row_count = 0;
  uint64_t child_count = 0;
  Buffer<ClassId>* loose = nullptr;
};

// Makes a class for each id that has none, in order of id, and replaces every mention by its index.
template <typename Device>
void InternClasses(Device& device, EGraph& egraph, Mentions mentions);

// Enters the last `count` classes of the mapped zone in the id map.
template <typename Device>
void MapIds(Device& device, EGraph& egraph, uint64_t count);

// The leader of each class, or kNoClass for a vacant id. NOT_FOUND names the first that does not exist.
template <typename Device>
absl::StatusOr<Buffer<ClassIndex>> ResolveClasses(Device& device, const EGraph& egraph, const ClassList& classes);

// The same for a change, which gives each vacant id a class again.
template <typename Device>
absl::StatusOr<Buffer<ClassIndex>> ReviveClasses(Device& device, EGraph& egraph, const ClassList& classes);

// Before clients can learn ids: notes which of the classes that rules have made they never will.
template <typename Device>
void PublishClasses(Device& device, EGraph& egraph);

}  // namespace knaster::egraph
