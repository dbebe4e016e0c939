// NetworkX's adjacency lists: on each line a node and then its targets. In the multiline form, a line has a node and
// the number of its targets, and each of those follows on a line of its own, with its attributes.
#pragma once

#include "client/formats/graph_file.h"

namespace knaster::formats {

// Whether it begins with the three comments that NetworkX puts above either form.
bool HasNetworkXBanner(const Input& input);

absl::StatusOr<GraphFile> ReadAdjacencyList(const Input& input, const ReadOptions& options = {});

// `graph` is in CSR form. A name that NetworkX would not read back is refused.
absl::Status WriteAdjacencyList(const client::GraphView& graph, Output& output);

}  // namespace knaster::formats
