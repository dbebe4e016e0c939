#include "client/formats/csv.h"

#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "client/formats/format.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

constexpr char kFormulaEscape = '\'';

// It looks past blanks, which a spreadsheet may trim.
bool NeedsFormulaEscape(std::string_view value) {
  const size_t first = value.find_first_not_of("' ");
  if (first == std::string_view::npos || !absl::StrContains("=+-@\t\r", value[first])) return false;
  value.remove_prefix(first);
  return value.find_first_not_of("0123456789+-.eE") != std::string_view::npos || !IsNumber(value);
}

bool HasFormulaEscape(std::string_view cell) { return cell.starts_with(kFormulaEscape) && NeedsFormulaEscape(cell); }

// Visits each cell that begins in `lines`, with its value and the place where that begins. It reads as a spreadsheet
// does: a quote opens only at the start of a cell, and text may follow the closing one.
void ForEachCell(std::string_view lines, bool& in_quotes, absl::FunctionRef<void(size_t, std::string_view)> visit) {
  std::string value;
  for (size_t i = 0; i < lines.size(); ++i) {
    const bool continued = in_quotes;
    if (!continued && lines[i] == '"') {
      in_quotes = true;
      ++i;
    }
    const size_t begin = i;
    value.clear();
    for (; i < lines.size() && (in_quotes || !absl::StrContains(",\r\n", lines[i])); ++i) {
      if (!in_quotes || lines[i] != '"') {
        value += lines[i];
      } else if (lines.substr(i).starts_with("\"\"")) {
        value += lines[i++];
      } else {
        in_quotes = false;
      }
    }
    if (!continued) visit(begin, value);
  }
}

std::string EscapeLines(std::string_view lines, bool& in_quotes) {
  std::string escaped;
  size_t copied = 0;
  ForEachCell(lines, in_quotes, [&](size_t begin, std::string_view value) {
    if (!NeedsFormulaEscape(value)) return;
    escaped.append(lines, copied, begin - copied) += kFormulaEscape;
    copied = begin;
  });
  return escaped.append(lines, copied);
}

}  // namespace

bool IsCsvPath(std::string_view path) { return Extension(path) == ".csv"; }

std::string EscapeFormula(std::string_view value) {
  return NeedsFormulaEscape(value) ? kFormulaEscape + std::string(value) : std::string(value);
}

std::string_view UnescapeFormula(std::string_view cell) { return HasFormulaEscape(cell) ? cell.substr(1) : cell; }

std::string FormulaEscaper::Add(std::string_view piece) {
  const size_t complete = piece.rfind('\n') + 1;
  unfinished_line_.append(piece, 0, complete);
  std::string lines = complete > 0 ? Finish() : "";
  unfinished_line_.append(piece, complete);
  return lines;
}

std::string FormulaEscaper::Finish() { return EscapeLines(std::exchange(unfinished_line_, ""), in_quotes_); }

std::string UnescapeFormulas(std::string_view text) {
  std::string plain;
  size_t copied = 0;
  bool in_quotes = false;
  ForEachCell(text, in_quotes, [&](size_t begin, std::string_view cell) {
    if (!HasFormulaEscape(cell) || text[begin] != kFormulaEscape) return;
    plain.append(text, copied, begin - copied);
    copied = begin + 1;
  });
  return plain.append(text, copied);
}

}  // namespace knaster::formats
