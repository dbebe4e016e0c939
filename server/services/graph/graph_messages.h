// Between the messages of graph.proto and what the graph kernels take and give.
#pragma once

#include "kernels/graph/graph.h"
#include "knaster/v1/graph.pb.h"
#include "server/services/ids.h"

namespace knaster::server {

// A set of nodes, in the form that a buffer image has.
using NodeBits = std::shared_ptr<const Buffer<uint8_t>>;

inline NodeBits Share(Buffer<uint32_t> words) {
  return std::make_shared<const Buffer<uint8_t>>(std::move(words).As<uint8_t>());
}
inline const uint32_t* WordsOf(const NodeBits& bits) {
  return bits == nullptr ? nullptr : reinterpret_cast<const uint32_t*>(bits->data());
}

Naming NodeNaming(const GraphImage& image);

// Puts the names into `image`, and returns the rest.
absl::StatusOr<graph::GraphColumns> TakeGraph(Call& call, const v1::Graph& message, GraphImage& image);

absl::StatusOr<graph::AllowMask> AllowMaskOf(const v1::EdgeFilter& filter, const GraphImage& image);

template <typename Request>
absl::StatusOr<graph::AllowMask> AllowMaskOf(const Request& request, const GraphImage& image) {
  return request.has_filter() ? AllowMaskOf(request.filter(), image) : graph::AllowMask();
}

// It may take the call's turn, so it comes after the other leases.
absl::StatusOr<NodeBits> TakeNodeSet(Call& call, const v1::NodeSet& set, const std::string& path,
                                     const GraphImage& image);

absl::Status CheckFormat(v1::NodeSetFormat format);

// Fills the reply's `nodes`.
absl::Status AddNodeSet(Call& call, const NodeBits& nodes, v1::NodeSetFormat format, const GraphImage& image);

}  // namespace knaster::server
