// Edge lists: `from to [kind [site]]` on each line.
#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/columns.h"
#include "client/formats/input.h"
#include "client/formats/output.h"

namespace knaster::formats {

// The only kind name of a graph whose third column could not become kinds. It travels with the image, so that a later
// filter can be refused instead of being answered as if the file had no such column.
inline constexpr char kKindsDropped[] = "(kinds dropped)";

struct EdgeList {
  // Nodes are numbered in order of first appearance.
  client::Graph graph;
  // Why the kinds were dropped, with the line. That is an error only for a caller who needs them.
  absl::Status kinds_status;
};

absl::StatusOr<EdgeList> ReadEdgeList(const Input& input, const ReadOptions& options = {});

// `graph` is in CSR form. Nodes without edges are lost. With commas, formulas are escaped.
absl::Status WriteEdgeList(const client::GraphView& graph, char separator, Output& output);

}  // namespace knaster::formats
