#include "client/formats/region_layout.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "client/formats/dialect_choice.h"
#include "client/formats/region_records.h"
#include "client/formats/regions.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

std::optional<size_t> ColumnOf(const Fields& header, std::initializer_list<std::string_view> headings) {
  for (const std::string_view heading : headings) {
    if (const std::optional<size_t> column = ColumnNamed(header, heading)) return column;
  }
  return std::nullopt;
}

std::optional<size_t> PatternColumn(const Fields& header) {
  return ColumnOf(header, {"pattern", "pattern_id", "chrom", "chromosome", "chr", "contig", "seqname", "seqnames"});
}

std::optional<Columns> ColumnsOfRegions(const Fields& header) {
  const auto start = ColumnOf(header, {"start", "chromStart", "chrom_start", "begin"});
  const auto end = ColumnOf(header, {"end", "chromEnd", "chrom_end", "stop"});
  if (!start.has_value() || !end.has_value() || header.size() < 3) return std::nullopt;
  size_t first_other = 0;
  while (first_other == *start || first_other == *end) ++first_other;
  return Columns{PatternColumn(header).value_or(first_other), *start, *end};
}

bool IsRegionRow(const Fields& fields) { return fields.size() >= 3 && IsNumber(fields[1]) && IsNumber(fields[2]); }

constexpr std::string_view kRegionFields[] = {"the pattern", "the start", "the end"};
constexpr TableKind kRegionTable = {.required = kRegionFields,
                                    .names = 1,
                                    .expected = "a pattern, a start and an end",
                                    .most_fields = SIZE_MAX,
                                    .separators = "\t ;,",
                                    .columns_of_header = ColumnsOfRegions,
                                    .is_row = IsRegionRow,
                                    .ignores = IsBrowserLine,
                                    .percent_comments = false,
                                    .all_text = false};

Fields WordsOf(std::string_view line) { return absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty()); }

bool IsGffRow(std::string_view line) {
  const Fields fields = absl::StrSplit(line, '\t');
  return fields.size() >= 8 && !IsNumber(fields[2]) && IsNumber(fields[3]) && IsNumber(fields[4]) &&
         fields[6].size() == 1 && absl::StrContains("+-.?", fields[6]);
}

bool HasGffRows(const Sample& sample) { return !sample.lines.empty() && IsGffRow(sample.lines[0]); }

// Whether the rows could be regions, and as edges would not join: no target is the source of another. A few bad rows do
// not make a graph of them.
bool HasBedRows(const Sample& sample) {
  absl::flat_hash_set<std::string_view> patterns;
  std::vector<std::string_view> starts;
  size_t rows = 0;
  size_t regions = 0;
  for (const std::string_view line : sample.lines) {
    Fields words = absl::StrSplit(line, '\t');
    if (!IsRegionRow(words)) words = absl::StrSplit(line, absl::ByAnyChar(" \t,;\""), absl::SkipEmpty());
    if (rows == 0 && ColumnsOfRegions(words) == Columns{0, 1, 2}) continue;
    ++rows;
    if (words.size() < 3) continue;
    patterns.insert(words[0]);
    if (words[1] != words[0]) starts.push_back(words[1]);
    regions += RegionOfFields(words[0], words[1], words[2]).ok() ? 1 : 0;
  }
  return regions > 0 && 4 * regions >= 3 * rows &&
         std::ranges::none_of(starts, [&](std::string_view start) { return patterns.contains(start); });
}

Format FormatOfRegions(const Input& input, const ReadOptions& options) {
  if (options.format.has_value() && IsRegions(*options.format)) return *options.format;
  const std::optional<Format> banner = RegionsBanner(input);
  if (banner.has_value() && banner != Format::kRegions) return *banner;
  const std::optional<Format> named = FormatOfExtension(input.extension());
  if (named.has_value() && IsRegions(*named)) return *named;
  return HasGffRows(TakeSample(input.text(), kRegionTable)) ? Format::kGff : Format::kRegions;
}

// GFF3 may end with the sequences themselves.
std::string_view WithoutFasta(std::string_view text) {
  for (size_t at = text.find("##FASTA"); at != std::string_view::npos; at = text.find("##FASTA", at + 1)) {
    if (at == 0 || text[at - 1] == '\n' || text[at - 1] == '\r') return text.substr(0, at);
  }
  return text;
}

}  // namespace

bool IsBrowserLine(std::string_view line) {
  if (!absl::StartsWithIgnoreCase(line, "track") && !absl::StartsWithIgnoreCase(line, "browser")) return false;
  // A pattern may have such a name too, or begin with one.
  for (const char* separators : {"\t", ";", ",", " \t"}) {
    const Fields fields = absl::StrSplit(line, absl::ByAnyChar(separators), absl::SkipEmpty());
    if (IsRegionRow(fields) && !absl::StrContains(fields[0], '=')) return false;
  }
  const Fields words = WordsOf(line.substr(0, line.find_first_of(",;")));
  const bool has_keyword = absl::EqualsIgnoreCase(words[0], "track") || absl::EqualsIgnoreCase(words[0], "browser");
  const Fields cells = absl::StrSplit(line, absl::ByAnyChar("\t,;"));
  return has_keyword && !ColumnsOfRegions(cells).has_value() && (words.size() < 2 || !IsNumber(words[1]));
}

std::optional<Format> RegionsBanner(const Input& input) {
  Lines lines(input.text());
  for (auto line = lines.Next(); line.has_value(); line = lines.Next()) {
    if (absl::StartsWithIgnoreCase(*line, "##fileformat=VCF") ||
        absl::StartsWithIgnoreCase(*line, "#CHROM\tPOS\tID\tREF")) {
      return Format::kVcf;
    }
    if (absl::StartsWithIgnoreCase(*line, "##gff-version")) return Format::kGff;
    const bool has_setting =
        line->starts_with("browser position ") || (line->starts_with("track ") && absl::StrContains(*line, '='));
    if (has_setting && IsBrowserLine(*line)) return Format::kRegions;
    if (!line->empty() && !line->starts_with('#')) break;
  }
  return std::nullopt;
}

absl::StatusOr<RegionLayout> FindRegionLayout(const Input& input, const ReadOptions& options) {
  const Format format = FormatOfRegions(input, options);
  if (format != Format::kRegions) {
    const std::string_view rows = format == Format::kGff ? WithoutFasta(input.text()) : input.text();
    return RegionLayout{format, {.input = &input, .kind = &kRegionTable, .columns = {0, 1, 2}, .rows = rows}};
  }
  KNASTER_ASSIGN_OR_RETURN(Table table, OpenTable(input, input.text(), options, kRegionTable));
  const Dialect& dialect = table.dialect;
  const bool by_blanks = dialect.separator == '\t' || dialect.separator == Dialect::kBlanks;
  const bool is_named_table = input.extension() == ".tsv" || input.extension() == ".csv";
  // BED has no quotes, and no header but a comment.
  const std::string_view first_row = Lines({table.first_row, table.rows.end()}).Next().value_or("");
  const bool has_quotes = dialect.quotes == Dialect::Quotes::kAroundEveryName ||
                          (dialect.separator == Dialect::kBlanks && first_row.starts_with('"'));
  const bool has_header = table.most_fields == table.header.size() || table.columns != Columns{0, 1, 2};
  const bool is_bed =
      by_blanks && !dialect.stated && !has_quotes && !has_header && !(is_named_table && dialect.separator == '\t');
  return RegionLayout{is_bed ? Format::kRegions : Format::kCsv, std::move(table)};
}

bool LooksLikeRegions(const Input& input, const ReadOptions& options) {
  const Sample sample = TakeSample(input.text(), kRegionTable);
  if (HasGffRows(sample)) return true;
  const auto is_chromosome = [](std::string_view line) {
    return line.size() > 3 && line.starts_with("chr") && !absl::ascii_islower(line[3]);
  };
  if (!options.format.has_value() && std::ranges::all_of(sample.lines, is_chromosome) && HasBedRows(sample))
    return true;
  // An edge list may have columns called start and end too.
  const absl::StatusOr<Table> table = OpenTable(input, input.text(), {.format = options.format}, kRegionTable);
  return table.ok() && PatternColumn(table->HeaderFields()).has_value() &&
         !ColumnsOfEnds(table->HeaderFields()).has_value();
}

bool MayBeRegions(const Input& input) {
  return FormatOfExtension(input.extension()) != Format::kEdgeList &&
         HasBedRows(TakeSample(input.text(), kRegionTable));
}

}  // namespace knaster::formats
