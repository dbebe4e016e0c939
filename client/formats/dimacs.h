// Graphs of the DIMACS and PACE challenges: a line `p PROBLEM NODES EDGES`, and then an edge a line.
#pragma once

#include "client/formats/graph_file.h"

namespace knaster::formats {

// Whether such a line, with a known problem, follows the comments at the top.
bool HasDimacsBanner(const Input& input);

// `a U V` is an arc. `e U V`, and PACE's bare `U V`, lead both ways. Weights and `n` lines are ignored.
absl::StatusOr<GraphFile> ReadDimacs(const Input& input);

// `graph` is in CSR form. It is written as a problem of shortest paths in which each arc has length 1.
void WriteDimacs(const client::GraphView& graph, Output& output);

}  // namespace knaster::formats
