// From the names and numbers of an EditGraphRequest to those of the image.
#pragma once

#include "kernels/graph/edit.h"
#include "knaster/v1/graph.pb.h"
#include "server/runtime/call.h"

namespace knaster::server {

// New names go into copies of the image's tables, which take their place in `image`: forks share the originals.
absl::StatusOr<graph::Edit> TakeEdit(Call& call, const v1::EditGraphRequest& request, GraphImage& image);

// NOT_FOUND, for an entry of `remove`.
absl::Status NoSuchEdge(Call& call, const v1::EditGraphRequest& request, const graph::EdgeList& remove, uint64_t entry);

}  // namespace knaster::server
