#include "client/formats/table.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/formats/csv.h"

namespace knaster::formats {
namespace {

// How many rows decide the separator and may hold a title. Titles are a few lines at most.
constexpr size_t kSampleRows = 32;

bool IsBlank(char c) { return c == ' ' || c == '\t'; }

bool Separates(char c, char separator) {
  return separator == FieldSplitter::kAnySeparator ? IsBlank(c) || c == ',' || c == ';' : c == separator;
}

size_t SkipBlanks(std::string_view line, size_t i) {
  while (i < line.size() && IsBlank(line[i])) ++i;
  return i;
}

size_t FindClosingQuote(std::string_view line, size_t opening) {
  size_t quote = line.find('"', opening + 1);
  while (quote != std::string_view::npos && line.substr(quote).starts_with("\"\"")) quote = line.find('"', quote + 2);
  return quote;
}

// "1 2" is two fields that a different separator failed to split, not a name.
bool IsSeveralNumbers(std::string_view field) {
  const std::vector<std::string_view> words = absl::StrSplit(field, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  return words.size() > 1 && std::ranges::all_of(words, IsNumber);
}

}  // namespace

bool FieldSplitter::Split(std::string_view line, char separator, std::vector<std::string_view>& fields) {
  fields.clear();
  for (size_t i = SkipBlanks(line, 0); i < line.size() && !CommentBegins(line, i); i = SkipBlanks(line, i)) {
    const bool opens_quote = line[i] == '"';
    const size_t closing = opens_quote ? FindClosingQuote(line, i) : 0;
    if (closing == std::string_view::npos) return false;
    if (opens_quote && FieldEndsAt(line, closing + 1, separator)) {
      fields.push_back(Unquote(line.substr(i + 1, closing - i - 1)));
      i = closing + 1;
    } else {
      const size_t begin = i;
      i = EndOfPlainField(line, i, separator);
      fields.push_back(absl::StripTrailingAsciiWhitespace(line.substr(begin, i - begin)));
    }
    i = SkipBlanks(line, i);
    if (i < line.size() && Separates(line[i], separator)) ++i;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return true;
}

bool FieldSplitter::CommentBegins(std::string_view line, size_t i) const {
  return line[i] == '#' && comments_ && (i == 0 || IsBlank(line[i - 1]));
}

bool FieldSplitter::FieldEndsAt(std::string_view line, size_t i, char separator) const {
  while (i < line.size() && IsBlank(line[i]) && !Separates(line[i], separator)) ++i;
  return i == line.size() || Separates(line[i], separator) || CommentBegins(line, i);
}

size_t FieldSplitter::EndOfPlainField(std::string_view line, size_t begin, char separator) const {
  size_t i = begin;
  for (; i < line.size() && !Separates(line[i], separator) && !CommentBegins(line, i); ++i) {
    // The comma in `a "b,c"` separates nothing, and neither does the semicolon in `a,"b;c"`.
    if (line[i] != '"' || (i != begin && !Separates(line[i - 1], kAnySeparator))) continue;
    const size_t closing = FindClosingQuote(line, i);
    if (closing == std::string_view::npos) continue;
    if (i == begin || IsBlank(line[i - 1]) || FieldEndsAt(line, closing + 1, line[i - 1])) i = closing;
  }
  return i;
}

std::string_view FieldSplitter::Unquote(std::string_view inner) {
  if (inner.find('"') == std::string_view::npos) return inner;
  return unquoted_.emplace_back(absl::StrReplaceAll(inner, {{"\"\"", "\""}}));
}

std::string AsField(std::string_view name, char separator) {
  std::string field = separator == ',' ? EscapeFormula(name) : std::string(name);
  if (field.find_first_of(" \t\f\v,;#\"") == std::string::npos && field != "%") return field;
  return absl::StrCat("\"", absl::StrReplaceAll(field, {{"\"", "\"\""}}), "\"");
}

bool IsCsvTable(const Input& input, char separator) {
  return separator == ',' || separator == ';' || IsCsvPath(input.name());
}

bool IsHeaderWord(std::string_view field) {
  return std::ranges::any_of(kEdgeHeadings, [&](const auto& header) {
    return absl::EqualsIgnoreCase(field, header.first) || absl::EqualsIgnoreCase(field, header.second);
  });
}

std::optional<size_t> ColumnNamed(const std::vector<std::string_view>& header, std::string_view name) {
  for (size_t column = 0; column < header.size(); ++column) {
    if (absl::EqualsIgnoreCase(header[column], name)) return column;
  }
  return std::nullopt;
}

TableReader::TableReader(const Input& input, const ReadOptions& options, TableKind kind)
    : input_(input),
      kind_(kind),
      lines_(input.text()),
      all_text_(input.CheckText(input.text(), input.text().begin()).ok()) {
  // Spreadsheets name their separator in such a line.
  if (absl::StartsWithIgnoreCase(input.text(), "sep=") && Lines(lines_).Next().value_or("").size() == 5) lines_.Next();
  std::vector<SampleRow> sample;
  Lines lines = lines_;
  while (sample.size() < kSampleRows) {
    const std::optional<std::string_view> line = NextLine(lines);
    if (!line.has_value()) break;
    sample.push_back({*line, lines});
  }
  separator_ = ChooseSeparator(sample);
  is_csv_ = IsCsvTable(input, separator_);
  SkipHeader(sample, options);
  if (header_.empty()) WarnOfOddFirstRow(sample, options);
}

std::optional<std::array<size_t, 2>> TableReader::PairColumns(const std::vector<std::string_view>& header) const {
  std::optional<std::array<size_t, 2>> leftmost;
  for (const auto& [from_name, to_name] : kind_.headings) {
    const std::optional<size_t> from = ColumnNamed(header, from_name);
    const std::optional<size_t> to = ColumnNamed(header, to_name);
    if (from.has_value() && to.has_value() && (!leftmost.has_value() || *from < leftmost->front()))
      leftmost = {*from, *to};
  }
  return leftmost;
}

bool TableReader::IsHeader(const std::vector<std::string_view>& fields) const {
  // "target source" alone is as likely to be an edge.
  const std::optional<std::array<size_t, 2>> columns = PairColumns(fields);
  return columns.has_value() && (fields.size() > 2 || columns->front() == 0 || kind_.second_is_number);
}

// Network archives begin comments with "% ". Without the blank it is a name, as in LLVM's %1.
bool TableReader::IsPercentComment(std::string_view text) const {
  return !kind_.second_is_number && (text.starts_with("% ") || text == "%");
}

std::optional<std::string_view> TableReader::NextLine(Lines& lines) {
  while (const std::optional<std::string_view> line = lines.Next()) {
    const std::string_view text = absl::StripLeadingAsciiWhitespace(*line);
    if (text.starts_with('#') || IsPercentComment(text)) continue;
    if (text.find_first_not_of(" \t,;\"") != std::string_view::npos) return line;
    if (text.find('"') != std::string_view::npos && !Fields(text, FieldSplitter::kAnySeparator).empty()) return line;
  }
  return std::nullopt;
}

std::vector<std::string_view> TableReader::Fields(std::string_view line, char separator) {
  std::vector<std::string_view> fields;
  splitter_.Split(line, separator, fields);
  return fields;
}

char TableReader::ChooseSeparator(const std::vector<SampleRow>& sample) {
  for (const char separator : {'\t', ';', ','}) {
    size_t rows_split = 0;
    for (const SampleRow& row : sample) {
      const std::vector<std::string_view> fields = Fields(row.line, separator);
      if (fields.size() < 2 || IsSeveralNumbers(fields[0]) || IsSeveralNumbers(fields[1])) continue;
      if (IsHeader(fields)) return separator;
      ++rows_split;
    }
    if (2 * rows_split > sample.size()) return separator;
  }
  return FieldSplitter::kAnySeparator;
}

void TableReader::SkipHeader(const std::vector<SampleRow>& sample, const ReadOptions& options) {
  bool only_titles_above = true;
  for (const SampleRow& row : sample) {
    std::vector<std::string_view> fields = Fields(row.line, separator_);
    if (fields.size() < 2 && &row == sample.data()) {
      // A header may be typed with another separator than the rows below it.
      std::vector<std::string_view> words = Fields(row.line, FieldSplitter::kAnySeparator);
      if (words.size() >= 2 && (options.header || IsHeader(words))) fields = std::move(words);
    }
    if (fields.size() < 2) continue;
    const bool is_header = IsHeader(fields);
    if (only_titles_above && (is_header || options.header)) {
      header_ = std::move(fields);
      pair_columns_ = PairColumns(header_).value_or(pair_columns_);
      lines_ = row.following;
      return;
    }
    if (is_header) {
      options.warn(input_.MessageAt(row.line.begin(),
                                    "this looks like a header but is read as data, like the rows above it; if those "
                                    "are a title, begin each with #"));
      return;
    }
    only_titles_above = false;
  }
}

void TableReader::WarnOfOddFirstRow(const std::vector<SampleRow>& sample, const ReadOptions& options) {
  if (sample.size() < 3) return;
  const auto splits = [&](const SampleRow& row) { return Fields(row.line, separator_).size() >= 2; };
  const auto has_number = [&](const SampleRow& row) {
    const std::vector<std::string_view> fields = Fields(row.line, separator_);
    return fields.size() >= 2 && (IsNumber(fields[0]) || IsNumber(fields[1]));
  };
  const auto only_first_lacks = [&](const auto& property) {
    return !property(sample.front()) && std::ranges::all_of(std::span(sample).subspan(1), property);
  };
  const std::string_view first = sample.front().line;
  if (Fields(first, FieldSplitter::kAnySeparator).size() < 2 || !IsUtf8(first)) return;
  if (PairColumns(Fields(first, separator_)).has_value() || only_first_lacks(splits) || only_first_lacks(has_number)) {
    options.warn(input_.MessageAt(
        first.begin(), absl::StrCat(Quoted(first), " is read as data; if it is a header or a title, pass --header")));
  }
}

absl::StatusOr<bool> TableReader::Next() {
  do {
    const std::optional<std::string_view> line = NextLine(lines_);
    if (!line.has_value()) return false;
    position_ = line->begin();
    if (!all_text_) KNASTER_RETURN_IF_ERROR(input_.CheckText(*line, position_));
    if (!splitter_.Split(*line, separator_, fields_)) return input_.ErrorAt(position_, "a quote is not closed");
    if (fields_.size() < 2 && !names_have_spaces_) {
      splitter_.Split(*line, FieldSplitter::kAnySeparator, fields_);
    }
    if (fields_.size() == 1) {
      return input_.ErrorAt(position_, absl::StrCat("expected two fields, but found only ", Quoted(fields_[0])));
    }
  } while (fields_.empty());
  if (is_csv_) std::ranges::transform(fields_, fields_.begin(), UnescapeFormula);
  for (const size_t column : pair_columns_) {
    if (field(column).empty()) return input_.ErrorAt(position_, absl::StrCat("field ", column + 1, " is empty"));
    names_have_spaces_ |= absl::StrContains(field(column), ' ');
  }
  return true;
}

}  // namespace knaster::formats
