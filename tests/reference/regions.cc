#include "tests/reference/regions.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace knaster::reference {

std::vector<uint32_t> SortPermutation(const Regions& regions) {
  std::vector<uint32_t> order(regions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t row) { return regions[row]; });
  return order;
}

Regions Sorted(Regions regions) {
  std::ranges::sort(regions);
  return regions;
}

Clusters Cluster(const Regions& sorted) {
  Clusters clusters;
  std::map<uint32_t, uint32_t> largest_end;
  size_t last_survivor = 0;
  for (const auto& [pattern, start, end] : sorted) {
    const bool survives = !largest_end.contains(pattern) || largest_end[pattern] < start;
    largest_end[pattern] = std::max(largest_end[pattern], end);
    if (survives) last_survivor = clusters.survivor.size();
    clusters.survivor.push_back(survives);
    clusters.merged_end.push_back(end);
    clusters.merged_end[last_survivor] = std::max(clusters.merged_end[last_survivor], end);
  }
  return clusters;
}

Regions Merge(const Regions& regions) {
  const Regions sorted = Sorted(regions);
  const Clusters clusters = Cluster(sorted);
  Regions merged;
  for (size_t row = 0; row < sorted.size(); ++row) {
    if (clusters.survivor[row]) merged.push_back({sorted[row][0], sorted[row][1], clusters.merged_end[row]});
  }
  return merged;
}

}  // namespace knaster::reference
