#include "server/egglog/syntax/input.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "server/egglog/syntax/characters.h"

namespace knaster::egglog {
namespace {

Span SpanIn(const Origin& file, std::string_view part) {
  const auto begin = static_cast<uint32_t>(part.data() - file.text.data());
  return {begin, static_cast<uint32_t>(begin + part.size())};
}

// Without Unicode white space at either end, as egglog takes a field.
std::string_view Trimmed(std::string_view field) {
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

absl::StatusOr<Item> ReadField(const Origin& file, std::string_view field, Type type) {
  Item item = {.kind = Item::Kind::kLiteral, .type = type, .text = field};
  if (type == Type::kI64) {
    const std::optional<int64_t> integer = ParseInteger(field);
    if (!integer.has_value()) return file.Failed(SpanIn(file, field), "expected an i64");
    item.bits = *integer;
  } else if (type == Type::kF64) {
    const std::optional<double> real = ParseFloatField(field);
    if (!real.has_value()) return file.Failed(SpanIn(file, field), "expected an f64");
    item.bits = egraph::BitsOf(*real);
  } else if (type == Type::kBool) {
    if (field != "true" && field != "false") return file.Failed(SpanIn(file, field), "expected true or false");
    item.bits = field == "true" ? 1 : 0;
  }
  return item;
}

}  // namespace

absl::Status ReadRows(const Origin& file, std::span<const Type> columns,
                      absl::FunctionRef<absl::Status(std::span<const Item>)> add) {
  const bool all_strings = std::ranges::all_of(columns, [](Type type) { return type == Type::kString; });
  std::vector<Item> row;
  // To egglog a CR is only white space, so it ends lines only in a file without any LF.
  const char line_end = absl::StrContains(file.text, '\n') ? '\n' : '\r';
  for (const std::string_view line : absl::StrSplit(file.text, line_end)) {
    if (line.data() == file.text.data() + file.text.size()) break;
    if (Trimmed(line).empty()) {
      const size_t tabs = std::ranges::count(line, '\t');
      const bool is_row_of_empty_strings = all_strings && tabs + 1 == columns.size();
      if (!is_row_of_empty_strings) continue;
    }
    row.clear();
    size_t fields = 0;
    for (const std::string_view field : absl::StrSplit(line, '\t')) {
      if (fields++ >= columns.size()) continue;
      KNASTER_ASSIGN_OR_RETURN(row.emplace_back(), ReadField(file, Trimmed(field), columns[row.size()]));
    }
    if (fields + 1 == columns.size() && columns.back() == Type::kUnit) {
      row.push_back({.kind = Item::Kind::kLiteral});
    } else if (fields != columns.size()) {
      return file.Failed(SpanIn(file, line),
                         absl::StrCat("expected ", columns.size(), " fields between tabs, but got ", fields));
    }
    KNASTER_RETURN_IF_ERROR(add(row));
  }
  return absl::OkStatus();
}

}  // namespace knaster::egglog
