// How a table of regions is laid out, which its first lines tell.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "client/formats/input.h"
#include "client/formats/table.h"

namespace knaster::formats {

inline constexpr std::array<size_t, 3> kBedColumns = {0, 1, 2};

struct RegionLayout {
  // The text after any header.
  std::string_view rows;
  char separator = FieldSplitter::kAnySeparator;
  // Of the pattern, the start and the end.
  std::array<size_t, 3> columns = kBedColumns;
  bool has_known_header = false;
};

RegionLayout FindRegionLayout(const Input& input, bool skip_header);

// A blank line, a comment, or a genome browser's line.
bool HoldsNoRegion(std::string_view line);

}  // namespace knaster::formats
