// Keeps a spreadsheet from running the cells of a .csv as formulas. Such a cell gets an apostrophe in front, as does
// one that would look as if it had got one, so that reading can undo it.
#pragma once

#include <string>
#include <string_view>

namespace knaster::formats {

// By its extension.
bool IsCsvPath(std::string_view path);

std::string EscapeFormula(std::string_view value);
std::string_view UnescapeFormula(std::string_view cell);

// The same for each cell of a text that comes in pieces, which may end anywhere. No other byte changes.
class FormulaEscaper {
 public:
  // Gives the lines that this piece completes.
  std::string Add(std::string_view piece);
  // Gives a last line that has no ending.
  std::string Finish();

 private:
  std::string unfinished_line_;
  bool in_quotes_ = false;
};

// Undoes FormulaEscaper.
std::string UnescapeFormulas(std::string_view text);

}  // namespace knaster::formats
