// Drawings of e-graphs in Graphviz's DOT.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/columns.h"
#include "client/formats/output.h"

namespace knaster::formats {

// Graphviz takes minutes over much more, and nobody can read the result.
inline constexpr uint64_t kDefaultMaxDrawnRows = 2000;

struct DotOptions {
  // The ids of representatives. With none, the whole e-graph is drawn.
  std::vector<uint32_t> around;
  // How many steps from those classes to follow children, and how many to follow the rows that use them.
  uint32_t depth = 2;
  uint64_t max_rows = kDefaultMaxDrawnRows;
};

// Fails with OUT_OF_RANGE, before it writes anything, when there are more than `max_rows` rows to draw.
absl::Status WriteEGraphDot(const client::EGraphView& egraph, const DotOptions& options, Output& output);

}  // namespace knaster::formats
