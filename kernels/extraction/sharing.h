// The DAG heuristic.
#pragma once

#include "kernels/extraction/labels.h"
#include "kernels/extraction/stop.h"

namespace knaster::extraction {

// Changes `choices`, which every class with a term must have, so that the roots together have a lower DAG cost and none
// has a higher one. Lowers each of `costs` from its root's tree cost to its DAG cost, and returns that of all roots
// that have a term. With `exact_trees`, it makes no move whose gain could be an error of rounding.
template <typename Device>
double ShareSubterms(Device& device, const egraph::EGraph& egraph, const Prices& prices, Labels choices,
                     const Buffer<ClassIndex>& roots, bool exact_trees, const StopCheck& stop, Buffer<double>& costs);

}  // namespace knaster::extraction
