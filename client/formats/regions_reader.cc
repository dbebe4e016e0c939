// The text is cut at line ends into a share for each thread. Most lines are a plain name and two runs of digits, and
// are read in one pass; any other goes through the general splitter, which also explains what is wrong with it.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <numeric>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/huge_pages.h"
#include "base/status_macros.h"
#include "client/formats/csv.h"
#include "client/formats/name_table.h"
#include "client/formats/region_layout.h"
#include "client/formats/regions.h"
#include "client/formats/threads.h"

namespace knaster::formats {
namespace {

constexpr size_t kLeastBytesPerThread = 1 << 20;

bool EndsLine(char byte) { return byte == '\n' || byte == '\r'; }

// At least the rows that the text holds.
size_t CountLineEnds(std::string_view text) {
  size_t count = 1;
  // Sums of 8 bits stay in vectors.
  for (size_t begin = 0; begin < text.size(); begin += 128) {
    uint8_t ends = 0;
    for (size_t i = begin, end = std::min(text.size(), begin + 128); i < end; ++i) {
      ends += static_cast<int>(text[i] == '\n') |
              (static_cast<int>(text[i] == '\r') & static_cast<int>(text[i + 1] != '\n'));
    }
    count += ends;
  }
  return count;
}

// Up to 10 digits. The input's padding lets it read a word past the text.
bool ReadDigits(const char*& at, uint64_t& value) {
  uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  word ^= 0x3030303030303030;
  const uint64_t not_digits = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
  const int digits = std::countr_zero(not_digits) / 8;
  if (digits == 0) return false;
  // Neighbours are joined into numbers of 2, 4 and 8 digits.
  word <<= 8 * (8 - digits);
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  value = (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
  at += digits;
  for (int more = 0; digits == 8 && more < 2 && *at >= '0' && *at <= '9'; ++more) value = value * 10 + (*at++ - '0');
  return true;
}

class Share {
 public:
  Share(const Input& input, const RegionLayout& layout, std::string_view text)
      : input_(input),
        layout_(layout),
        text_(text),
        separator_(layout.separator),
        is_csv_(IsCsvTable(input, layout.separator)),
        splitter_(/*comments=*/layout.separator == FieldSplitter::kAnySeparator) {
    for (int byte = 0; byte < 256; ++byte) {
      const bool separates =
          byte == separator_ || (separator_ == FieldSplitter::kAnySeparator && (byte == ',' || byte == ';'));
      is_plain_[byte] = byte > ' ' && byte < 0x7F && byte != '"' && byte != '#' && !separates;
    }
  }

  void Count() { room_ = CountLineEnds(text_); }

  void Read(client::Regions& regions, size_t first) {
    first_ = first;
    pattern_ = regions.pattern.data() + first;
    start_ = regions.start.data() + first;
    end_ = regions.end.data() + first;
    const bool may_be_plain = layout_.columns == kBedColumns;
    for (const char* at = text_.begin(); at < text_.end() && status_.ok();) {
      const char* line = at;
      const bool done = may_be_plain && ReadPlainRow(at);
      while (at < text_.end() && !EndsLine(*at)) ++at;
      if (!done) status_ = ReadLine({line, std::min(at, text_.end())});
      at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    }
  }

  // Gives the patterns their places in `names`, which is sorted.
  void Renumber(const std::vector<std::string>& names) {
    std::vector<uint32_t> places;
    for (const std::string& name : names_.CopyNames())
      places.push_back(std::ranges::lower_bound(names, name) - names.begin());
    for (size_t row = 0; row < rows_; ++row) pattern_[row] = places[pattern_[row]];
  }

  size_t room() const { return room_; }
  size_t first() const { return first_; }
  size_t rows() const { return rows_; }
  const NameTable& names() const { return names_; }
  const absl::Status& status() const { return status_; }

 private:
  std::string_view PatternOf(std::string_view field) const { return is_csv_ ? UnescapeFormula(field) : field; }

  // It never moves `at` past the line's end.
  bool ReadPlainRow(const char*& at) {
    const char* name = at;
    while (is_plain_[static_cast<uint8_t>(*at)]) ++at;
    const std::string_view pattern = PatternOf({name, at});
    uint64_t start = 0;
    uint64_t end = 0;
    const auto read_field = [&](uint64_t& value) {
      if (*at != separator_) return false;
      return ReadDigits(++at, value);
    };
    if (pattern.empty() || !read_field(start) || !read_field(end)) return false;
    if ((!EndsLine(*at) && *at != separator_) || start > end || end > UINT32_MAX) return false;
    Add(names_.Add(pattern).id, start, end);
    return true;
  }

  absl::Status ReadLine(std::string_view line) {
    if (HoldsNoRegion(line)) return absl::OkStatus();
    if (!splitter_.Split(line, separator_, fields_)) return input_.ErrorAt(line.begin(), "a quote is not closed");
    const size_t needed = std::ranges::max(layout_.columns) + 1;
    if (fields_.size() < needed) splitter_.Split(line, FieldSplitter::kAnySeparator, fields_);
    for (const size_t column : layout_.columns) {
      if (column < fields_.size()) KNASTER_RETURN_IF_ERROR(input_.CheckText(fields_[column], line.begin()));
    }
    if (fields_.size() < needed) {
      return input_.ErrorAt(line.begin(),
                            absl::StrCat("expected a pattern, a start and an end, but found ", Quoted(line)));
    }
    const std::string_view pattern = PatternOf(fields_[layout_.columns[0]]);
    if (pattern.empty()) return input_.ErrorAt(line.begin(), "the pattern is empty");
    KNASTER_ASSIGN_OR_RETURN(const uint32_t start, Position("start", fields_[layout_.columns[1]], line));
    KNASTER_ASSIGN_OR_RETURN(const uint32_t end, Position("end", fields_[layout_.columns[2]], line));
    if (start > end) return input_.ErrorAt(line.begin(), absl::StrCat("the start ", start, " is past the end ", end));
    Add(names_.Add(pattern).id, start, end);
    return absl::OkStatus();
  }

  // Spreadsheets and R write 800 as 800.0 and 8e02.
  absl::StatusOr<uint32_t> Position(const char* what, std::string_view field, std::string_view line) const {
    if (field.size() > 4 && field[field.size() - 4] == '.' && field.find_first_of("eE") == std::string_view::npos) {
      return input_.ErrorAt(line.begin(), absl::StrCat("the point in the ", what, " ", Quoted(field),
                                                       " may separate thousands; write a plain whole number"));
    }
    double value = 0;
    if (absl::SimpleAtod(field, &value) && value >= 0 && value <= UINT32_MAX && value == std::floor(value)) {
      return static_cast<uint32_t>(value);
    }
    const bool may_be_header = rows_ == 0 && first_ == 0 && !IsNumber(field) && !layout_.has_known_header;
    return input_.ErrorAt(
        line.begin(), absl::StrCat("the ", what, " ", Quoted(field), " is not a whole number from 0 to ", UINT32_MAX,
                                   may_be_header ? "; if this line is a header, pass --header" : ""));
  }

  void Add(uint32_t pattern, uint32_t start, uint32_t end) {
    pattern_[rows_] = pattern;
    start_[rows_] = start;
    end_[rows_++] = end;
  }

  const Input& input_;
  const RegionLayout& layout_;
  const std::string_view text_;
  const char separator_;
  const bool is_csv_;
  std::array<bool, 256> is_plain_{};
  FieldSplitter splitter_;
  std::vector<std::string_view> fields_;
  NameTable names_;
  size_t room_ = 0;
  size_t first_ = 0;
  size_t rows_ = 0;
  uint32_t* pattern_ = nullptr;
  uint32_t* start_ = nullptr;
  uint32_t* end_ = nullptr;
  absl::Status status_;
};

std::deque<Share> CutIntoShares(const Input& input, const RegionLayout& layout) {
  const size_t bytes = std::max(kLeastBytesPerThread, layout.rows.size() / ThreadCount());
  std::deque<Share> shares;
  for (std::string_view rest = layout.rows; !rest.empty();) {
    const size_t size = std::min(rest.size() - 1, rest.find_first_of("\n\r", bytes)) + 1;
    shares.emplace_back(input, layout, rest.substr(0, size));
    rest.remove_prefix(size);
  }
  return shares;
}

}  // namespace

absl::StatusOr<client::Regions> ReadRegions(const Input& input, const ReadOptions& options) {
  const RegionLayout layout = FindRegionLayout(input, options.header);
  std::deque<Share> shares = CutIntoShares(input, layout);
  InParallel(shares.size(), [&](size_t i) { shares[i].Count(); });
  std::vector<size_t> firsts = {0};
  for (const Share& share : shares) firsts.push_back(firsts.back() + share.room());

  client::Regions regions;
  const std::array columns = {&regions.pattern, &regions.start, &regions.end};
  InParallel(shares.size() > 1 ? columns.size() : 0, [&](size_t i) {
    ReserveHugePages(*columns[i], firsts.back());
    columns[i]->resize(firsts.back());
  });
  for (auto* column : columns) column->resize(firsts.back());
  InParallel(shares.size(), [&](size_t i) { shares[i].Read(regions, firsts[i]); });

  std::vector<std::string>& names = regions.pattern_names;
  for (const Share& share : shares) {
    KNASTER_RETURN_IF_ERROR(share.status());
    std::ranges::move(share.names().CopyNames(), std::back_inserter(names));
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  InParallel(shares.size(), [&](size_t i) { shares[i].Renumber(names); });
  for (auto* column : columns) {
    size_t rows = 0;
    for (const Share& share : shares) {
      std::memmove(column->data() + rows, column->data() + share.first(), share.rows() * sizeof(uint32_t));
      rows += share.rows();
    }
    column->resize(rows);
  }
  if (!regions.pattern.empty() && absl::EqualsIgnoreCase(names[regions.pattern.back()], "total")) {
    options.warn(absl::StrCat(input.name(), ": the last row looks like a total, but is read as a region"));
  }
  return regions;
}

}  // namespace knaster::formats
