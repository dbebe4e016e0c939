#include "client/formats/region_records.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

template <typename... Pieces>
absl::Status BadRecord(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// The first cells between tabs, less the blanks around each. Those that the line lacks are null.
template <size_t kCount>
std::array<std::string_view, kCount> CellsOf(std::string_view line) {
  std::array<std::string_view, kCount> cells;
  for (std::string_view& cell : cells) {
    const size_t tab = line.find('\t');
    cell = absl::StripAsciiWhitespace(line.substr(0, tab));
    if (tab == std::string_view::npos) break;
    line.remove_prefix(tab + 1);
  }
  return cells;
}

// Spreadsheets and R write 800 as 800.0 and 8e02.
absl::StatusOr<uint32_t> Position(std::string_view what, std::string_view field) {
  uint32_t whole = 0;
  if (const auto [end, error] = std::from_chars(field.begin(), field.end(), whole);
      error == std::errc() && end == field.end()) {
    return whole;
  }
  if (field.empty()) return BadRecord("the cell of the ", what, " is empty");
  if (field.size() > 4 && field[field.size() - 4] == '.' && field.find_first_of("eE") == std::string_view::npos) {
    return BadRecord("the point in the ", what, " ", Quoted(field),
                     " may separate thousands; write a plain whole number");
  }
  double value = 0;
  if (absl::SimpleAtod(field, &value) && value >= 0 && value <= UINT32_MAX && value == std::floor(value)) {
    return static_cast<uint32_t>(value);
  }
  return BadRecord("the ", what, " ", Quoted(field), " is not a whole number from 0 to ", UINT32_MAX);
}

absl::StatusOr<RegionRecord> CheckedRegion(std::string_view pattern, uint64_t start, uint64_t end) {
  if (pattern.empty()) return BadRecord("the cell of the pattern is empty");
  if (start > end) return BadRecord("the start ", start, " is past the end ", end);
  if (end > UINT32_MAX) return BadRecord("the end ", end, " is past ", UINT32_MAX);
  return RegionRecord{pattern, static_cast<uint32_t>(start), static_cast<uint32_t>(end)};
}

// VCF and GFF count from 1.
absl::StatusOr<uint32_t> StartFromOne(std::string_view field) {
  KNASTER_ASSIGN_OR_RETURN(const uint32_t first, Position("start", field));
  if (first == 0) return BadRecord("the start is 0, but this format counts from 1");
  return first - 1;
}

// The end of a variant whose ALT is a symbol such as <DEL>. The first of SVLEN and END in INFO counts, and of several
// lengths the largest. Nothing when there is neither.
absl::StatusOr<std::optional<uint64_t>> EndOfStructuralVariant(uint64_t start, std::string_view info) {
  for (std::string_view entry : absl::StrSplit(info, ';')) {
    if (absl::ConsumePrefix(&entry, "END=") && entry != ".") return Position("END", entry);
    if (!absl::ConsumePrefix(&entry, "SVLEN=")) continue;
    std::optional<uint64_t> end;
    for (const std::string_view length : absl::StrSplit(entry, ',')) {
      if (length == ".") continue;
      KNASTER_ASSIGN_OR_RETURN(const uint32_t size, Position("SVLEN", absl::StripPrefix(length, "-")));
      end = std::max(end.value_or(0), start + size);
    }
    if (end.has_value()) return end;
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<RegionRecord> RegionOfFields(std::string_view pattern, std::string_view start, std::string_view end) {
  KNASTER_ASSIGN_OR_RETURN(const uint32_t first, Position("start", start));
  KNASTER_ASSIGN_OR_RETURN(const uint32_t past, Position("end", end));
  return CheckedRegion(pattern, first, past);
}

// The specification lets any run of blanks and tabs separate. Where tabs do, users also have empty cells, and patterns
// with blanks.
absl::StatusOr<RegionRecord> RegionOfBedLine(std::string_view line) {
  const std::array<std::string_view, 3> cells = CellsOf<3>(line);
  std::array<std::string_view, 3> words;
  size_t count = 0;
  for (const std::string_view word : absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty())) {
    words[count++] = word;
    if (count == words.size()) break;
  }
  const bool by_words = count == words.size() && IsNumber(words[1]) && IsNumber(words[2]);
  const bool has_cells = cells[2].data() != nullptr;
  if (has_cells && by_words && words != cells && IsNumber(cells[1]) && IsNumber(cells[2]) && !cells[0].empty()) {
    return BadRecord("tabs and spaces are mixed, so the pattern could be ", Quoted(cells[0]), " or ", Quoted(words[0]),
                     "; pass --format tsv for the first, or --format blanks for the second");
  }
  // An empty cell counts only if it stands before the third word.
  const auto is_missing = [&](std::string_view cell) {
    return cell.empty() && (count < words.size() || cell.data() < words[2].data());
  };
  if (has_cells && (!by_words || std::ranges::any_of(cells, is_missing)))
    return RegionOfFields(cells[0], cells[1], cells[2]);
  if (count == words.size()) return RegionOfFields(words[0], words[1], words[2]);
  return BadRecord("expected a pattern, a start and an end with tabs or spaces between them, but found ", Quoted(line));
}

absl::StatusOr<RegionRecord> RegionOfVcfLine(std::string_view line) {
  const auto [chromosome, position, id, reference, alternative, quality, filter, info] = CellsOf<8>(line);
  if (reference.empty())
    return BadRecord("expected VCF's CHROM, POS, ID and REF with tabs between them, but found ", Quoted(line));
  KNASTER_ASSIGN_OR_RETURN(const uint64_t start, StartFromOne(position));
  std::optional<uint64_t> end;
  if (alternative.starts_with("<INS")) {
    end = start;
  } else if (alternative.starts_with('<')) {
    KNASTER_ASSIGN_OR_RETURN(end, EndOfStructuralVariant(start, info));
  }
  return CheckedRegion(chromosome, start, end.value_or(start + reference.size()));
}

absl::StatusOr<RegionRecord> RegionOfGffLine(std::string_view line) {
  const auto [sequence, source, type, first, last] = CellsOf<5>(line);
  if (last.data() == nullptr) {
    return BadRecord("expected GFF's sequence, source, type, start and end with tabs between them, but found ",
                     Quoted(line));
  }
  KNASTER_ASSIGN_OR_RETURN(const uint32_t start, StartFromOne(first));
  KNASTER_ASSIGN_OR_RETURN(const uint32_t end, Position("end", last));
  return CheckedRegion(sequence, start, end);
}

}  // namespace knaster::formats
