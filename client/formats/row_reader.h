// Reads the rows of a table, or of one thread's share of it. Every line is a row that fits the dialect, a comment, or
// an error.
#pragma once

#include <string_view>

#include "client/formats/byte_set.h"
#include "client/formats/findings.h"
#include "client/formats/table.h"

namespace knaster::formats {

// Fields stay valid for as long as both the reader and its input live.
class RowReader {
 public:
  // `text` is whole lines of `table.rows`.
  RowReader(const Table& table, std::string_view text);

  // Moves to the next row. False at the end, and after an error.
  bool Next();

  // Makes a line the current row. False when it is none, or is refused.
  bool Take(std::string_view line);

  const Fields& fields() const { return fields_; }
  // Empty past the end of the row.
  std::string_view field(size_t column) const { return column < fields_.size() ? fields_[column] : std::string_view(); }
  // One of the fields that every row has.
  std::string_view required(size_t index) const { return fields_[table_.columns[index]]; }
  // Where the row begins in the input.
  const char* position() const { return position_; }

  // Refuses the current row, and returns false.
  bool Refuse(std::string_view cause);
  Findings& findings() { return findings_; }

 private:
  bool SplitPlainRow();
  bool IsComment(std::string_view text);
  bool CheckRow(std::string_view line);
  bool RefuseWidth(std::string_view line);

  const Table& table_;
  std::string_view rest_;
  // If not, each row is checked, since comments may hold anything.
  const bool all_text_;
  const size_t least_fields_;
  // The separator, the line ends, and every byte that may have a meaning of its own.
  const ByteSet stops_;
  FieldSplitter splitter_;
  Fields fields_;
  const char* position_ = nullptr;
  Findings findings_;
};

}  // namespace knaster::formats
