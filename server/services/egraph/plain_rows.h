// Literals, functions and declared costs, in the terms of an e-graph that has none. So any client can read a download,
// and an upload of it has the same cheapest terms.
#pragma once

#include <memory>

#include "kernels/egraph/egraph.h"
#include "server/catalog/image.h"

namespace knaster::server {

// Gives each literal an op of its own, and each row the cost that extraction would give it. Returns the names of the
// ops, which are the image's own table unless a row is a literal.
absl::StatusOr<std::shared_ptr<const NameTable>> MakeRowsPlain(AnyDevice& device, const EGraphImage& image,
                                                               egraph::ExportedRows& rows);

}  // namespace knaster::server
