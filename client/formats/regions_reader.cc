// The text is cut at line ends into a share for each thread. Most lines are a plain name and two runs of digits, and
// are read in one pass; any other goes the general way, which also explains what is wrong with it.
#include <algorithm>
#include <cstring>
#include <deque>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/huge_pages.h"
#include "base/status_macros.h"
#include "client/formats/digits.h"
#include "client/formats/name_table.h"
#include "client/formats/region_layout.h"
#include "client/formats/region_records.h"
#include "client/formats/regions.h"
#include "client/formats/row_reader.h"
#include "client/formats/text.h"
#include "client/formats/threads.h"

namespace knaster::formats {
namespace {

bool EndsLine(char byte) { return byte == '\n' || byte == '\r'; }

class RegionShare {
 public:
  RegionShare(const RegionLayout& layout, std::string_view text)
      : layout_(layout), text_(text), separator_(layout.table.dialect.separator), table_rows_(layout.table, {}) {
    for (int byte = '!'; byte <= '~'; ++byte) {
      is_plain_[byte] = byte != separator_ && !absl::StrContains("\"'#,;", static_cast<char>(byte));
    }
  }

  void Count() { room_ = CountLines(text_); }

  void Read(client::Regions& regions, size_t first) {
    first_ = first;
    pattern_ = regions.pattern.data() + first;
    start_ = regions.start.data() + first;
    end_ = regions.end.data() + first;
    const Table& table = layout_.table;
    const bool may_be_plain = (layout_.format == Format::kRegions || layout_.format == Format::kCsv) &&
                              table.columns == Columns{0, 1, 2} &&
                              table.dialect.quotes != Dialect::Quotes::kAroundEveryName;
    // Under a header, a row with more fields has to be counted.
    const bool may_go_on = layout_.format == Format::kRegions || table.most_fields == SIZE_MAX;
    const ByteSet line_ends("\n\r");
    for (const char* at = text_.begin(); at < text_.end() && findings().ok();) {
      const char* line = at;
      const bool done = may_be_plain && ReadPlainRow(at, may_go_on);
      at = std::min(at, text_.end());
      if (!EndsLine(*at)) at = line_ends.Find({at, text_.end()});
      if (!done) ReadLine({line, at});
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
  Findings& findings() { return table_rows_.findings(); }

 private:
  // It never moves `at` past the line's end.
  bool ReadPlainRow(const char*& at, bool may_go_on) {
    const char* name = at;
    while (is_plain_[static_cast<uint8_t>(*at)]) ++at;
    const std::string_view pattern(name, at);
    uint64_t start = 0;
    uint64_t end = 0;
    const auto read_field = [&](uint64_t& value) {
      if (*at != separator_) return false;
      return ReadDigits(++at, value);
    };
    if (pattern.empty() || !read_field(start) || !read_field(end)) return false;
    if ((!EndsLine(*at) && (*at != separator_ || !may_go_on)) || start > end || end > UINT32_MAX) return false;
    Add(names_.Add(pattern).id, start, end);
    return true;
  }

  // Nothing for a line that holds no region.
  std::optional<absl::StatusOr<RegionRecord>> RecordOf(std::string_view line) {
    if (layout_.format == Format::kCsv) {
      if (!table_rows_.Take(line)) return std::nullopt;
      return RegionOfFields(table_rows_.required(0), table_rows_.required(1), table_rows_.required(2));
    }
    const std::string_view text = absl::StripLeadingAsciiWhitespace(line);
    if (text.empty() || IsBrowserLine(text)) return std::nullopt;
    if (text.starts_with('#')) {
      if (layout_.format == Format::kRegions && !BeginsWithCommentMark(text) && RegionOfBedLine(text).ok()) {
        findings().Warn(line.begin(),
                        "this line is skipped as a comment, though it could be a row; if it is one, pass --format tsv");
      }
      return std::nullopt;
    }
    if (layout_.format == Format::kVcf) return RegionOfVcfLine(line);
    return layout_.format == Format::kGff ? RegionOfGffLine(line) : RegionOfBedLine(line);
  }

  void ReadLine(std::string_view line) {
    const std::optional<absl::StatusOr<RegionRecord>> found = RecordOf(line);
    if (!found.has_value()) return;
    const absl::StatusOr<RegionRecord>& record = *found;
    if (!record.ok()) {
      const Table& table = layout_.table;
      const bool may_be_header = line.begin() == table.first_row && table.header.empty() &&
                                 absl::StrContains(record.status().message(), "whole number from");
      return findings().Refuse(
          line.begin(),
          !IsText(line)
              ? kNotText
              : absl::StrCat(
                    record.status().message(),
                    may_be_header ? "; if this line is a header, pass --header, or for VCF or GFF, --format" : ""));
    }
    const auto [id, is_new] = names_.Add(record->pattern);
    if (is_new && !IsText(record->pattern)) findings().Refuse(line.begin(), kNotText);
    if (is_new && layout_.format == Format::kRegions && record->pattern.size() > 1 &&
        record->pattern.starts_with('"') && record->pattern.ends_with('"')) {
      findings().Warn(line.begin(), "the quotes are read as part of the pattern; pass --format csv if they are not");
    }
    Add(id, record->start, record->end);
  }

  void Add(uint32_t pattern, uint32_t start, uint32_t end) {
    pattern_[rows_] = pattern;
    start_[rows_] = start;
    end_[rows_++] = end;
  }

  const RegionLayout& layout_;
  const std::string_view text_;
  const char separator_;
  std::array<bool, 256> is_plain_{};
  RowReader table_rows_;
  NameTable names_;
  size_t room_ = 0;
  size_t first_ = 0;
  size_t rows_ = 0;
  uint32_t* pattern_ = nullptr;
  uint32_t* start_ = nullptr;
  uint32_t* end_ = nullptr;
};

}  // namespace

absl::StatusOr<client::Regions> ReadRegions(const Input& input, const ReadOptions& options) {
  KNASTER_ASSIGN_OR_RETURN(const RegionLayout layout, FindRegionLayout(input, options));
  std::deque<RegionShare> shares;
  for (const std::string_view text : CutIntoShares(layout.table.rows)) shares.emplace_back(layout, text);
  InParallel(shares.size(), [&](size_t i) { shares[i].Count(); });
  std::vector<size_t> firsts = {0};
  for (const RegionShare& share : shares) firsts.push_back(firsts.back() + share.room());

  client::Regions regions;
  const std::array columns = {&regions.pattern, &regions.start, &regions.end};
  InParallel(shares.size() > 1 ? columns.size() : 0, [&](size_t i) {
    ReserveHugePages(*columns[i], firsts.back());
    columns[i]->resize(firsts.back());
  });
  for (auto* column : columns) column->resize(firsts.back());
  InParallel(shares.size(), [&](size_t i) { shares[i].Read(regions, firsts[i]); });

  std::vector<std::string>& names = regions.pattern_names;
  Findings findings;
  for (RegionShare& share : shares) {
    findings.Append(share.findings());
    std::ranges::move(share.names().CopyNames(), std::back_inserter(names));
  }
  KNASTER_RETURN_IF_ERROR(findings.Report(input, options));
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  InParallel(shares.size(), [&](size_t i) { shares[i].Renumber(names); });
  for (auto* column : columns) {
    size_t rows = 0;
    for (const RegionShare& share : shares) {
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
