// BED, VCF and GFF files, and other tables of pattern, start and end. docs/formats.md gives the rules.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "client/cpp/columns.h"
#include "client/formats/input.h"
#include "client/formats/output.h"

namespace knaster::formats {

// In BED's coordinates. Patterns are numbered in byte order of their names. A large file is read by several threads.
absl::StatusOr<client::Regions> ReadRegions(const Input& input, const ReadOptions& options);

// The format of regions that the first lines announce, as `##fileformat=VCF` and a genome browser's `track` do.
std::optional<Format> RegionsBanner(const Input& input);

// Whether the file has a header that only a table of regions would have, or the rows of GFF or of a genome's BED.
bool LooksLikeRegions(const Input& input, const ReadOptions& options);

// Whether the first rows of what passes for an edge list could be regions too.
bool MayBeRegions(const Input& input);

// `pattern<TAB>start<TAB>end`, in the order given. With commas there is a header, and formulas are escaped.
void WriteRegions(const client::RegionsView& regions, Output& output, char separator = '\t');

// For rows that are sorted by the pattern's id: the same, with the patterns in byte order of their names.
void WriteSortedRegions(const client::RegionsView& regions, Output& output, char separator = '\t');

}  // namespace knaster::formats
