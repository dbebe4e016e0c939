#include "client/formats/dialect.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/formats/attributes.h"
#include "client/formats/csv.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kArrows[] = {"->", "-->", "=>", "→"};

bool IsBlank(char byte) { return byte == ' ' || byte == '\t'; }

bool IsArrow(std::string_view field) { return std::ranges::count(kArrows, field) > 0; }

bool HasArrow(std::string_view text) {
  return std::ranges::any_of(kArrows, [&](std::string_view arrow) { return absl::StrContains(text, arrow); });
}

bool NeedsQuotes(std::string_view name) { return name.find_first_of(" \t\f\v,;|#\"([{<") != kNowhere || name == "%"; }

// What stays bare even in a file that quotes every name: numbers, R's missing value, and the arrow between two names.
bool IsNeverQuoted(std::string_view field, const Dialect& dialect) {
  return field == "NA" || IsNumber(field) || (dialect.SplitsAtBlanks() && IsArrow(field));
}

size_t FindClosingQuote(std::string_view line, size_t opening) {
  size_t quote = line.find('"', opening + 1);
  while (quote != kNowhere && line.substr(quote).starts_with("\"\"")) quote = line.find('"', quote + 2);
  return quote;
}

// How many quotes a field has, and how many more it opens than it closes of (, [, { and a template's <.
std::array<int64_t, 5> CountPairs(std::string_view field) {
  constexpr std::string_view kMarks = "\"()[]{}<>";
  static constexpr std::array<bool, 256> kIsMark = [&] {
    std::array<bool, 256> is_mark{};
    for (const char mark : kMarks) is_mark[static_cast<uint8_t>(mark)] = true;
    return is_mark;
  }();
  std::array<int64_t, 5> counts{};
  for (size_t i = 0; i < field.size(); ++i) {
    const char byte = field[i];
    if (!kIsMark[static_cast<uint8_t>(byte)]) continue;
    const char before = i > 0 ? field[i - 1] : ' ';
    const char after = i + 1 < field.size() ? field[i + 1] : ' ';
    // At the start, as in Java's `<C: void m()>`, it opens only before a letter, since `<5` is a comparison.
    const bool opens_template =
        byte == '<' && before != '<' && (i > 0 ? absl::ascii_isalnum(after) : absl::ascii_isalpha(after));
    counts[0] += int{byte == '"'};
    counts[1] += int{byte == '('} - int{byte == ')'};
    counts[2] += int{byte == '['} - int{byte == ']'};
    counts[3] += int{byte == '{'} - int{byte == '}'};
    counts[4] += int{opens_template} - int{byte == '>' && before != '-' && before != '='};
  }
  return counts;
}

}  // namespace

std::string_view Dialect::Noun() const {
  if (separator == kBlanks) return "blanks";
  if (separator == kArrow) return "an arrow";
  if (separator == '\t') return "tabs";
  if (separator == '|') return "pipes";
  return separator == ',' ? "commas" : "semicolons";
}

std::string_view Dialect::FormatName() const {
  if (separator == kBlanks) return "blanks";
  if (separator == kArrow) return "arrows";
  if (separator == '|') return "pipes";
  return separator == '\t' ? "tsv" : "csv";
}

bool BeginsWithCommentMark(std::string_view text) {
  const size_t after = text.find_first_not_of('#');
  return text.starts_with('#') && (after == kNowhere || IsBlank(text[after]));
}

bool FieldSplitter::Split(std::string_view line, Fields& fields) {
  line_ = line;
  fields.clear();
  fault_.clear();
  cuts_a_name_ = false;
  remark_ = {};
  opened_ = {};
  tabs_after_ = 0;
  if (dialect_.separator == Dialect::kArrow) {
    SplitAtArrow(fields);
  } else {
    SplitAtSeparators(fields);
    if (dialect_.separator == Dialect::kBlanks && !dialect_.stated) CheckBlanks(fields);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fault_.empty();
}

bool FieldSplitter::IsPadding(char byte) const {
  if (dialect_.separator != '\t') return IsBlank(byte);
  return byte == ' ' && !(dialect_.stated && dialect_.quotes == Dialect::Quotes::kLiteral);
}

bool FieldSplitter::Separates(char byte) const {
  return dialect_.SplitsAtBlanks() ? IsBlank(byte) : byte == dialect_.separator;
}

size_t FieldSplitter::SkipPadding(size_t at) const {
  while (at < line_.size() && IsPadding(line_[at])) ++at;
  return at;
}

void FieldSplitter::SplitAtSeparators(Fields& fields) {
  const bool by_blanks = dialect_.SplitsAtBlanks();
  const size_t end = absl::StripTrailingAsciiWhitespace(line_).size();
  for (size_t at = SkipPadding(0); at < line_.size();) {
    const std::string_view rest = line_.substr(0, std::max(at, end)).substr(at);
    if (by_blanks && !dialect_.stated && !fields.empty() && rest.starts_with('#')) {
      if (BeginsWithCommentMark(rest)) return;
      Doubt(rest.substr(0, rest.find_first_of(" \t")), "begin a comment, which needs a blank after its #");
    }
    if (!fields.empty() && dialect_.separator != '\t' && IsAttributes(rest)) return fields.push_back(rest);
    const bool is_quoted = line_[at] == '"' && dialect_.quotes != Dialect::Quotes::kLiteral;
    const size_t field_end = is_quoted ? TakeQuoted(at, fields) : TakePlain(at, fields);
    at = SkipPadding(field_end);
    if (by_blanks) {
      const bool has_tab = std::ranges::count(line_.substr(field_end, at - field_end), '\t') > 0;
      if (has_tab && fields.size() <= 64) tabs_after_ |= uint64_t{1} << (fields.size() - 1);
    } else if (at < line_.size()) {
      at = SkipPadding(at + 1);
    }
  }
}

void FieldSplitter::SplitAtArrow(Fields& fields) {
  if (const size_t arrow = dialect_.stated ? line_.find(" -> ") : kNowhere;
      arrow != kNowhere && line_.rfind(" -> ") == arrow) {
    fields = {absl::StripAsciiWhitespace(line_.substr(0, arrow)), absl::StripAsciiWhitespace(line_.substr(arrow + 4))};
    return;
  }
  SplitAtSeparators(fields);
  if (fields.size() == 3 && IsArrow(fields[1])) {
    fields.erase(fields.begin() + 1);
    if (!dialect_.stated) CheckPlain(fields[1], 1);
    return;
  }
  const std::string_view word = fields.size() == 1 ? fields[0] : "";
  if (const size_t arrow = word.find("->");
      arrow != kNowhere && word.rfind("->") == arrow && (dialect_.stated || word.find_first_of(",;") == kNowhere)) {
    fields = {word.substr(0, arrow), word.substr(arrow + 2)};
    if (absl::StrContains(word, '"') && !dialect_.stated) Refuse("with quotes, the arrow needs a blank on each side");
    return;
  }
  // The plainest reading, which lets a file of such lines be told by its arrows.
  const auto arrow = std::ranges::find_first_of(fields, kArrows);
  const bool has_sides = arrow != fields.end() && arrow != fields.begin() && arrow + 1 != fields.end();
  fields.resize(std::min<size_t>(fields.size(), has_sides ? 2 : 1));
  Refuse(absl::StrCat("expected two names and one arrow, but found ", Quoted(line_),
                      dialect_.stated ? "" : "; put a name with blanks in quotes, or pass --format arrows"));
}

size_t FieldSplitter::TakeQuoted(size_t at, Fields& fields) {
  const size_t closing = FindClosingQuote(line_, at);
  if (closing == kNowhere) {
    // Stating any other dialect makes quotes data.
    Refuse(
        absl::StrCat("a quote is not closed on its line; write one within a name as \"a\"\"b\"",
                     dialect_.FormatName() != "csv" ? absl::StrCat(", or pass --format ", dialect_.FormatName()) : ""));
    // Looking for its end again at each later quote would take quadratic time.
    fields.push_back(line_.substr(at));
    return line_.size();
  }
  const size_t next = SkipPadding(closing + 1);
  const bool comment_follows = next > closing + 1 && !dialect_.stated && BeginsWithCommentMark(line_.substr(next));
  const bool ends = next == line_.size() || Separates(line_[closing + 1]) || Separates(line_[next]);
  const std::string_view inner = line_.substr(at + 1, closing - at - 1);
  if (!ends && !comment_follows) {
    if (std::ranges::any_of(inner, [&](char byte) { return Separates(byte); })) {
      Refuse("text follows a closing quote; put the whole name in quotes, and double those within it");
    }
    return TakePlain(at, fields);
  }
  const bool is_name = fields.size() < names_ || dialect_.separator == Dialect::kArrow;
  if (dialect_.has_bare_names && is_name && !NeedsQuotes(inner)) {
    remark_ = dialect_.separator == Dialect::kArrow
                  ? "the quotes are taken off the name; pass --format arrows if they are part of it"
                  : "the quotes are taken off the name; pass --format blanks if they are part of it";
  }
  const bool has_quotes = absl::StrContains(inner, '"');
  fields.push_back(has_quotes ? unquoted_.emplace_back(absl::StrReplaceAll(inner, {{"\"\"", "\""}})) : inner);
  return comment_follows ? line_.size() : closing + 1;
}

size_t FieldSplitter::TakePlain(size_t at, Fields& fields) {
  size_t end = at;
  if (dialect_.SplitsAtBlanks()) {
    while (end < line_.size() && !IsBlank(line_[end])) ++end;
  } else {
    end = std::min(line_.find(dialect_.separator, at), line_.size());
  }
  const size_t comment = dialect_.stated ? end : FindComment(at, end, fields.size());
  std::string_view field = line_.substr(at, comment - at);
  while (!field.empty() && IsPadding(field.back())) field.remove_suffix(1);
  if (!dialect_.stated) {
    const bool is_padded = at + field.size() < end || (at > 0 && line_[at - 1] == ' ');
    if (dialect_.separator == '\t' && is_padded && !field.empty() && fields.size() < names_) {
      remark_ = "the blanks around a name are dropped; pass --format tsv if they are part of it";
    }
    CheckPlain(field, fields.size());
    CheckPairs(field);
  }
  fields.push_back(field);
  return end;
}

size_t FieldSplitter::FindComment(size_t begin, size_t end, size_t column) {
  if (dialect_.SplitsAtBlanks()) return end;
  const std::string_view text = line_.substr(0, end);
  size_t mark = text.find('#', std::max<size_t>(begin, 1));
  while (mark != kNowhere && !(IsBlank(text[mark - 1]) && BeginsWithCommentMark(text.substr(mark)))) {
    mark = text.find('#', mark + 1);
  }
  if (mark == kNowhere) return end;
  if (dialect_.separator == '\t') {
    remark_ = "the # is read as part of a field, since with tabs a comment needs a line of its own";
  } else if (column < names_ || end < line_.size()) {
    Doubt(text.substr(mark), "be a comment, which there needs a line of its own");
  } else {
    remark_ = "the text from the # on is skipped as a comment; if it is data, put the field in quotes";
    return mark;
  }
  return end;
}

void FieldSplitter::CheckPlain(std::string_view field, size_t column) {
  if (field.empty()) return;
  if (dialect_.quotes == Dialect::Quotes::kAroundEveryName && column < names_ && !IsNeverQuoted(field, dialect_)) {
    Refuse(absl::StrCat(Quoted(field),
                        " has no quotes, unlike the names of the first rows; pass --format tsv if quotes ",
                        "are part of the names, or --format csv if they are not"));
  }
  if (dialect_.quotes == Dialect::Quotes::kLiteral && column < names_ && field.starts_with('"') &&
      (field.ends_with('"') || field.rfind('"') == 0)) {
    remark_ = "the quotes are read as part of the name; pass --format csv if they are not, or --format tsv if they are";
  }
  const auto is_separator = [](char byte) { return byte == ',' || byte == ';'; };
  if (dialect_.SplitsAtBlanks() && column < names_ && (is_separator(field.front()) || is_separator(field.back()))) {
    Doubt(field, "end or begin with a separator, which the first rows lack");
  }
}

// A separator between two brackets or two quotes may be part of a name. Tabs are in no names, so with them only a field
// that begins like a quoted one is in doubt.
void FieldSplitter::CheckPairs(std::string_view field) {
  const std::array<int64_t, 5> counts = CountPairs(field);
  if (((counts[0] & 1) | counts[1] | counts[2] | counts[3] | counts[4]) == 0) return;
  const bool by_tabs = dialect_.separator == '\t';
  const auto note = [&](size_t kind, bool opens, bool closes) {
    if (closes && opened_[kind] != nullptr) RefuseCutName({std::exchange(opened_[kind], nullptr), field.end()});
    if (opens) opened_[kind] = field.begin();
  };
  const bool odd_quotes = counts[0] % 2 == 1;
  note(0, odd_quotes && (!by_tabs || field.starts_with('"')), odd_quotes && (!by_tabs || field.ends_with('"')));
  if (by_tabs) return;
  for (size_t kind = 1; kind < counts.size(); ++kind) note(kind, counts[kind] > 0, counts[kind] < 0);
}

void FieldSplitter::RefuseCutName(std::string_view name) {
  const bool by_arrow = dialect_.separator == Dialect::kArrow;
  // Blanks on one side of an arrow have a message of their own.
  if (!fault_.empty() || (by_arrow && !HasArrow(name))) return;
  cuts_a_name_ = true;
  Refuse(absl::StrCat(
      Quoted(name), " could be one name, or be cut at its ", by_arrow ? "arrow" : dialect_.Noun(),
      dialect_.separator == '\t' ? "; pass --format csv if quotes protect tabs" : "; put one name in quotes",
      ", or pass --format ", dialect_.FormatName(), " to cut it"));
}

// In `New York<TAB>Rome`, the space may be part of a name.
void FieldSplitter::CheckBlanks(const Fields& fields) {
  if (tabs_after_ == 0 || fields.size() < 3 || (IsNumber(fields[0]) && IsNumber(fields[1]))) return;
  const uint64_t gaps = fields.size() > 64 ? ~uint64_t{0} : (uint64_t{1} << (fields.size() - 1)) - 1;
  if ((tabs_after_ & gaps) == 0 || (tabs_after_ & 3) == 3) return;
  Refuse(
      "this row has both tabs and spaces between its words; pass --format tsv if names hold the spaces, or "
      "--format blanks if they separate");
}

void FieldSplitter::Refuse(std::string_view cause) {
  if (fault_.empty()) fault_ = cause;
}

void FieldSplitter::Doubt(std::string_view text, std::string_view other_meaning) {
  if (!fault_.empty()) return;
  fault_ = absl::StrCat(Quoted(text), " could be data, or ", other_meaning,
                        "; if it is data, put the field in quotes or ", "pass --format ", dialect_.FormatName());
}

std::string AsCsvField(std::string_view name) {
  std::string field = EscapeFormula(name);
  return NeedsQuotes(field) ? AsQuotedField(field) : field;
}

std::string AsQuotedField(std::string_view name) {
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

}  // namespace knaster::formats
