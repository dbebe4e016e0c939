// E-graphs in the JSON of egraph-serialize.
#pragma once

#include <limits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/columns.h"
#include "client/formats/input.h"
#include "client/formats/output.h"

namespace knaster::formats {

inline constexpr double kInfiniteCost = std::numeric_limits<double>::infinity();
// egraph-serialize reads only finite costs, so this one stands for infinity. Sums of it stay finite.
inline constexpr double kInfiniteJsonCost = 1e300;

// Classes are numbered in order of first appearance as a node's class. Those that only a root or `class_data` names
// come after them. A class's data is kept as JSON text.
absl::StatusOr<client::EGraph> ReadEGraphJson(const Input& input);

// A child is spelled as the first node of its class, and a class that has no row gets a node of infinite cost for
// that. Classes, ops and rows without a name get one.
absl::Status WriteEGraphJson(const client::EGraphView& egraph, Output& output);

}  // namespace knaster::formats
