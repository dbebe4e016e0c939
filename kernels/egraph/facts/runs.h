// The runs of index/runs.h for a fact table: its facts by the values in some of their columns.
#pragma once

#include <span>

#include "kernels/egraph/index/patterns.h"

namespace knaster::egraph {

// Of every index of facts.
inline constexpr uint64_t kFactSalt = 1;
inline constexpr uint64_t kLeastFactRun = 64;

// The facts are read in place, unless most of them are dead.
inline bool IsRange(const Scan& scan) {
  return scan.columns == 0 && (scan.first > 0 || scan.facts->kills.size <= scan.facts->live() + kLeastFactRun);
}

// About what FindSources would allocate for a scan of facts.
inline uint64_t BytesToIndex(const Scan& scan) {
  if (IsRange(scan)) return 0;
  const auto runs = scan.facts->indexes.runs.find(scan.columns);
  const bool has_parts = scan.first == 0 && runs != scan.facts->indexes.runs.end() && !runs->second.parts.empty();
  return (scan.facts->size() - (has_parts ? runs->second.parts.back().end : scan.first)) * kBytesPerEntry;
}

// FindSources for the scans of facts among these. `sources.of_scans` must have a place for each.
template <typename Device>
void FindFactSources(Device& device, std::span<const Scan> scans, Sources& sources);

}  // namespace knaster::egraph
