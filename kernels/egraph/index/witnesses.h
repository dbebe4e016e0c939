// What the rows of an e-graph tell about some of its classes, for a caller who knows the types of the ops.
#pragma once

#include <vector>

#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

// A live row that mentions a class, if there is one.
struct Witness {
  ClassIndex leader;
  // The row's op and shape, and the column that has the class. kNone for the column if there is no such row.
  uint32_t op;
  uint32_t shape;
  uint32_t column;
};

// Both class lists must be built. Rows that they do not reach yet are no witnesses. Waits for the device.
template <typename Device>
std::vector<Witness> FindWitnesses(Device& device, const EGraph& egraph, std::span<const ClassIndex> classes);

}  // namespace knaster::egraph
