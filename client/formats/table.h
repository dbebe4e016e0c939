// A table's dialect and header, which are chosen once from its first lines. docs/formats.md gives the rules.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/dialect.h"
#include "client/formats/input.h"

namespace knaster::formats {

using Columns = std::vector<size_t>;

// What tables of one kind hold.
struct TableKind {
  // What each field that every row has is called in a message, as in "the source". The first `names` fields hold
  // names, which may be more than are required.
  std::span<const std::string_view> required;
  size_t names = 2;
  // For a message, as in "two fields".
  std::string_view expected;
  // Without a header, a row may have this many fields, or with `open_ended` as many as the first row.
  size_t most_fields = 2;
  bool open_ended = false;
  // What else a file may be whose rows have too few fields or too many. It follows a message.
  std::string_view other_format;
  // The separators to try, in order.
  std::string_view separators = "\t;, ";
  // Where the required fields stand, if these fields are a header. Null when there is never a header.
  std::optional<Columns> (*columns_of_header)(const Fields&) = nullptr;
  // Whether fields, of which there are enough, look like a row. Null when all do.
  bool (*is_row)(const Fields&) = nullptr;
  // Lines to skip, beside comments. May be null.
  bool (*ignores)(std::string_view line) = nullptr;
  // Whether `% ` begins a comment.
  bool percent_comments = true;
  // Whether all of a row must be UTF-8, and not only its required fields.
  bool all_text = true;
};

// What a header calls the two fields of a row that is a pair.
using Headings = std::pair<std::string_view, std::string_view>;

// The columns of the leftmost pair of headings that `header` has.
std::optional<Columns> ColumnsOfPair(const Fields& header, std::span<const Headings> headings);

// For a table of edges or of pairs of classes.
std::optional<Columns> ColumnsOfEnds(const Fields& header);
bool IsRowOfEnds(const Fields& fields);

// The column with this heading, in any letter case.
std::optional<size_t> ColumnNamed(const Fields& header, std::string_view name);

struct Table {
  const Input* input;
  const TableKind* kind;
  Dialect dialect;
  // Whether formulas are escaped. Its name may not say so, as on standard input.
  bool is_csv = false;

  // Empty when there is none.
  std::vector<std::string> header;
  // The header's line, if only its words say that it is one, so that it could be a row as well.
  std::string_view guessed_header;
  // Of the required fields.
  Columns columns;
  // The text after the header, and where the first row begins that has no # in front.
  std::string_view rows;
  const char* first_row = nullptr;
  size_t most_fields = 0;

  // What the first rows are like, by which a comment is told from a row that begins with #.
  size_t widest_row = 0;
  bool names_are_numbers = false;

  Fields HeaderFields() const { return {header.begin(), header.end()}; }
  // How many fields there are up to the last name.
  size_t NameFields() const;
};

// `text` is the part of `input` that holds the table. Both it and `kind` must outlive the result.
absl::StatusOr<Table> OpenTable(const Input& input, std::string_view text, const ReadOptions& options,
                                const TableKind& kind);

// The error for a guessed header whose words are names in other rows.
absl::Status HeaderCouldBeRow(const Table& table);

// Whether the line, less its padding, begins with # or is a comment of `kind` that begins with %.
bool MayBeComment(std::string_view text, const TableKind& kind);

}  // namespace knaster::formats
