// Searches for the first entry of a column that is wrong. Each gives kNotFound for none, and waits for the device.
#pragma once

#include "kernels/device/primitives.h"
#include "kernels/graph/arrays.h"

namespace knaster::graph {

template <typename Device>
uint64_t FindBadNode(Device& device, const Buffer<NodeId>& column, uint64_t nodes) {
  const NodeId* ids = column.data();
  return FindFirst(device, column.size(), [=] KNASTER_KERNEL(uint64_t i) { return ids[i] >= nodes; });
}

// Offsets must begin at 0, never decrease, and end at `total`.
template <typename Device>
uint64_t FindBadOffset(Device& device, const Buffer<uint64_t>& column, uint64_t total) {
  const uint64_t* offsets = column.data();
  const uint64_t count = column.size();
  return FindFirst(device, count, [=] KNASTER_KERNEL(uint64_t i) {
    return (i == 0 ? offsets[i] != 0 : offsets[i] < offsets[i - 1]) || offsets[i] > total ||
           (i == count - 1 && offsets[i] != total);
  });
}

}  // namespace knaster::graph
