#include "client/formats/table.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "client/formats/dialect_choice.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

constexpr Headings kEndHeadings[] = {{"from", "to"}, {"src", "dst"}, {"source", "target"}};

// "1 2" is two fields that a different separator failed to split, not a name.
bool IsSeveralNumbers(std::string_view field) {
  const Fields words = absl::StrSplit(field, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  return words.size() > 1 && std::ranges::all_of(words, IsNumber);
}

// Finds the header among the first lines, and notes what the rows below it are like.
class HeaderFinder {
 public:
  HeaderFinder(Table& table, const Sample& sample, const ReadOptions& options)
      : table_(table), kind_(*table.kind), sample_(sample), options_(options), splitter_(table.dialect) {
    for (const std::string_view line : sample.lines) splitter_.Split(line, rows_.emplace_back());
  }

  absl::Status Find() {
    if (kind_.columns_of_header != nullptr && options_.header.value_or(true) && !TakeCommentedHeader()) {
      KNASTER_RETURN_IF_ERROR(FindPlainHeader());
    }
    const std::span<const Fields> rows = std::span(rows_).subspan(first_row_);
    table_.first_row = rows.empty() ? table_.rows.begin() : sample_.lines[first_row_].begin();
    table_.widest_row = std::max({Widest(first_row_), table_.header.size(), kind_.required.size()});
    table_.names_are_numbers = table_.header.empty() && !rows.empty() && std::ranges::all_of(rows, HasNumbers);
    if (table_.most_fields == 0) {
      table_.most_fields =
          std::max({kind_.most_fields, table_.header.size(), kind_.open_ended && !rows.empty() ? rows[0].size() : 0});
    }
    return absl::OkStatus();
  }

 private:
  static bool HasNumbers(const Fields& row) { return row.size() >= 2 && IsNumber(row[0]) && IsNumber(row[1]); }

  size_t Widest(size_t first) const {
    size_t widest = 0;
    for (size_t row = first; row < rows_.size(); ++row) widest = std::max(widest, rows_[row].size());
    return widest;
  }

  // With blanks, a title such as "Edges from A to B" has the right words too, but more of them than the rows below.
  bool IsHeader(const Fields& fields, size_t next_row) const {
    const std::optional<Columns> columns = kind_.columns_of_header(fields);
    if (!columns.has_value()) return false;
    return table_.dialect.separator != Dialect::kBlanks || *columns == table_.columns ||
           fields.size() <= Widest(next_row);
  }

  void Take(const Fields& header, std::string_view line) {
    table_.header.assign(header.begin(), header.end());
    table_.columns = kind_.columns_of_header(header).value_or(table_.columns);
    table_.rows = {line.end(), table_.rows.end()};
  }

  // As in `#chrom,start,end`. After `# ` and with blanks between them, the words are too likely to be prose.
  bool TakeCommentedHeader() {
    Fields fields;
    for (const std::string_view line : sample_.comments_above) {
      if (BeginsWithCommentMark(line) && (table_.dialect.separator == Dialect::kBlanks || kind_.names > 1)) continue;
      splitter_.Split(line.substr(1), fields);
      if (!IsHeader(fields, 0)) continue;
      Take(fields, line);
      if (!sample_.lines.empty() && sample_.lines[0].begin() <= line.begin()) first_row_ = 1;
      return true;
    }
    return false;
  }

  void TakeRow(size_t row) {
    Take(rows_[row], sample_.lines[row]);
    first_row_ = row + 1;
    // Other words may be a title, which says nothing of the columns.
    if (kind_.columns_of_header(rows_[row]).has_value()) table_.most_fields = table_.header.size();
    if (!options_.header.has_value()) table_.guessed_header = sample_.lines[row];
  }

  // Above a header there may be a title, whose lines are no rows.
  absl::Status FindPlainHeader() {
    for (size_t row = 0; row < rows_.size(); ++row) {
      if (rows_[row].size() < kind_.required.size()) {
        // A header may be typed with another separator than the rows below it.
        Fields words = absl::StrSplit(sample_.lines[row], absl::ByAnyChar(" \t,;"), absl::SkipEmpty());
        if (words.size() > Widest(row + 1) || !IsHeader(words, row + 1)) continue;
        rows_[row] = std::move(words);
      }
      if (options_.header.has_value() || IsHeader(rows_[row], row + 1)) {
        TakeRow(row);
        return absl::OkStatus();
      }
      if (kind_.is_row == nullptr || kind_.is_row(rows_[row])) return LookBelowFirstRow(row);
    }
    return absl::OkStatus();
  }

  absl::Status LookBelowFirstRow(size_t first) {
    for (size_t row = first + 1; row < rows_.size(); ++row) {
      if (!IsHeader(rows_[row], row + 1) || SharesAName(row)) continue;
      return table_.input->ErrorAt(sample_.lines[row].begin(),
                                   "this looks like a header, but has rows above it; if those are a title, begin each "
                                   "with \"# \", and otherwise pass --no-header");
    }
    if (kind_.names > 1 && !table_.dialect.stated && HasUnknownHeadings(first)) {
      TakeRow(first);
      options_.warn(table_.input->MessageAt(
          sample_.lines[first].begin(),
          absl::StrCat(Quoted(sample_.lines[first]), " is skipped as a header, since it is unlike the rows below it; ",
                       "--header or --no-header says whether it is one")));
    }
    return absl::OkStatus();
  }

  // As in `u,v` above numbers, or `caller,callee,kind`.
  bool HasUnknownHeadings(size_t first) const {
    const Fields& top = rows_[first];
    const std::span<const Fields> below = std::span(rows_).subspan(first + 1);
    if (below.empty() || IsNumber(top[0]) || IsNumber(top[1])) return false;
    if (below.size() >= 2 && std::ranges::all_of(below, HasNumbers)) return true;
    const auto has_it_too = [&](const Fields& row) { return row.size() > 2 && row[2] == top[2]; };
    return top.size() > 2 && (ColumnNamed(top, "kind") == 2 || ColumnNamed(top, "weight") == 2) &&
           !SharesAName(first) && std::ranges::none_of(below, has_it_too);
  }

  // An edge from `source` to `target` is connected to others, and a header is not.
  bool SharesAName(size_t row) const {
    for (size_t other = 0; other < rows_.size(); ++other) {
      const std::span<const std::string_view> names =
          std::span(rows_[other]).first(std::min(kind_.names, rows_[other].size()));
      if (other != row && std::ranges::find_first_of(names, rows_[row]) != names.end()) return true;
    }
    return false;
  }

  Table& table_;
  const TableKind& kind_;
  const Sample& sample_;
  const ReadOptions& options_;
  FieldSplitter splitter_;
  std::vector<Fields> rows_;
  size_t first_row_ = 0;
};

}  // namespace

std::optional<size_t> ColumnNamed(const Fields& header, std::string_view name) {
  for (size_t column = 0; column < header.size(); ++column) {
    if (absl::EqualsIgnoreCase(header[column], name)) return column;
  }
  return std::nullopt;
}

std::optional<Columns> ColumnsOfPair(const Fields& header, std::span<const Headings> headings) {
  std::optional<Columns> leftmost;
  for (const auto& [first_name, second_name] : headings) {
    const std::optional<size_t> first = ColumnNamed(header, first_name);
    const std::optional<size_t> second = ColumnNamed(header, second_name);
    if (first.has_value() && second.has_value() && (!leftmost.has_value() || *first < leftmost->front())) {
      leftmost = {*first, *second};
    }
  }
  return leftmost;
}

std::optional<Columns> ColumnsOfEnds(const Fields& header) { return ColumnsOfPair(header, kEndHeadings); }

bool IsRowOfEnds(const Fields& fields) {
  return fields.size() >= 2 && !IsSeveralNumbers(fields[0]) && !IsSeveralNumbers(fields[1]);
}

size_t Table::NameFields() const {
  return kind->names > columns.size() ? kind->names : std::ranges::max(std::span(columns).first(kind->names)) + 1;
}

absl::Status HeaderCouldBeRow(const Table& table) {
  return table.input->ErrorAt(
      table.guessed_header.begin(),
      absl::StrCat(Quoted(table.guessed_header), " could be a header or a row, since other rows ",
                   "have such a name; pass --header or --no-header"));
}

// Network archives begin comments with "% ". Without the blank it is a name, as in LLVM's %1.
bool MayBeComment(std::string_view text, const TableKind& kind) {
  return text.starts_with('#') || (kind.percent_comments && (text.starts_with("% ") || text == "%"));
}

absl::StatusOr<Table> OpenTable(const Input& input, std::string_view text, const ReadOptions& options,
                                const TableKind& kind) {
  Table table{.input = &input, .kind = &kind, .columns = Columns(kind.required.size()), .rows = text};
  std::iota(table.columns.begin(), table.columns.end(), 0);
  const Sample sample = TakeSample(text, kind);
  table.rows = sample.text;
  KNASTER_ASSIGN_OR_RETURN(table.dialect, ChooseDialect(input, sample, options, kind));
  table.is_csv = table.dialect.separator == ',' || table.dialect.separator == ';' || input.extension() == ".csv";
  KNASTER_RETURN_IF_ERROR(HeaderFinder(table, sample, options).Find());
  return table;
}

}  // namespace knaster::formats
