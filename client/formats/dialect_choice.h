// Chooses a table's dialect from --format, a `sep=` line or the extension, and only then from its first lines.
// Internal.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/table.h"

namespace knaster::formats {

// The first lines of a table.
struct Sample {
  // All of it, less a `sep=` line.
  std::string_view text;
  // What that line says.
  std::optional<char> separator;
  // The first that hold anything and begin no comment. If there are none, those that begin like `#rust`.
  std::vector<std::string_view> lines;
  // The last lines above those that begin with #, less their padding.
  std::vector<std::string_view> comments_above;
};

Sample TakeSample(std::string_view text, const TableKind& kind);

// Refuses a sample that two separators fit equally well.
absl::StatusOr<Dialect> ChooseDialect(const Input& input, const Sample& sample, const ReadOptions& options,
                                      const TableKind& kind);

}  // namespace knaster::formats
