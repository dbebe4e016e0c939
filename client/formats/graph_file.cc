#include "client/formats/graph_file.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/huge_pages.h"
#include "base/status_macros.h"
#include "client/formats/adjacency_list.h"
#include "client/formats/csr_json.h"
#include "client/formats/dimacs.h"
#include "client/formats/edge_labels.h"
#include "client/formats/edge_list.h"
#include "client/formats/matrix_market.h"
#include "client/formats/metis.h"

namespace knaster::formats {
namespace {

absl::StatusOr<GraphFile> ReadAsWritten(const Input& input, Format format, const ReadOptions& options) {
  if (format == Format::kKonect) return ReadKonect(input, options);
  if (format == Format::kAdjacencyList) return ReadAdjacencyList(input, options);
  if (format == Format::kMatrixMarket) return ReadMatrixMarket(input);
  if (format == Format::kDimacs) return ReadDimacs(input);
  if (format == Format::kMetis) return ReadMetis(input);
  if (format != Format::kCsrJson) return ReadEdgeList(input, options);
  GraphFile file;
  KNASTER_ASSIGN_OR_RETURN(file.graph, ReadCsrJson(input));
  return file;
}

absl::Status CsrToEdgeList(const Input& input, client::Graph& graph) {
  if (graph.offsets.front() != 0 || graph.offsets.back() != graph.targets.size() ||
      !std::ranges::is_sorted(graph.offsets)) {
    return absl::InvalidArgumentError(absl::StrCat(input.name(), ": row_ptr must rise from 0 to the number of edges"));
  }
  graph.node_count = graph.offsets.size() - 1;
  for (size_t node = 1; node < graph.offsets.size(); ++node) graph.sources.resize(graph.offsets[node], node - 1);
  graph.offsets.clear();
  return absl::OkStatus();
}

}  // namespace

void GraphFile::PutNamesInGraph() {
  if (nodes != nullptr) graph.node_names = nodes->CopyNames();
  nodes.reset();
}

absl::StatusOr<GraphFile> ReadGraph(const Input& input, Format format, const ReadOptions& options) {
  KNASTER_ASSIGN_OR_RETURN(GraphFile file, ReadAsWritten(input, format, options));
  if (!options.undirected || file.undirected) return file;
  if (!file.graph.offsets.empty()) KNASTER_RETURN_IF_ERROR(CsrToEdgeList(input, file.graph));
  if (!file.graph.sites.empty()) {
    DropSites(
        absl::InvalidArgumentError(absl::StrCat(input.name(), ": an undirected edge is neither a call nor a return")),
        file);
  }
  AddReverseEdges(file.graph);
  file.undirected = true;
  return file;
}

absl::Status CheckNameCount(const Input& input, const Interner& nodes) {
  return nodes.size() < Interner::kMostNames ? absl::OkStatus()
                                             : input.ErrorAtEnd("there are more nodes than can have names");
}

void AddReverseEdges(client::Graph& graph) {
  const size_t count = graph.targets.size();
  const auto with_reverse = [&](const std::vector<uint32_t>& forward, const std::vector<uint32_t>& backward) {
    std::vector<uint32_t> both;
    ReserveHugePages(both, 2 * forward.size());
    for (size_t edge = 0; edge < count && !forward.empty(); ++edge) {
      both.push_back(forward[edge]);
      if (graph.sources[edge] != graph.targets[edge]) both.push_back(backward[edge]);
    }
    return both;
  };
  graph.kinds = with_reverse(graph.kinds, graph.kinds);
  std::vector<uint32_t> sources = with_reverse(graph.sources, graph.targets);
  graph.targets = with_reverse(graph.targets, graph.sources);
  graph.sources = std::move(sources);
}

absl::Status WriteGraph(const client::GraphView& graph, Format format, Output& output) {
  if (format == Format::kAdjacencyList) return WriteAdjacencyList(graph, output);
  if (format == Format::kMetis) return WriteMetis(graph, output);
  if (format == Format::kMatrixMarket) {
    WriteMatrixMarket(graph, output);
  } else if (format == Format::kDimacs) {
    WriteDimacs(graph, output);
  } else if (format == Format::kKonect) {
    WriteKonect(graph, output);
  } else if (format == Format::kCsrJson) {
    WriteCsrJson(graph, output);
  } else {
    return WriteEdgeList(graph, format == Format::kCsv ? ',' : '\t', output);
  }
  return absl::OkStatus();
}

}  // namespace knaster::formats
