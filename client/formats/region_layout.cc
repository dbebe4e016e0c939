#include "client/formats/region_layout.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/regions.h"

namespace knaster::formats {
namespace {

using Fields = std::vector<std::string_view>;

// How many lines may stand above a header.
constexpr int kMostTitleLines = 32;
constexpr std::array kSeparators = {'\t', ';', ',', FieldSplitter::kAnySeparator};

std::optional<size_t> ColumnOf(const Fields& header, std::initializer_list<std::string_view> headings) {
  for (const std::string_view heading : headings) {
    if (const std::optional<size_t> column = ColumnNamed(header, heading)) return column;
  }
  return std::nullopt;
}

std::optional<std::array<size_t, 3>> ColumnsOf(const Fields& header) {
  const auto pattern =
      ColumnOf(header, {"pattern", "pattern_id", "chrom", "chromosome", "chr", "contig", "seqname", "seqnames"});
  const auto start = ColumnOf(header, {"start", "chromStart", "chrom_start", "begin"});
  const auto end = ColumnOf(header, {"end", "chromEnd", "chrom_end", "stop"});
  if (!start.has_value() || !end.has_value() || header.size() < 3) return std::nullopt;
  size_t first_other = 0;
  while (first_other == *start || first_other == *end) ++first_other;
  return std::array{pattern.value_or(first_other), *start, *end};
}

bool IsRow(const Fields& fields) { return fields.size() >= 3 && IsNumber(fields[1]) && IsNumber(fields[2]); }

std::string_view TextAfter(const Input& input, std::string_view line) { return {line.end(), input.text().end()}; }

}  // namespace

bool HoldsNoRegion(std::string_view line) {
  line = absl::StripLeadingAsciiWhitespace(line);
  if (line.starts_with('#') || line.find_first_not_of(" \t,;\"") == std::string_view::npos) return true;
  if (!absl::StartsWithIgnoreCase(line, "track") && !absl::StartsWithIgnoreCase(line, "browser")) return false;
  // A pattern may have such a name too.
  const Fields words = absl::StrSplit(line, absl::ByAnyChar(" \t,;"), absl::SkipEmpty());
  return (absl::EqualsIgnoreCase(words[0], "track") || absl::EqualsIgnoreCase(words[0], "browser")) &&
         (words.size() < 2 || !IsNumber(words[1]));
}

// The first line that is a header or a row, under some separator, decides. Lines above it are a title only if it is a
// header; above a row they are rows too, and are refused as such.
RegionLayout FindRegionLayout(const Input& input, bool skip_header) {
  RegionLayout layout{input.text()};
  Lines lines(input.text());
  if (absl::StartsWithIgnoreCase(input.text(), "sep=") && Lines(lines).Next().value_or("").size() == 5) {
    layout.rows = TextAfter(input, lines.Next().value_or(""));
  }
  FieldSplitter splitter(/*comments=*/false);
  Fields fields;
  for (int titles = 0; titles <= kMostTitleLines;) {
    const std::optional<std::string_view> line = lines.Next();
    if (!line.has_value()) break;
    const bool is_comment = HoldsNoRegion(*line);
    for (const char separator : kSeparators) {
      // A genome browser writes its header as a comment.
      splitter.Split(is_comment ? absl::StripPrefix(*line, "#") : *line, separator, fields);
      const auto columns = ColumnsOf(fields);
      if (columns.has_value() && (!is_comment || separator != FieldSplitter::kAnySeparator)) {
        return {TextAfter(input, *line), separator, *columns, true};
      }
      if (is_comment || fields.size() < 3) continue;
      if (skip_header) return {TextAfter(input, *line), separator};
      if (IsRow(fields)) return {layout.rows, separator};
    }
    titles += !is_comment;
  }
  return layout;
}

// An edge list may have columns called start and end too.
bool HasRegionsHeader(const Input& input) {
  const RegionLayout layout = FindRegionLayout(input, false);
  const std::string above = absl::AsciiStrToLower(std::string_view(input.text().begin(), layout.rows.begin()));
  return layout.has_known_header && (absl::StrContains(above, "pattern") || absl::StrContains(above, "chr"));
}

}  // namespace knaster::formats
