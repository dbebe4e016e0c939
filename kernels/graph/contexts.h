// A context is a node that the tabulation searches from. A block of 32 contexts is searched as one, with a bit each.
#pragma once

#include "kernels/graph/spread.h"
#include "kernels/graph/tabulation.h"

namespace knaster::graph {

// For each node, the blocks that it might lead to a summary. It keeps a search out of the other procedures that a
// global would let it into, which else take memory for every pair of procedures. Blocks share bits when they are many.
struct Prospects {
  KNASTER_HD static uint64_t CellOf(uint64_t node, uint32_t block, uint32_t words) {
    return node * words + (block / kMaskWordBits & (words - 1));
  }
  KNASTER_HD static uint64_t BitFor(uint32_t block) { return uint64_t{1} << block % kMaskWordBits; }

  Buffer<uint64_t> masks;
  uint32_t words = 1;
};

struct Contexts {
  uint64_t count() const { return port_offsets.size() - 1; }

  // Where the keys of each context begin among the near ports, and then their end.
  Buffer<uint32_t> port_offsets;
  Prospects prospects;
};

template <typename Device>
absl::StatusOr<Contexts> FindContexts(Device& device, const Graph& linked, const Tabulation& tabulation);

}  // namespace knaster::graph
