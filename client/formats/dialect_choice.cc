#include "client/formats/dialect_choice.h"

#include <algorithm>
#include <deque>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

// How many lines decide the separator and may hold a title. Titles are a few lines at most.
constexpr size_t kSampleLines = 32;

// R and some spreadsheets put every name in quotes. Taking those off cannot make two names one.
bool QuotesEveryName(char separator, const Sample& sample) {
  FieldSplitter splitter({.separator = separator, .quotes = Dialect::Quotes::kAroundEveryName}, SIZE_MAX);
  Fields fields;
  bool any = false;
  for (const std::string_view line : sample.lines) {
    if (separator == '\t' && !absl::StrContains(line, '\t')) continue;
    if (!splitter.Split(line, fields)) return false;
    any |= absl::StrContains(line, '"');
  }
  return any;
}

Dialect DialectWith(char separator, const Sample& sample, const ReadOptions& options) {
  Dialect dialect{.separator = separator, .stated = options.format.has_value() && IsDialect(*options.format)};
  if (dialect.stated && options.format != Format::kCsv) dialect.quotes = Dialect::Quotes::kLiteral;
  if (!dialect.stated && separator == '\t') {
    dialect.quotes = QuotesEveryName(separator, sample) ? Dialect::Quotes::kAroundEveryName : Dialect::Quotes::kLiteral;
  }
  dialect.has_bare_names = dialect.SplitsAtBlanks() && !QuotesEveryName(Dialect::kBlanks, sample);
  return dialect;
}

// As in `a;b;0,5`.
bool HasOnlyDecimalCommas(std::string_view line) {
  const Fields fields = absl::StrSplit(line, ';');
  return fields.size() > 1 && std::ranges::all_of(fields, [](std::string_view field) {
           return !absl::StrContains(field, ',') || IsNumber(field);
         });
}

// How well one separator fits the sample.
struct Trial {
  Trial(Dialect tried, const Sample& sample, const TableKind& kind) : dialect(tried) {
    // Even where the dialect is stated, a separator within brackets speaks against it.
    tried.stated = false;
    FieldSplitter splitter(tried, kind.names);
    Fields fields;
    for (const std::string_view line : sample.lines) {
      const bool clean = splitter.Split(line, fields);
      // A leading pipe marks a table as in Markdown, whose line `|---|---|` would pass for a row.
      const bool is_drawn = dialect.separator == '|' && absl::StripLeadingAsciiWhitespace(line).starts_with('|');
      const bool enough = !is_drawn && fields.size() >= std::max<size_t>(2, kind.required.size());
      widest = std::max(widest, fields.size());
      has_header |= enough && rows == 0 && kind.columns_of_header != nullptr && kind.columns_of_header(fields);
      const bool fits = enough && !splitter.cuts_a_name() && (kind.is_row == nullptr || kind.is_row(fields)) &&
                        !SplitsWithinFields(line, fields, kind);
      is_row.push_back(fits);
      if (!fits) continue;
      if (rows++ == 0) width = fields.size();
      even &= clean && fields.size() == width;
      readable &= clean && fields.size() <= kind.most_fields;
    }
  }

  // Whether the separator is more likely part of the line's fields, or of the space between them.
  bool SplitsWithinFields(std::string_view line, const Fields& fields, const TableKind& kind) const {
    if (dialect.separator == ',') return HasOnlyDecimalCommas(line);
    // As in `a,<TAB>b`.
    if (dialect.separator == '\t') return fields[0].ends_with(',');
    // Two names such as `sp|P69905|HBA_HUMAN` have more pipes than any row without a header.
    return dialect.separator == '|' && !has_header && fields.size() > kind.most_fields;
  }

  Dialect dialect;
  std::vector<bool> is_row;
  size_t rows = 0;
  size_t width = 0;
  // Whether all those rows have that width, and no fault.
  bool even = true;
  // Whether they would all be read without a header.
  bool readable = true;
  bool has_header = false;
  // Of any line.
  size_t widest = 0;
};

// A file whose extension names a separator that it does not have is judged by its content.
std::string SeparatorsToTry(const Input& input, const Sample& sample, const ReadOptions& options,
                            const TableKind& kind) {
  if (options.format == Format::kTsv) return "\t";
  if (options.format == Format::kPipes) return "|";
  if (options.format == Format::kBlanks) return {Dialect::kBlanks};
  if (options.format == Format::kArrows) return {Dialect::kArrow};
  if (sample.separator.has_value()) return {*sample.separator};
  if (options.format == Format::kCsv) return ",;\t";
  const std::string& extension = input.extension();
  const std::string_view named = extension == ".tsv" || extension == ".tab" ? "\t" : extension == ".csv" ? "\t;," : "";
  const auto has_one = [&](std::string_view line) {
    return absl::StripAsciiWhitespace(line).find_first_of(named) != std::string_view::npos;
  };
  return std::string(std::ranges::any_of(sample.lines, has_one) ? named : kind.separators);
}

absl::Status Ambiguous(const Input& input, const Sample& sample, const Dialect& one, const Dialect& other) {
  // --format csv tries commas first.
  const auto way_out = [&](const Dialect& dialect) {
    return dialect.separator == ';' && other.separator == ',' ? "begin the file with the line sep=;"
                                                              : absl::StrCat("pass --format ", dialect.FormatName());
  };
  return input.ErrorAt(sample.lines[0].begin(), absl::StrCat("the fields could be separated by ", one.Noun(), " or by ",
                                                             other.Noun(), "; ", way_out(one), " or ", way_out(other)));
}

}  // namespace

Sample TakeSample(std::string_view text, const TableKind& kind) {
  Sample sample{.text = text};
  Lines lines(text);
  // Spreadsheets name their separator in such a line.
  if (const std::string_view first = Lines(text).Next().value_or("");
      first.size() == 5 && absl::StartsWithIgnoreCase(first, "sep=") && absl::StrContains("\t;,| ", first[4])) {
    sample.separator = first[4];
    lines.Next();
    sample.text = lines.rest();
  }
  std::deque<std::string_view> comments;
  std::vector<std::string_view> marked;
  for (auto line = lines.Next(); line.has_value() && sample.lines.size() < kSampleLines; line = lines.Next()) {
    const std::string_view trimmed = absl::StripLeadingAsciiWhitespace(*line);
    if (trimmed.find_first_not_of(" \t,;\"") == std::string_view::npos) continue;
    if (!MayBeComment(trimmed, kind)) {
      if (kind.ignores == nullptr || !kind.ignores(trimmed)) sample.lines.push_back(*line);
    } else if (sample.lines.empty() && trimmed.starts_with('#')) {
      comments.push_back(trimmed);
      if (comments.size() > kSampleLines) comments.pop_front();
      if (marked.size() < kSampleLines && !BeginsWithCommentMark(trimmed)) marked.push_back(*line);
    }
  }
  sample.comments_above.assign(comments.begin(), comments.end());
  if (sample.lines.empty()) sample.lines = std::move(marked);
  return sample;
}

absl::StatusOr<Dialect> ChooseDialect(const Input& input, const Sample& sample, const ReadOptions& options,
                                      const TableKind& kind) {
  std::vector<Trial> trials;
  for (const char separator : SeparatorsToTry(input, sample, options, kind)) {
    trials.emplace_back(DialectWith(separator, sample, options), sample, kind);
  }
  // A title is a row under no separator, and has no say.
  size_t rows = 0;
  for (size_t line = 0; line < sample.lines.size(); ++line) {
    rows += std::ranges::any_of(trials, [&](const Trial& trial) { return trial.is_row[line]; }) ? 1 : 0;
  }
  auto best =
      std::ranges::find_if(trials, [&](const Trial& trial) { return trial.has_header || 2 * trial.rows > rows; });
  if (best == trials.end()) {
    // The rows will be refused, and the separator that fits most of them gives the best message.
    return std::ranges::max(trials, {}, [](const Trial& trial) { return std::pair(trial.rows, trial.widest); }).dialect;
  }
  // Names may hold commas, semicolons and pipes, but hardly tabs.
  if (best->has_header || best->dialect.stated || !absl::StrContains(",;|", best->dialect.separator))
    return best->dialect;
  for (auto rival = best + 1; rival != trials.end(); ++rival) {
    if (rival->has_header) return rival->dialect;
    if (rival->rows < rows) continue;
    if (rival->dialect.separator == ',' && rival->even != (best->even && best->rows == rows)) {
      if (rival->even) best = rival;
    } else if (rival->dialect.separator == ',' || rival->even || rival->readable) {
      return Ambiguous(input, sample, best->dialect, rival->dialect);
    }
  }
  return best->dialect;
}

}  // namespace knaster::formats
