// The region that a line of BED, VCF or GFF stands for, as bedtools reads it. Internal.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

namespace knaster::formats {

struct RegionRecord {
  std::string_view pattern;
  uint32_t start = 0;
  uint32_t end = 0;
};

// The messages of these have no file and no line. A line is neither blank nor a comment.
absl::StatusOr<RegionRecord> RegionOfFields(std::string_view pattern, std::string_view start, std::string_view end);
absl::StatusOr<RegionRecord> RegionOfBedLine(std::string_view line);
absl::StatusOr<RegionRecord> RegionOfVcfLine(std::string_view line);
absl::StatusOr<RegionRecord> RegionOfGffLine(std::string_view line);

}  // namespace knaster::formats
