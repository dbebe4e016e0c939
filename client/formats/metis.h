// METIS graphs: a line `NODES EDGES [FORMAT [WEIGHTS]]`, and then a line for each node with its neighbours.
#pragma once

#include "client/formats/graph_file.h"

namespace knaster::formats {

// Whether the first line that is no comment could be that one. So could the first row of an edge list.
bool HasMetisHeader(const Input& input);

// Whether all of the file is such a graph, with an edge.
bool IsMetis(const Input& input);

// In CSR form. Sizes and weights are ignored. Each edge must stand at both of its ends.
absl::StatusOr<GraphFile> ReadMetis(const Input& input);

// `graph` is in CSR form. One with a loop, or with an edge that lacks its reverse, is refused.
absl::Status WriteMetis(const client::GraphView& graph, Output& output);

}  // namespace knaster::formats
