// E-graphs in the JSON of egraph-serialize.
#pragma once

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/columns.h"
#include "client/formats/input.h"
#include "client/formats/output.h"

namespace knaster::formats {

// Classes are numbered in order of first appearance as a node's class. Those that only a root or `class_data` names
// come after them. A class's data is kept as JSON text.
absl::StatusOr<client::EGraph> ReadEGraphJson(const Input& input);

// A child is spelled as the first node of its class, so a child whose class has no row is refused. Classes, ops and
// rows without a name get one.
absl::Status WriteEGraphJson(const client::EGraphView& egraph, Output& output);

}  // namespace knaster::formats
