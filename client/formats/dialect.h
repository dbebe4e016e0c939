// How a table writes its fields, and how a line is cut into them. docs/formats.md gives the rules.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace knaster::formats {

using Fields = std::vector<std::string_view>;

struct Dialect {
  // Any run of spaces and tabs.
  static constexpr char kBlanks = ' ';
  // As in `a -> b`.
  static constexpr char kArrow = '>';

  enum class Quotes : uint8_t { kLiteral, kOptional, kAroundEveryName };

  bool SplitsAtBlanks() const { return separator == kBlanks || separator == kArrow; }
  // As in "commas".
  std::string_view Noun() const;
  // The value of --format that states it.
  std::string_view FormatName() const;

  // One of the above, a tab, a comma, a semicolon or a pipe.
  char separator = kBlanks;
  Quotes quotes = Quotes::kOptional;
  // By --format. Whatever could mean two things is then data. Otherwise it is refused.
  bool stated = false;
  // Whether the first rows have names without quotes, so that quotes which protect nothing may be part of a name.
  bool has_bare_names = false;
};

// Whether `text` begins with a run of # that a blank or the end follows.
bool BeginsWithCommentMark(std::string_view text);

// Fields point into the line, or into the splitter where quotes had to be undone.
class FieldSplitter {
 public:
  // The first `names` fields of a row are those in which no comment may begin.
  explicit FieldSplitter(Dialect dialect, size_t names = 2) : dialect_(dialect), names_(names) {}

  // Leaves out a comment and empty fields at the end. False when the line does not fit the dialect, or could be read in
  // two ways. `fields` then has the plainest reading.
  bool Split(std::string_view line, Fields& fields);

  // Why the last line was refused, with the way out.
  const std::string& fault() const { return fault_; }
  // Whether that was for a separator between quotes or brackets.
  bool cuts_a_name() const { return cuts_a_name_; }
  // What the user should know of a line that was not refused, or empty.
  std::string_view remark() const { return remark_; }

 private:
  bool IsPadding(char byte) const;
  bool Separates(char byte) const;
  size_t SkipPadding(size_t at) const;
  void SplitAtSeparators(Fields& fields);
  void SplitAtArrow(Fields& fields);
  // These two take the field at `at`, and return where it ends.
  size_t TakeQuoted(size_t at, Fields& fields);
  size_t TakePlain(size_t at, Fields& fields);
  // Where a comment begins within the plain field from `begin` to `end`, or `end`.
  size_t FindComment(size_t begin, size_t end, size_t column);
  void CheckPlain(std::string_view field, size_t column);
  void CheckPairs(std::string_view field);
  void RefuseCutName(std::string_view name);
  void CheckBlanks(const Fields& fields);
  void Refuse(std::string_view cause);
  // The same, where --format would make `text` part of a name.
  void Doubt(std::string_view text, std::string_view other_meaning);

  Dialect dialect_;
  size_t names_;
  std::deque<std::string> unquoted_;

  // The rest is about the current line.
  std::string_view line_;
  std::string fault_;
  bool cuts_a_name_ = false;
  std::string_view remark_;
  // For quotes and for each kind of bracket, the field that left one open.
  std::array<const char*, 5> opened_{};
  // Bit i is set when a tab follows field i.
  uint64_t tabs_after_ = 0;
};

// A name as a field of a table with commas, which no spreadsheet runs.
std::string AsCsvField(std::string_view name);

// In quotes, with those within it doubled.
std::string AsQuotedField(std::string_view name);

}  // namespace knaster::formats
