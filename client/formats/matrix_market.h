// Matrix Market files in coordinate form. Entry (i, j) is the edge i -> j, whatever its value.
#pragma once

#include "client/formats/graph_file.h"

namespace knaster::formats {

// Whether the comments at the top of `input` include the %%MatrixMarket banner.
bool HasMatrixMarketBanner(const Input& input);

// An edge list whose nodes are numbered from 1, with the other triangle of a symmetric matrix filled in.
absl::StatusOr<GraphFile> ReadMatrixMarket(const Input& input);

// `graph` is in CSR form. Node i becomes row i + 1. Names, kinds and sites are lost.
void WriteMatrixMarket(const client::GraphView& graph, Output& output);

}  // namespace knaster::formats
