// Other readings of an edge list, which show only once all of it is read. Internal.
#pragma once

#include "absl/status/status.h"
#include "client/formats/graph_file.h"
#include "client/formats/table.h"

namespace knaster::formats {

// Whether the third fields could be further targets, and not kinds.
bool CouldBeAdjacencyList(const Table& table, const GraphFile& file);

// Fails if the row that was taken for a header could be an edge, or comes again.
absl::Status CheckGuessedHeader(const Table& table, const Interner& nodes);

// Whether the first row could be the numbers of nodes and of edges, as in programming contests.
bool BeginsWithCounts(const GraphFile& file);

}  // namespace knaster::formats
