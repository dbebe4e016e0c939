#include "client/formats/edge_list_doubts.h"

#include <algorithm>
#include <vector>

#include "absl/strings/numbers.h"
#include "client/formats/row_reader.h"
#include "client/formats/text.h"

namespace knaster::formats {

// An adjacency list has one row a node, and what would be kinds are nodes. Weights may be the numbers of nodes too, but
// then all rows have one.
bool CouldBeAdjacencyList(const Table& table, const GraphFile& file) {
  std::vector<bool> has_row(file.nodes->size());
  for (const uint32_t source : file.graph.sources) {
    if (has_row[source]) return false;
    has_row[source] = true;
  }
  size_t thirds = 0;
  size_t nodes = 0;
  bool all_numbers = true;
  bool one_width = true;
  for (RowReader rows(table, table.rows); rows.Next();) {
    one_width &= rows.fields().size() == table.widest_row;
    if (rows.field(2).empty()) continue;
    ++thirds;
    nodes += file.nodes->Find(rows.field(2)).has_value() ? 1 : 0;
    all_numbers = all_numbers && IsNumber(rows.field(2));
  }
  return 2 * nodes >= thirds && nodes > 0 && !(all_numbers && one_width);
}

// A header with more words that only a header has is no row, but it may come twice where files were joined.
absl::Status CheckGuessedHeader(const Table& table, const Interner& nodes) {
  const auto is_node = [&](size_t column) {
    return column < table.header.size() && nodes.Find(table.header[column]).has_value();
  };
  if (table.guessed_header.empty() || std::ranges::none_of(table.columns, is_node)) return absl::OkStatus();
  const Fields header = table.HeaderFields();
  const bool has_more_words =
      ColumnNamed(header, "kind") || ColumnNamed(header, "site") || ColumnNamed(header, "weight");
  if (!has_more_words || !ColumnsOfEnds(header).has_value()) return HeaderCouldBeRow(table);
  Lines lines(table.rows);
  while (const std::optional<std::string_view> line = lines.Next()) {
    if (*line == table.guessed_header)
      return table.input->ErrorAt(line->begin(),
                                  "the header comes again; remove it, or pass --header if this is an edge");
  }
  return absl::OkStatus();
}

bool BeginsWithCounts(const GraphFile& file) {
  const Interner& names = *file.nodes;
  const client::Graph& graph = file.graph;
  const auto number_of = [&](uint32_t node) {
    uint64_t number = 0;
    return absl::SimpleAtoi(names[node], &number) ? number : UINT64_MAX;
  };
  if (graph.targets.size() < 3 || number_of(graph.targets[0]) != graph.targets.size() - 1) return false;
  const uint64_t nodes = number_of(graph.sources[0]);
  for (uint32_t node = 2; node < names.size(); ++node) {
    if (number_of(node) > nodes) return false;
  }
  return names.size() <= nodes + 2;
}

}  // namespace knaster::formats
