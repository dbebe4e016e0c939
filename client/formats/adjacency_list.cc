#include "client/formats/adjacency_list.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/attributes.h"
#include "client/formats/edge_labels.h"
#include "client/formats/numbered_edges.h"
#include "client/formats/row_reader.h"

namespace knaster::formats {
namespace {

constexpr std::string_view kAdjacencyFields[] = {"the node"};
constexpr TableKind kAdjacencyTable = {.required = kAdjacencyFields,
                                       .names = SIZE_MAX,
                                       .expected = "a node",
                                       .most_fields = SIZE_MAX,
                                       .is_row = IsRowOfEnds};

// The banner is the command line, the time and the graph's name.
std::optional<std::string_view> TextAfterBanner(const Input& input) {
  Lines lines(input.text());
  for (const std::string_view start : {"#", "# GMT ", "#"}) {
    if (!lines.Next().value_or("").starts_with(start)) return std::nullopt;
  }
  return lines.rest();
}

// One thread's rows.
struct AdjacencyShare {
  // For each name that was added, whether it began a row.
  std::vector<bool> is_source;
  Findings findings;
};

void ReadPlainRows(const Table& table, std::string_view text, Interner::Share& nodes, AdjacencyShare& share) {
  RowReader rows(table, text);
  std::vector<bool> is_source;
  while (rows.Next()) {
    for (const std::string_view name : rows.fields()) {
      if (name.empty()) rows.Refuse("a target is empty");
      if (IsAttributes(name)) rows.Refuse("this row has attributes; for an edge list, pass --format edges");
      nodes.Add(name);
    }
    is_source.push_back(true);
    is_source.resize(is_source.size() + rows.fields().size() - 1);
  }
  nodes.Flush();
  share = {std::move(is_source), rows.findings()};
}

// The attributes of the line of a target, or empty.
std::string_view AttributesOf(const RowReader& rows) {
  const std::string_view last = rows.fields().back();
  return rows.fields().size() == 2 && IsAttributes(last) ? last : "";
}

bool IsMultiline(const Table& table) {
  RowReader rows(table, table.rows);
  while (rows.Next() && rows.fields().size() == 2) {
    if (!AttributesOf(rows).empty()) return true;
    if (rows.field(1) != "0" && !(rows.Next() && !AttributesOf(rows).empty())) return false;
    if (!AttributesOf(rows).empty()) return true;
  }
  return false;
}

// A node's lines belong together, so one thread reads them all.
void ReadMultilineRows(RowReader& rows, Interner::Share& nodes, EdgeLabels& labels, AdjacencyShare& share) {
  uint64_t awaited = 0;
  size_t edges = 0;
  while (rows.Next()) {
    nodes.Add(rows.field(0));
    share.is_source.push_back(awaited == 0);
    const std::string_view attributes = AttributesOf(rows);
    if (awaited == 0) {
      if (rows.fields().size() != 2 || !absl::SimpleAtoi(rows.field(1), &awaited)) {
        rows.Refuse("expected a node and the number of its targets");
      }
    } else if (attributes.empty()) {
      rows.Refuse("expected a target and its attributes");
    } else {
      --awaited;
      labels.Add(edges++, AttributeNamed(attributes, "kind"), AttributeNamed(attributes, "site"), rows.position());
    }
  }
  if (awaited > 0) rows.Refuse("the file is truncated: it ends before the targets of the last node do");
  nodes.Flush();
  labels.Finish(edges);
  share.findings = rows.findings();
}

absl::Status JoinRows(const Input& input, const ReadOptions& options, const std::vector<AdjacencyShare>& shares,
                      GraphFile& file) {
  Findings findings;
  for (const AdjacencyShare& share : shares) findings.Append(share.findings);
  KNASTER_RETURN_IF_ERROR(findings.Report(input, options));
  file.nodes->Finish();
  client::Graph& graph = file.graph;
  graph.node_count = file.nodes->size();
  uint32_t source = 0;
  for (size_t share = 0; share < shares.size(); ++share) {
    const std::vector<uint32_t> numbers = std::move(file.nodes->share(share).numbers());
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (shares[share].is_source[i]) {
        source = numbers[i];
        continue;
      }
      graph.sources.push_back(source);
      graph.targets.push_back(numbers[i]);
    }
  }
  return CheckNameCount(input, *file.nodes);
}

}  // namespace

bool HasNetworkXBanner(const Input& input) { return TextAfterBanner(input).has_value(); }

absl::StatusOr<GraphFile> ReadAdjacencyList(const Input& input, const ReadOptions& options) {
  if (input.text().empty()) return input.ErrorAtEnd("the file is empty");
  KNASTER_ASSIGN_OR_RETURN(const Table table,
                           OpenTable(input, TextAfterBanner(input).value_or(input.text()), options, kAdjacencyTable));
  const bool is_multiline = IsMultiline(table);
  const std::vector<std::string_view> texts = is_multiline ? std::vector{table.rows} : CutIntoShares(table.rows);
  GraphFile file{.nodes = std::make_unique<Interner>(texts.size())};
  std::vector<AdjacencyShare> shares(texts.size());
  if (!is_multiline) {
    InParallel(shares.size(), [&](size_t i) { ReadPlainRows(table, texts[i], file.nodes->share(i), shares[i]); });
    KNASTER_RETURN_IF_ERROR(JoinRows(input, options, shares, file));
    return file;
  }
  RowReader rows(table, table.rows);
  Interner sites(1);
  EdgeLabels labels(sites.share(0));
  ReadMultilineRows(rows, file.nodes->share(0), labels, shares[0]);
  KNASTER_RETURN_IF_ERROR(JoinRows(input, options, shares, file));
  EdgeLabels::Join(std::array<const EdgeLabels*, 1>{&labels}, sites, input, options, file);
  return file;
}

absl::Status WriteAdjacencyList(const client::GraphView& graph, Output& output) {
  for (const std::string& name : graph.node_names) {
    // NetworkX splits at every blank and cuts at every #. The others would make the file's dialect doubtful.
    if (!name.empty() && FitsALine(name) && name.find_first_of(" \t#,;\"") == std::string::npos && name != "%")
      continue;
    return absl::FailedPreconditionError(
        absl::StrCat("an adjacency list cannot hold the name ", Quoted(name), "; .tsv can"));
  }
  const auto append = [&](uint64_t node, std::string& text) {
    if (graph.node_names.empty()) return absl::StrAppend(&text, node + graph.first_node_number);
    text += graph.node_names[node];
  };
  WriteInParallel(NodeCountOfCsr(graph), output, [&](size_t begin, size_t end, std::string& text) {
    for (size_t node = begin; node < end; ++node) {
      append(node, text);
      for (uint64_t edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge)
        append(graph.targets[edge], text += ' ');
      text += '\n';
    }
  });
  return absl::OkStatus();
}

}  // namespace knaster::formats
