#include "client/formats/row_reader.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/formats/csv.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

ByteSet StopsOf(const Dialect& dialect) {
  const bool by_blanks = dialect.SplitsAtBlanks();
  std::string stops = {by_blanks ? ' ' : dialect.separator, '\n', '\r', '\t', '"', '#'};
  if (dialect.separator != '\t') stops += dialect.stated ? "{" : "{([<";
  if (by_blanks && !dialect.stated) stops += ",;";
  return ByteSet(stops);
}

}  // namespace

RowReader::RowReader(const Table& table, std::string_view text)
    : table_(table),
      rest_(text),
      all_text_(table.kind->all_text && IsText(text)),
      least_fields_(std::ranges::max(table.columns) + 1),
      stops_(StopsOf(table.dialect)),
      splitter_(table.dialect, table.NameFields()) {}

bool RowReader::Next() {
  const bool may_be_plain =
      table_.kind->ignores == nullptr && table_.dialect.quotes != Dialect::Quotes::kAroundEveryName;
  while (!rest_.empty() && findings_.ok()) {
    position_ = rest_.begin();
    if (may_be_plain && SplitPlainRow()) return CheckRow({position_, fields_.back().end()});
    Lines lines(rest_);
    const std::string_view line = lines.Next().value_or("");
    rest_ = lines.rest();
    if (Take(line)) return true;
  }
  return false;
}

// Most rows are bare names with one separator between each two. They are split in one pass, as FieldSplitter would.
bool RowReader::SplitPlainRow() {
  const Dialect& dialect = table_.dialect;
  const char other_separator = dialect.separator == Dialect::kBlanks && dialect.stated ? '\t' : dialect.separator;
  if (rest_.starts_with("% ")) return false;
  fields_.clear();
  for (const char* begin = rest_.begin();;) {
    const char* end = stops_.Find({begin, rest_.end()});
    if (end == rest_.end() || end == begin || *begin == ' ' || end[-1] == ' ') return false;
    fields_.emplace_back(begin, end - begin);
    begin = end + 1;
    if (dialect.separator == Dialect::kArrow && *end == ' ') {
      if (fields_.size() > 1 || !std::string_view(end, rest_.end()).starts_with(" -> ")) return false;
      begin += 3;
      continue;
    }
    if (*end == dialect.separator || *end == other_separator) continue;
    if ((*end != '\n' && *end != '\r') || fields_.size() < 2) return false;
    if (*end == '\r' && begin != rest_.end() && *begin == '\n') ++begin;
    rest_ = {begin, rest_.end()};
    return true;
  }
}

bool RowReader::Take(std::string_view line) {
  position_ = line.begin();
  const TableKind& kind = *table_.kind;
  const std::string_view text = absl::StripLeadingAsciiWhitespace(line);
  if (text.empty() || (kind.ignores != nullptr && kind.ignores(text))) return false;
  const bool fits = splitter_.Split(line, fields_);
  if (MayBeComment(text, kind) && IsComment(text)) return false;
  if (fields_.empty() && fits) return false;
  if (!all_text_ && kind.all_text && !IsText(line)) return Refuse(kNotText);
  if (!fits) return Refuse(splitter_.fault());
  if (!splitter_.remark().empty()) findings_.Warn(position_, splitter_.remark());
  return CheckRow(line);
}

// A line that could be a row as well is never skipped in silence, except among the comments at the top when it is
// unlike the rows below. It also returns true for a line that it refuses.
bool RowReader::IsComment(std::string_view text) {
  const Dialect& dialect = table_.dialect;
  const TableKind& kind = *table_.kind;
  const bool by_blanks = dialect.SplitsAtBlanks();
  const size_t after_marks = std::min(text.find_first_not_of(text[0]), text.size());
  const bool has_blank =
      after_marks == text.size() || text[after_marks] == ' ' || (by_blanks && text[after_marks] == '\t');
  if ((has_blank && by_blanks) || fields_.size() < least_fields_ || fields_.size() > table_.most_fields) return true;
  Fields required;
  for (const size_t column : table_.columns) required.push_back(fields_[column]);
  if (kind.names < required.size() && !kind.is_row(required)) return true;

  const bool is_like_rows = fields_.size() <= table_.widest_row && !table_.names_are_numbers;
  if (!is_like_rows && position_ < table_.first_row) return true;
  if (dialect.stated) return false;
  if (has_blank || !is_like_rows) {
    findings_.Warn(position_,
                   absl::StrCat("this line is skipped as a comment, though it could be a row; if it is one, ",
                                "pass --format ", dialect.FormatName()));
    return true;
  }
  if (by_blanks) {
    Refuse(absl::StrCat(Quoted(fields_[0]),
                        " could be a name, or begin a comment, which needs a blank after its #; if ",
                        "it is a name, put it in quotes or pass --format ", dialect.FormatName()));
    return true;
  }
  findings_.Warn(position_, "this line is read as a row; if it is a comment, put a blank after its #");
  return false;
}

bool RowReader::CheckRow(std::string_view line) {
  const TableKind& kind = *table_.kind;
  if (!all_text_ && kind.all_text && !IsText(line)) return Refuse(kNotText);
  // A row that ends in a separator has an empty field, unless it is a title that a spreadsheet has padded.
  const bool is_short =
      fields_.size() < kind.required.size() &&
      (position_ == table_.first_row || !line.ends_with(table_.dialect.separator) || line.ends_with(' '));
  if (is_short || fields_.size() > table_.most_fields) return RefuseWidth(line);
  for (size_t index = 0; index < table_.columns.size(); ++index) {
    const size_t column = table_.columns[index];
    if (field(column).empty()) return Refuse(absl::StrCat(kind.required[index], ", field ", column + 1, ", is empty"));
    if (!kind.all_text && !IsText(fields_[column])) return Refuse(kNotText);
  }
  if (table_.is_csv) {
    for (std::string_view& cell : fields_) {
      if (cell.starts_with('\'')) cell = UnescapeFormula(cell);
    }
  }
  return true;
}

bool RowReader::RefuseWidth(std::string_view line) {
  const TableKind& kind = *table_.kind;
  const std::string_view noun = table_.dialect.Noun();
  if (fields_.size() < kind.required.size()) {
    return Refuse(absl::StrCat("expected ", kind.expected, " with ", noun, " between them, but found ", Quoted(line),
                               "; give all rows one separator, and begin a title with \"# \"", kind.other_format));
  }
  const bool by_header = table_.most_fields == table_.header.size();
  return Refuse(absl::StrCat("expected ", by_header ? "no more fields than the header's " : "at most ",
                             table_.most_fields, by_header ? "" : " fields", ", but found ", fields_.size(),
                             "; put a name that holds ", noun, " in quotes, or give every column a heading",
                             kind.other_format));
}

bool RowReader::Refuse(std::string_view cause) {
  findings_.Refuse(position_, cause);
  return false;
}

}  // namespace knaster::formats
