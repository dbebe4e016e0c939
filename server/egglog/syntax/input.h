// Reads the tab-separated rows of an `input` command. A file is cut into pieces, which threads can read side by side.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "server/egglog/syntax/tree.h"

namespace knaster::egglog {

struct InputPiece {
  // Whole lines of the file.
  std::string_view text;
  uint64_t rows = 0;
  // Row by row: the bits of each literal, or the place of a string in `strings`.
  std::vector<uint64_t> values;
  std::vector<std::string_view> strings;
  // The first line that is no row, if there is one.
  absl::Status status;
};

class InputReader {
 public:
  InputReader(const Origin& file, std::span<const Type> columns);

  // About `bytes` more of the file. Empty at its end.
  std::string_view NextLines(size_t bytes);

  // Fills in the rest from the piece's text. A blank line is skipped, unless it is a row of empty strings. A last
  // column of Unit may be left out.
  void Read(InputPiece& piece) const;

 private:
  absl::Status ReadLine(std::string_view line, InputPiece& piece) const;

  const Origin& file_;
  const std::span<const Type> columns_;
  const char line_end_;
  const bool has_only_strings_;
  std::string_view rest_;
};

// Whether `input` would read the field as that string: it has no tab or line end, and no white space at either end.
bool ReadsBack(std::string_view field);

}  // namespace knaster::egglog
