// Turns the packed form into rows, roots and classes.
#pragma once

#include "kernels/egraph/egraph.h"

namespace knaster::egraph {

// Checks `additions` and puts them at the end of the arrays, touching no old entry and no index.
template <typename Device>
absl::Status Append(Device& device, EGraph& egraph, Additions additions);

// Where each row's children begin when they lie back to back, and then their total. INVALID_ARGUMENT unless that is
// `child_count`. `prefix` goes before the names of the columns.
template <typename Device>
absl::StatusOr<Buffer<uint64_t>> BackToBackOffsets(Device& device, const Buffer<uint32_t>& children_len,
                                                   uint64_t child_count, const std::string& prefix);

}  // namespace knaster::egraph
