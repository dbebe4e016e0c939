// The part of an e-graph that the terms of some classes can reach, as an e-graph of its own. A small question about a
// large e-graph is asked of that. Its rows and classes keep their order, and its leaders their ids.
#pragma once

#include <optional>

#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

struct Excerpt {
  // It has rows, classes and costs, and no hash-cons or id map. Functions' rows are left out.
  EGraph egraph;
  // By row: its place in the whole.
  Buffer<RowIndex> rows;
  // The classes that were asked for.
  Buffer<ClassIndex> roots;
};

// Empty if that is more than about `most` rows or classes. kNoClass among `roots` gives an empty class. Waits for the
// device.
template <typename Device>
std::optional<Excerpt> TakeExcerpt(Device& device, const EGraph& egraph, const Buffer<ClassIndex>& roots,
                                   uint64_t most);

}  // namespace knaster::egraph
