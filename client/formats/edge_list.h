// Edge lists: `from to [kind [site]]` on each line. Those of NetworkX, SNAP and KONECT are among them.
#pragma once

#include "client/formats/graph_file.h"

namespace knaster::formats {

absl::StatusOr<GraphFile> ReadEdgeList(const Input& input, const ReadOptions& options = {});

// Whether the first line is KONECT's, as in `% sym unweighted`.
bool HasKonectBanner(const Input& input);

// An edge list whose banner says whether it is directed, and whose further columns are weights and times.
absl::StatusOr<GraphFile> ReadKonect(const Input& input, const ReadOptions& options = {});

// `graph` is in CSR form. With commas, formulas are escaped.
absl::Status WriteEdgeList(const client::GraphView& graph, char separator, Output& output);
void WriteKonect(const client::GraphView& graph, Output& output);

}  // namespace knaster::formats
