// How a file of regions is laid out, which its name and its first lines tell. Internal.
#pragma once

#include <string_view>

#include "client/formats/table.h"

namespace knaster::formats {

struct RegionLayout {
  // kRegions for BED, kVcf, kGff, or kCsv for any other table.
  Format format;
  // For the first three, only its rows count.
  Table table;
};

absl::StatusOr<RegionLayout> FindRegionLayout(const Input& input, const ReadOptions& options);

// A genome browser's `track` or `browser` line.
bool IsBrowserLine(std::string_view line);

}  // namespace knaster::formats
