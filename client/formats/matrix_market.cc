#include "client/formats/matrix_market.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

// "1 1\n". It bounds what a size line can make us reserve.
constexpr size_t kShortestEntryBytes = 4;

struct Banner {
  bool has_values = false;
  bool one_triangle = false;
};

bool IsSeparator(char c) { return c == ' ' || c == '\t' || c == ',' || c == ';'; }

std::string_view SkipSeparators(std::string_view text) {
  while (!text.empty() && IsSeparator(text.front())) text.remove_prefix(1);
  return text;
}

bool IsComment(std::string_view line) { return line.starts_with('%') || line.starts_with('#'); }

// The next line that is neither blank nor a comment.
std::optional<std::string_view> NextDataLine(Lines& lines) {
  while (const std::optional<std::string_view> line = lines.Next()) {
    const std::string_view text = SkipSeparators(*line);
    if (!text.empty() && !IsComment(text)) return text;
  }
  return std::nullopt;
}

// Takes a whole number, and the separators after it, from the front of `text`.
bool TakeNumber(std::string_view& text, uint64_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || (end != text.end() && !IsSeparator(*end) && *end != '%')) return false;
  text = SkipSeparators({end, text.end()});
  return true;
}

// The banner from its first word on.
std::optional<std::string_view> FindBanner(const Input& input) {
  Lines lines(input.text());
  while (const std::optional<std::string_view> line = lines.Next()) {
    std::string_view text = SkipSeparators(*line);
    if (!text.empty() && !IsComment(text)) break;
    if (!text.starts_with('%')) continue;
    text.remove_prefix(std::min(text.find_first_not_of("% "), text.size()));
    if (absl::StartsWithIgnoreCase(text, "MatrixMarket")) return text;
  }
  return std::nullopt;
}

absl::StatusOr<Banner> ReadBanner(const Input& input) {
  const std::optional<std::string_view> line = FindBanner(input);
  if (!line.has_value()) {
    const std::string_view first = Lines(input.text()).Next().value_or("");
    KNASTER_RETURN_IF_ERROR(input.CheckText(first, input.text().begin()));
    return input.ErrorAt(input.text().begin(),
                         "expected a banner such as %%MatrixMarket matrix coordinate real general");
  }
  const std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(*line), absl::ByAnyChar(" \t,;"), absl::SkipEmpty());
  if (words.size() < 5 || words[1] != "matrix") {
    return input.ErrorAt(line->begin(), "the banner must read %%MatrixMarket matrix coordinate FIELD SYMMETRY");
  }
  if (words[2] != "coordinate") {
    return input.ErrorAt(line->begin(),
                         absl::StrCat("the form is ", Quoted(words[2]), ", but a graph needs coordinate"));
  }
  const std::string& symmetry = words[4];
  const bool one_triangle =
      symmetry == "symmetric" || symmetry == "skew-symmetric" || symmetry == "skew" || symmetry == "hermitian";
  if (!one_triangle && symmetry != "general") {
    return input.ErrorAt(line->begin(), absl::StrCat("the symmetry is ", Quoted(symmetry),
                                                     ", not general, symmetric, skew-symmetric or hermitian"));
  }
  return Banner{.has_values = words[3] != "pattern", .one_triangle = one_triangle};
}

struct Size {
  uint64_t nodes = 0;
  uint64_t entries = 0;
};

absl::StatusOr<Size> ReadSize(const Input& input, Lines& lines) {
  const std::optional<std::string_view> line = NextDataLine(lines);
  if (!line.has_value()) return input.ErrorAtEnd("the file is truncated: it ends before the line with the sizes");
  std::string_view rest = *line;
  Size size;
  uint64_t columns = 0;
  if (!TakeNumber(rest, size.nodes) || !TakeNumber(rest, columns) || !TakeNumber(rest, size.entries)) {
    return input.ErrorAt(line->begin(),
                         absl::StrCat("expected the numbers of rows, columns and entries, but found ", Quoted(*line)));
  }
  if (size.nodes != columns) {
    return input.ErrorAt(line->begin(), absl::StrCat("the matrix is not square (", size.nodes, " by ", columns,
                                                     "), so it is not a graph"));
  }
  if (size.nodes > std::numeric_limits<uint32_t>::max()) {
    return input.ErrorAt(line->begin(), absl::StrCat(size.nodes, " nodes are more than 32-bit ids can number"));
  }
  return size;
}

}  // namespace

bool HasMatrixMarketBanner(const Input& input) { return FindBanner(input).has_value(); }

absl::StatusOr<client::Graph> ReadMatrixMarket(const Input& input) {
  KNASTER_ASSIGN_OR_RETURN(const Banner banner, ReadBanner(input));
  Lines lines(input.text());
  KNASTER_ASSIGN_OR_RETURN(const Size size, ReadSize(input, lines));
  client::Graph graph{.node_count = size.nodes, .first_node_number = 1};
  const uint64_t room =
      std::min<uint64_t>(size.entries, input.text().size() / kShortestEntryBytes) * (banner.one_triangle ? 2 : 1);
  graph.sources.reserve(room);
  graph.targets.reserve(room);

  uint64_t entries = 0;
  while (const std::optional<std::string_view> line = NextDataLine(lines)) {
    std::string_view rest = *line;
    uint64_t row = 0;
    uint64_t column = 0;
    const bool has_ids = TakeNumber(rest, row) && TakeNumber(rest, column);
    if (rest.empty() && line->end() == input.text().end() && (!has_ids || banner.has_values)) {
      return input.ErrorAtEnd("the file is truncated: it ends within an entry");
    }
    if (!has_ids) return input.ErrorAt(line->begin(), absl::StrCat("expected a row and a column, not ", Quoted(*line)));
    if (std::min(row, column) == 0 || std::max(row, column) > size.nodes) {
      return input.ErrorAt(line->begin(), absl::StrCat("entry (", row, ", ", column,
                                                       ") is out of range: ids run from 1 to ", size.nodes));
    }
    if (++entries > size.entries) {
      return input.ErrorAt(line->begin(), absl::StrCat("there are more entries than the ", size.entries, " announced"));
    }
    graph.sources.push_back(row - 1);
    graph.targets.push_back(column - 1);
    if (banner.one_triangle && row != column) {
      graph.sources.push_back(column - 1);
      graph.targets.push_back(row - 1);
    }
  }
  if (entries == size.entries) return graph;
  return input.ErrorAtEnd(
      absl::StrCat("the file is truncated: it ends after ", entries, " of ", size.entries, " entries"));
}

void WriteMatrixMarket(const client::GraphView& graph, Output& output) {
  const uint64_t nodes = graph.offsets.empty() ? 0 : graph.offsets.size() - 1;
  output.Write("%%MatrixMarket matrix coordinate pattern general\n", nodes, " ", nodes, " ", graph.targets.size(),
               "\n");
  for (uint64_t node = 0; node < nodes; ++node) {
    for (uint64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
      output.Write(node + 1, " ", uint64_t{graph.targets[edge]} + 1, "\n");
    }
  }
}

}  // namespace knaster::formats
