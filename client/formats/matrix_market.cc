#include "client/formats/matrix_market.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/formats/numbered_edges.h"

namespace knaster::formats {
namespace {

struct Banner {
  bool has_values = false;
  bool one_triangle = false;
};

bool IsComment(std::string_view line) { return line.starts_with('%') || line.starts_with('#'); }

bool HoldsData(const Words& words) { return !words.rest().empty() && !IsComment(words.rest()); }

// The next line that is neither blank nor a comment.
std::optional<std::string_view> NextDataLine(Lines& lines) {
  while (const std::optional<std::string_view> line = lines.Next()) {
    if (HoldsData(Words(*line))) return line;
  }
  return std::nullopt;
}

// The banner from its first word on.
std::optional<std::string_view> FindBanner(const Input& input) {
  Lines lines(input.text());
  while (const std::optional<std::string_view> line = lines.Next()) {
    std::string_view text = Words(*line).rest();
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
  Words words(*line);
  Size size;
  uint64_t columns = 0;
  if (!words.TakeNumber(size.nodes) || !words.TakeNumber(columns) || !words.TakeNumber(size.entries)) {
    return input.ErrorAt(line->begin(),
                         absl::StrCat("expected the numbers of rows, columns and entries, but found ", Quoted(*line)));
  }
  if (size.nodes != columns) {
    return input.ErrorAt(line->begin(), absl::StrCat("the matrix is not square (", size.nodes, " by ", columns,
                                                     "), so it is not a graph"));
  }
  KNASTER_RETURN_IF_ERROR(CheckNodeCount(input, *line, size.nodes));
  return size;
}

}  // namespace

bool HasMatrixMarketBanner(const Input& input) { return FindBanner(input).has_value(); }

absl::StatusOr<GraphFile> ReadMatrixMarket(const Input& input) {
  KNASTER_ASSIGN_OR_RETURN(const Banner banner, ReadBanner(input));
  Lines lines(input.text());
  KNASTER_ASSIGN_OR_RETURN(const Size size, ReadSize(input, lines));
  const char* const file_end = input.text().end();
  EdgeShare edges =
      ReadEdgeLines(lines.rest(), banner.one_triangle ? 2 : 1, [&](std::string_view line, EdgeShare& share) {
        Words words(line);
        if (!HoldsData(words)) return;
        uint64_t row = 0;
        uint64_t column = 0;
        const bool has_ids = words.TakeNumber(row) && words.TakeNumber(column);
        if (words.rest().empty() && line.end() == file_end && (!has_ids || banner.has_values)) {
          return share.findings.Refuse(line.begin(), "the file is truncated: it ends within an entry");
        }
        if (has_ids) return share.Add(line, row, column, size.nodes, banner.one_triangle);
        share.findings.Refuse(line.begin(), absl::StrCat("expected a row and a column, not ", Quoted(line)));
      });
  KNASTER_RETURN_IF_ERROR(edges.findings.Report(input, {}));
  if (edges.entries == size.entries) return NumberedGraph(std::move(edges), size.nodes, banner.one_triangle);
  if (edges.entries < size.entries) {
    return input.ErrorAtEnd(
        absl::StrCat("the file is truncated: it ends after ", edges.entries, " of ", size.entries, " entries"));
  }
  for (uint64_t entry = 0; entry < size.entries; ++entry) NextDataLine(lines);
  return input.ErrorAt(NextDataLine(lines).value_or(lines.rest()).begin(),
                       absl::StrCat("there are more entries than the ", size.entries, " announced"));
}

void WriteMatrixMarket(const client::GraphView& graph, Output& output) {
  const uint64_t nodes = NodeCountOfCsr(graph);
  output.Write("%%MatrixMarket matrix coordinate pattern general\n", nodes, " ", nodes, " ", graph.targets.size(),
               "\n");
  WriteNumberedEdges(graph, "", "\n", output);
}

}  // namespace knaster::formats
