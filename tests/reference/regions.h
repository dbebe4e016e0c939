// Region operations in the plainest serial form, straight from docs/semantics.md.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace knaster::reference {

// Pattern, start and end.
using Region = std::array<uint32_t, 3>;
using Regions = std::vector<Region>;

struct Clusters {
  std::vector<uint8_t> survivor;
  std::vector<uint32_t> merged_end;
};

std::vector<uint32_t> SortPermutation(const Regions& regions);
Regions Sorted(Regions regions);
Clusters Cluster(const Regions& sorted);
Regions Merge(const Regions& regions);

}  // namespace knaster::reference
