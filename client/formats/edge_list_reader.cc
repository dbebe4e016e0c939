// The rows are cut into a share for each thread. Each thread splits its rows and hands the names to one Interner.
#include <algorithm>
#include <deque>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/huge_pages.h"
#include "base/status_macros.h"
#include "client/formats/attributes.h"
#include "client/formats/edge_labels.h"
#include "client/formats/edge_list.h"
#include "client/formats/edge_list_doubts.h"
#include "client/formats/metis.h"
#include "client/formats/row_reader.h"
#include "client/formats/text.h"
#include "client/formats/threads.h"

namespace knaster::formats {
namespace {

constexpr size_t kNoColumn = SIZE_MAX;
constexpr std::string_view kEdgeFields[] = {"the source", "the target"};
constexpr TableKind kEdgeTable = {.required = kEdgeFields,
                                  .expected = "two fields",
                                  .most_fields = 4,
                                  .open_ended = true,
                                  .other_format = "; for a list of neighbours, pass --format adjlist or --format metis",
                                  .separators = "\t>;,| ",
                                  .columns_of_header = ColumnsOfEnds,
                                  .is_row = IsRowOfEnds};

// They would be taken for the target.
constexpr std::string_view kLinks[] = {"->", "-->", "=>", "→", "--", "<-", "<->", "<-->", "←", "↔"};

struct LabelColumns {
  size_t kind = kNoColumn;
  size_t site = kNoColumn;
  // Whether the header says that the column of kinds holds weights.
  bool weighted = false;
};

LabelColumns FindLabelColumns(const Table& table) {
  const Fields header = table.HeaderFields();
  const auto is_weight = [&](size_t column) {
    return column < header.size() &&
           (absl::EqualsIgnoreCase(header[column], "weight") || absl::EqualsIgnoreCase(header[column], "weights"));
  };
  LabelColumns columns{.kind = ColumnNamed(header, "kind").value_or(table.NameFields())};
  columns.site = ColumnNamed(header, "site").value_or(std::max(columns.kind + 1, table.NameFields()));
  if (is_weight(columns.site)) columns.site = kNoColumn;
  columns.weighted = is_weight(columns.kind);
  if (columns.weighted || columns.kind == columns.site) columns.kind = kNoColumn;
  return columns;
}

// As in `Smith, J,b`: of the first two commas only one has a blank after it, as one within a name would.
bool HasOnePaddedComma(const Fields& fields) {
  const char* first = fields[0].end();
  const char* second = fields[1].end();
  return first[0] == ',' && second[0] == ',' && (first[1] == ' ') != (second[1] == ' ') && *fields[2].end() != ' ';
}

bool IsWord(std::string_view field) { return !field.empty() && !absl::ascii_isdigit(field[0]) && !IsNumber(field); }

// A row's third field that could be a kind, or the rest of names that were cut at blanks, as in `New York Boston`.
struct ThirdWord {
  std::string_view text;
  const char* position = nullptr;
  bool fourth_is_word = false;
};

// One thread's rows.
class EdgeRows {
 public:
  EdgeRows(const Table& table, std::string_view text, Interner::Share& nodes, Interner::Share& sites)
      : table_(table), text_(text), nodes_(nodes), labels_(sites) {}

  void Read(const LabelColumns& columns) {
    RowReader& rows = rows_.emplace(table_, text_);
    // Blank lines would make a count of lines reserve more than the shortest rows need.
    nodes_.Reserve(2 * std::min(CountLines(text_), text_.size() / 4 + 1));
    for (; rows.Next(); ++edges_) {
      nodes_.Add(rows.required(0));
      nodes_.Add(rows.required(1));
      if (rows.fields().size() > 2) ReadLabels(rows, columns);
    }
    nodes_.Flush();
    labels_.Finish(edges_);
    findings_ = rows.findings();
  }

  size_t edges() const { return edges_; }
  bool has_third_field() const { return long_rows_ > 0; }
  bool has_short_row() const { return long_rows_ < edges_; }
  const ThirdWord& first_third_word() const { return first_third_word_; }
  const EdgeLabels& labels() const { return labels_; }
  const Findings& findings() const { return findings_; }

 private:
  void ReadLabels(RowReader& rows, const LabelColumns& columns) {
    ++long_rows_;
    std::string_view kind = rows.field(columns.kind);
    std::string_view site = rows.field(columns.site);
    if (IsAttributes(kind)) {
      site = AttributeNamed(kind, "site");
      kind = AttributeNamed(kind, "kind");
    } else if (table_.header.empty()) {
      CheckForOtherShapes(rows);
      if (first_third_word_.position == nullptr) NoteThirdWord(rows);
    }
    labels_.Add(edges_, kind, site, rows.position());
  }

  void NoteThirdWord(const RowReader& rows) {
    const std::string_view third = rows.field(2);
    if (table_.dialect.separator != Dialect::kBlanks || DirectionOf(third) != 0 || !IsWord(third)) return;
    first_third_word_ = {third, rows.position(), IsWord(rows.field(3))};
  }

  void CheckForOtherShapes(RowReader& rows) const {
    const Fields& fields = rows.fields();
    if (IsAttributes(fields.back())) {
      rows.Refuse(
          "there are more than two names before the attributes; if names hold blanks, write the file with tabs");
    } else if (fields[1].size() <= 4 && !absl::ascii_isalnum(fields[1][0]) && !table_.dialect.stated &&
               std::ranges::count(kLinks, fields[1]) > 0) {
      rows.Refuse(absl::StrCat(Quoted(fields[1]), " could be a node, or join two; write every row as \"a -> b\", with ",
                               "--undirected for both ways, or pass --format ", table_.dialect.FormatName(),
                               " if it is a node"));
    } else if (table_.dialect.separator == ',' && !table_.dialect.stated && HasOnePaddedComma(fields)) {
      rows.Refuse(
          "the comma before the blank could be part of a name; put that name in quotes, or pass --format csv to cut "
          "it");
    } else if (fields.size() > kEdgeTable.most_fields) {
      rows.findings().Warn(rows.position(), "the fields after the fourth are ignored");
    }
  }

  // Aligned, so that no two threads write to one cache line.
  alignas(64) const Table& table_;
  const std::string_view text_;
  Interner::Share& nodes_;
  // It holds the text of the labels that had quotes.
  std::optional<RowReader> rows_;
  EdgeLabels labels_;
  size_t edges_ = 0;
  // Those with more than two fields.
  size_t long_rows_ = 0;
  ThirdWord first_third_word_;
  Findings findings_;
};

// NetworkX writes names with blanks as they are. Real kinds tend to stand in every row, and to be no nodes.
void WarnOfCutNames(const Input& input, const ReadOptions& options, const std::deque<EdgeRows>& shares,
                    const Interner& nodes) {
  const auto share =
      std::ranges::find_if(shares, [](const EdgeRows& rows) { return rows.first_third_word().position != nullptr; });
  if (share == shares.end()) return;
  const ThirdWord& word = share->first_third_word();
  if (word.fourth_is_word || nodes.Find(word.text).has_value() ||
      std::ranges::any_of(shares, &EdgeRows::has_short_row)) {
    options.warn(input.MessageAt(
        word.position, absl::StrCat(Quoted(word.text), " is read as a kind; if names hold blanks, write the file with ",
                                    "tabs, and otherwise pass --format edges")));
  }
}

void TakeEnds(const std::deque<EdgeRows>& shares, GraphFile& file) {
  file.nodes->Finish();
  file.graph.node_count = file.nodes->size();
  size_t edges = 0;
  for (const EdgeRows& share : shares) edges += share.edges();
  const auto take = [&](size_t end) {
    std::vector<uint32_t>& column = end == 0 ? file.graph.sources : file.graph.targets;
    ReserveHugePages(column, edges);
    for (size_t share = 0; share < shares.size(); ++share) {
      const std::vector<uint32_t>& numbers = file.nodes->share(share).numbers();
      for (size_t i = end; i < numbers.size(); i += 2) column.push_back(numbers[i]);
    }
  };
  if (shares.size() > 1) {
    InParallel(2, take);
  } else {
    for (const size_t end : {0, 1}) take(end);
  }
  for (size_t share = 0; share < shares.size(); ++share)
    std::vector<uint32_t>().swap(file.nodes->share(share).numbers());
}

// `has_labels` is false where further columns are known to be no kinds.
absl::StatusOr<GraphFile> ReadEdges(const Input& input, const ReadOptions& options, bool has_labels) {
  if (input.text().empty()) return input.ErrorAtEnd("the file is empty");
  KNASTER_ASSIGN_OR_RETURN(const Table table, OpenTable(input, input.text(), options, kEdgeTable));
  const LabelColumns columns = has_labels ? FindLabelColumns(table) : LabelColumns();
  const std::vector<std::string_view> texts = CutIntoShares(table.rows);
  GraphFile file{.nodes = std::make_unique<Interner>(texts.size())};
  Interner sites(texts.size());
  std::deque<EdgeRows> shares;
  for (size_t i = 0; i < texts.size(); ++i) shares.emplace_back(table, texts[i], file.nodes->share(i), sites.share(i));
  InParallel(shares.size(), [&](size_t i) { shares[i].Read(columns); });

  Findings findings;
  std::vector<const EdgeLabels*> labels;
  for (const EdgeRows& share : shares) {
    findings.Append(share.findings());
    labels.push_back(&share.labels());
  }
  KNASTER_RETURN_IF_ERROR(findings.Report(input, options));
  TakeEnds(shares, file);
  KNASTER_RETURN_IF_ERROR(CheckNameCount(input, *file.nodes));
  KNASTER_RETURN_IF_ERROR(CheckGuessedHeader(table, *file.nodes));
  const bool has_third_field = std::ranges::any_of(shares, &EdgeRows::has_third_field);
  const bool is_known = options.format.has_value() || FormatOfExtension(input.extension()) == Format::kEdgeList;
  if (!is_known && table.header.empty() && has_third_field && CouldBeAdjacencyList(table, file)) {
    return input.ErrorAt(
        table.first_row,
        "the third fields could be kinds, or further targets; pass --format edges or --format adjlist");
  }
  if (!options.format.has_value()) WarnOfCutNames(input, options, shares, *file.nodes);
  if (table.names_are_numbers && !options.header.has_value() && BeginsWithCounts(file)) {
    options.warn(input.MessageAt(table.first_row,
                                 "this row is read as an edge; if it counts the nodes and the edges, pass --header"));
  }
  if (columns.weighted || (!has_labels && has_third_field)) {
    DropKinds(input.ErrorAt(table.first_row, "the column after the nodes holds weights, not kinds"), file);
  }
  EdgeLabels::Join(labels, sites, input, options, file);
  return file;
}

// SNAP lists each edge of such a graph once.
bool HasUndirectedSnapBanner(const Input& input) {
  return absl::StartsWithIgnoreCase(input.text(), "# Undirected graph");
}

// "sym", "asym" or "bip", or empty.
std::string KonectStructure(const Input& input) {
  const std::string line = absl::AsciiStrToLower(Lines(input.text()).Next().value_or("").substr(0, 80));
  const Fields words = absl::StrSplit(line, absl::ByAnyChar("% \t"), absl::SkipEmpty());
  const bool is_banner = line.starts_with('%') && (words.size() == 2 || (words.size() == 1 && line.starts_with("% ")));
  return is_banner && (words[0] == "sym" || words[0] == "asym" || words[0] == "bip") ? std::string(words[0]) : "";
}

// The two sides of a bipartite graph are both numbered from 1.
void SeparateSides(GraphFile& file) {
  std::vector<std::string> right = file.nodes->CopyNames();
  for (std::string& name : right) name.insert(0, "r");
  auto nodes = std::make_unique<Interner>(1);
  client::Graph& graph = file.graph;
  for (size_t edge = 0; edge < graph.targets.size(); ++edge) {
    nodes->share(0).Add((*file.nodes)[graph.sources[edge]]);
    nodes->share(0).Add(right[graph.targets[edge]]);
  }
  nodes->share(0).Flush();
  nodes->Finish();
  const std::vector<uint32_t> ends = std::move(nodes->share(0).numbers());
  for (size_t edge = 0; edge < graph.targets.size(); ++edge) {
    graph.sources[edge] = ends[2 * edge];
    graph.targets[edge] = ends[2 * edge + 1];
  }
  graph.node_count = nodes->size();
  file.nodes = std::move(nodes);
}

}  // namespace

absl::StatusOr<GraphFile> ReadEdgeList(const Input& input, const ReadOptions& options) {
  if (!options.format.has_value() && FormatOfExtension(input.extension()) != Format::kEdgeList && IsMetis(input)) {
    return input.ErrorAt(input.text().begin(),
                         "this could be a METIS graph or an edge list; pass --format metis or --format edges");
  }
  KNASTER_ASSIGN_OR_RETURN(GraphFile file, ReadEdges(input, options, /*has_labels=*/true));
  file.undirected = HasUndirectedSnapBanner(input) && file.graph.sites.empty();
  if (file.undirected) AddReverseEdges(file.graph);
  return file;
}

bool HasKonectBanner(const Input& input) { return !KonectStructure(input).empty(); }

absl::StatusOr<GraphFile> ReadKonect(const Input& input, const ReadOptions& options) {
  const std::string structure = KonectStructure(input);
  if (structure.empty()) {
    return input.ErrorAt(
        input.text().begin(),
        "expected KONECT's first line, such as \"% sym unweighted\"; for a plain edge list, pass --format edges");
  }
  const ReadOptions by_blanks = {.format = Format::kBlanks, .header = false, .warn = options.warn};
  KNASTER_ASSIGN_OR_RETURN(GraphFile file, ReadEdges(input, by_blanks, /*has_labels=*/false));
  if (structure == "bip") SeparateSides(file);
  file.undirected = structure != "asym";
  if (file.undirected) AddReverseEdges(file.graph);
  return file;
}

}  // namespace knaster::formats
