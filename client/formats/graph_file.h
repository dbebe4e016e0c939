// A graph as any of its formats gives it.
#pragma once

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/columns.h"
#include "client/formats/input.h"
#include "client/formats/interner.h"
#include "client/formats/output.h"

namespace knaster::formats {

// Kind names that no edge has. They travel with the image, so that a later search can be refused instead of being
// answered as if the file had no such column.
inline constexpr char kKindsDropped[] = "(kinds dropped)";
inline constexpr char kSitesDropped[] = "(sites dropped)";

struct GraphFile {
  // Moves `nodes` there.
  void PutNamesInGraph();

  // At first without the names of its nodes, which cost more to copy and to send than the edges.
  client::Graph graph;
  // In order of first appearance. Null when the nodes are numbered.
  std::unique_ptr<Interner> nodes;
  // Whether each edge is there in both directions.
  bool undirected = false;
  // Why kinds or sites were dropped, with the line. That is an error only for a caller who needs them.
  absl::Status kinds_status;
  absl::Status sites_status;
};

// `format` is that of a graph.
absl::StatusOr<GraphFile> ReadGraph(const Input& input, Format format, const ReadOptions& options = {});

// Refuses more names than a graph can have.
absl::Status CheckNameCount(const Input& input, const Interner& nodes);

// Adds the reverse of each edge but a loop, with the same kind. The graph has no sites.
void AddReverseEdges(client::Graph& graph);

// `graph` is in CSR form. Only an edge list has kinds and sites, and it loses the nodes without edges. Only it and an
// adjacency list have names. kCsv and kTsv are edge lists.
absl::Status WriteGraph(const client::GraphView& graph, Format format, Output& output);

}  // namespace knaster::formats
