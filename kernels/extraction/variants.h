// The cheapest rows of each root.
#pragma once

#include "kernels/extraction/labels.h"

namespace knaster::extraction {

struct Variants {
  // One for each root.
  Buffer<uint32_t> counts;
  // Root by root, by cost and then by row.
  Buffer<RowIndex> rows;
  Buffer<double> costs;
};

// `costs` must have every class settled. Waits for the device.
template <typename Device>
Variants ListVariants(Device& device, const SettledCosts& costs, uint64_t rows, const Buffer<ClassIndex>& roots,
                      uint64_t most);

}  // namespace knaster::extraction
