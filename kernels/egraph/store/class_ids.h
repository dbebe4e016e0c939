// Turns the ids that clients use into the indexes that the tables use.
#pragma once

#include "kernels/egraph/egraph.h"

namespace knaster::egraph {

// Class ids that are not yet indexes: those of the rows in [first_row, first_row + row_count), and a loose list.
struct Mentions {
  RowIndex first_row = 0;
  uint64_t row_count = 0;
  uint64_t child_count = 0;
  Buffer<ClassId>* loose = nullptr;
};

// Makes a class for each id that has none, in order of id, and replaces every mention by its index.
template <typename Device>
void InternClasses(Device& device, EGraph& egraph, Mentions mentions);

// Counts the classes that were written past the end of the table, with the next ids in order.
template <typename Device>
void AdoptClasses(Device& device, EGraph& egraph, uint64_t count);

// Undoes InternClasses for the classes from `first` on, which must have their own ids again.
template <typename Device>
void ForgetClasses(Device& device, EGraph& egraph, ClassIndex first);

// The root of each class. NOT_FOUND names the first that does not exist.
template <typename Device>
absl::StatusOr<Buffer<ClassIndex>> ResolveClasses(Device& device, const EGraph& egraph, const ClassList& classes);

}  // namespace knaster::egraph
