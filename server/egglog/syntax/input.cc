#include "server/egglog/syntax/input.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "server/egglog/syntax/characters.h"

namespace knaster::egglog {
namespace {

Span SpanIn(const Origin& file, std::string_view part) {
  const auto begin = static_cast<uint32_t>(part.data() - file.text.data());
  return {begin, static_cast<uint32_t>(begin + part.size())};
}

// Without Unicode white space at either end, as egglog takes a field.
std::string_view Trimmed(std::string_view field) {
  if (!field.empty() && absl::ascii_isgraph(field.front()) && absl::ascii_isgraph(field.back())) return field;
  while (const size_t length = SpaceLength(field)) field.remove_prefix(length);
  while (!field.empty()) {
    size_t last = field.size() - 1;
    while (last > 0 && ContinuesCharacter(field[last])) --last;
    if (SpaceLength(field.substr(last)) == 0) break;
    field = field.substr(0, last);
  }
  return field;
}

// A file has more spellings than a program: inf, infinity and nan in any letter case, and numbers beyond the range.
std::optional<double> ParseFloatField(std::string_view field) {
  double value = 0;
  // Abseil would also take hexadecimal, and a payload after nan.
  if (field.find_first_of("xX(") != std::string_view::npos || !absl::SimpleAtod(field, &value)) return std::nullopt;
  return value;
}

// Of any type but String. Returns what was expected instead, or null.
const char* ReadField(std::string_view field, Type type, uint64_t& bits) {
  if (type == Type::kI64) {
    const std::optional<int64_t> integer = ParseInteger(field);
    bits = integer.value_or(0);
    return integer.has_value() ? nullptr : "expected an i64";
  }
  if (type == Type::kF64) {
    const std::optional<double> real = ParseFloatField(field);
    bits = egraph::BitsOf(real.value_or(0));
    return real.has_value() ? nullptr : "expected an f64";
  }
  bits = type == Type::kBool && field == "true";
  return type != Type::kBool || bits || field == "false" ? nullptr : "expected true or false";
}

}  // namespace

// To egglog a CR is only white space, so it ends lines only in a file without any LF.
InputReader::InputReader(const Origin& file, std::span<const Type> columns)
    : file_(file),
      columns_(columns),
      line_end_(absl::StrContains(file.text, '\n') ? '\n' : '\r'),
      has_only_strings_(std::ranges::count(columns, Type::kString) == std::ssize(columns)),
      rest_(file.text) {}

std::string_view InputReader::NextLines(size_t bytes) {
  const std::string_view lines = rest_.substr(0, std::min(rest_.find(line_end_, bytes), rest_.size()) + 1);
  rest_.remove_prefix(lines.size());
  return lines;
}

absl::Status InputReader::ReadLine(std::string_view line, InputPiece& piece) const {
  const auto tabs = [&] { return static_cast<size_t>(std::ranges::count(line, '\t')); };
  if (Trimmed(line).empty() && !(has_only_strings_ && tabs() + 1 == columns_.size())) return absl::OkStatus();
  size_t fields = 0;
  size_t begin = 0;
  for (; begin <= line.size() && fields < columns_.size(); ++fields) {
    uint64_t& bits = piece.values.emplace_back();
    if (columns_[fields] == Type::kI64) {
      // Most are plain digits, which also tell where the field ends.
      int64_t integer = 0;
      const auto [end, error] = std::from_chars(line.data() + begin, line.data() + line.size(), integer);
      if (error == std::errc() && (end == line.data() + line.size() || *end == '\t')) {
        bits = integer;
        begin = end - line.data() + 1;
        continue;
      }
    }
    const size_t end = std::min(line.find('\t', begin), line.size());
    const std::string_view field = Trimmed(line.substr(begin, end - begin));
    begin = end + 1;
    if (columns_[fields] == Type::kString) {
      bits = piece.strings.size();
      piece.strings.push_back(field);
    } else if (const char* expected = ReadField(field, columns_[fields], bits)) {
      return file_.Failed(SpanIn(file_, field), expected);
    }
  }
  if (fields + 1 == columns_.size() && columns_.back() == Type::kUnit) {
    piece.values.push_back(0);
  } else if (fields != columns_.size() || begin <= line.size()) {
    return file_.Failed(SpanIn(file_, line),
                        absl::StrCat("expected ", columns_.size(), " fields between tabs, but got ", tabs() + 1));
  }
  ++piece.rows;
  return absl::OkStatus();
}

void InputReader::Read(InputPiece& piece) const {
  piece.rows = 0;
  piece.values.clear();
  piece.strings.clear();
  for (size_t begin = 0; begin < piece.text.size();) {
    const size_t end = std::min(piece.text.find(line_end_, begin), piece.text.size());
    if (absl::Status status = ReadLine(piece.text.substr(begin, end - begin), piece); !status.ok()) {
      piece.status = std::move(status);
      return;
    }
    begin = end + 1;
  }
}

bool ReadsBack(std::string_view field) {
  return field.find_first_of(std::string_view("\t\n\0", 3)) == std::string_view::npos && Trimmed(field) == field &&
         WithoutByteOrderMark(field) == field;
}

}  // namespace knaster::egglog
