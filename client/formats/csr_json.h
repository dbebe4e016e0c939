// A graph as {"row_ptr": [...], "col_idx": [...]}, with nodes numbered from 0.
#pragma once

#include "absl/status/statusor.h"
#include "client/cpp/columns.h"
#include "client/formats/input.h"
#include "client/formats/output.h"

namespace knaster::formats {

// Whether the two arrays agree is left to the daemon.
absl::StatusOr<client::Graph> ReadCsrJson(const Input& input);

// `graph` is in CSR form. Names, kinds and sites are lost.
void WriteCsrJson(const client::GraphView& graph, Output& output);

}  // namespace knaster::formats
