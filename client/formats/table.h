// Rows of at least two fields, as people type them and spreadsheets save them. docs/formats.md gives the rules.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/input.h"
#include "client/formats/text.h"

namespace knaster::formats {

// Cuts lines into fields. These point into the line, or into the splitter where quotes had to be undone.
class FieldSplitter {
 public:
  // Blanks, commas and semicolons all separate.
  static constexpr char kAnySeparator = ' ';

  // With `comments`, a # at the start of a line or after a blank ends the line.
  explicit FieldSplitter(bool comments = true) : comments_(comments) {}

  // Leaves out a comment and empty fields at the end. False when a quote is not closed.
  bool Split(std::string_view line, char separator, std::vector<std::string_view>& fields);

 private:
  bool CommentBegins(std::string_view line, size_t i) const;
  bool FieldEndsAt(std::string_view line, size_t i, char separator) const;
  size_t EndOfPlainField(std::string_view line, size_t begin, char separator) const;
  std::string_view Unquote(std::string_view inner);

  bool comments_;
  std::deque<std::string> unquoted_;
};

// A name as a field that FieldSplitter reads back. With commas as the separator, no spreadsheet runs it.
std::string AsField(std::string_view name, char separator);

// Whether the table is one whose formulas are escaped. Its name may not say so, as on standard input.
bool IsCsvTable(const Input& input, char separator);

// What a header calls the two fields that every row has.
using Headings = std::pair<std::string_view, std::string_view>;

inline constexpr Headings kEdgeHeadings[] = {{"from", "to"}, {"src", "dst"}, {"source", "target"}};

struct TableKind {
  std::span<const Headings> headings = kEdgeHeadings;
  // Then `% 2` is a row about the name `%`, and no comment.
  bool second_is_number = false;
};

// Whether a first row of an edge list with this field might be a header.
bool IsHeaderWord(std::string_view field);

// The column with this heading, in any letter case.
std::optional<size_t> ColumnNamed(const std::vector<std::string_view>& header, std::string_view name);

// Fields stay valid for as long as both the reader and its input live.
class TableReader {
 public:
  // Chooses the separator, and moves past a header and any title above it.
  TableReader(const Input& input, const ReadOptions& options, TableKind kind = {});

  // Moves to the next row. False at the end.
  absl::StatusOr<bool> Next();

  // Empty when the table has none.
  const std::vector<std::string_view>& header() const { return header_; }
  size_t field_count() const { return fields_.size(); }
  // Empty past the end of the row.
  std::string_view field(size_t column) const { return column < fields_.size() ? fields_[column] : ""; }
  // The two fields that every row has: its first two, or those that the header calls from and to.
  std::string_view from() const { return field(pair_columns_[0]); }
  std::string_view to() const { return field(pair_columns_[1]); }
  size_t column_after_pair() const { return std::max(pair_columns_[0], pair_columns_[1]) + 1; }
  // Where the row begins in the input.
  const char* position() const { return position_; }

 private:
  struct SampleRow {
    std::string_view line;
    Lines following;
  };

  std::optional<std::array<size_t, 2>> PairColumns(const std::vector<std::string_view>& header) const;
  bool IsHeader(const std::vector<std::string_view>& fields) const;
  bool IsPercentComment(std::string_view text) const;
  std::optional<std::string_view> NextLine(Lines& lines);
  std::vector<std::string_view> Fields(std::string_view line, char separator);
  char ChooseSeparator(const std::vector<SampleRow>& sample);
  void SkipHeader(const std::vector<SampleRow>& sample, const ReadOptions& options);
  void WarnOfOddFirstRow(const std::vector<SampleRow>& sample, const ReadOptions& options);

  const Input& input_;
  TableKind kind_;
  Lines lines_;
  // If not, each row is checked, since comments may hold anything.
  bool all_text_;
  FieldSplitter splitter_;
  char separator_ = FieldSplitter::kAnySeparator;
  bool is_csv_ = false;
  bool names_have_spaces_ = false;
  std::array<size_t, 2> pair_columns_ = {0, 1};
  std::vector<std::string_view> header_;
  std::vector<std::string_view> fields_;
  const char* position_ = nullptr;
};

}  // namespace knaster::formats
