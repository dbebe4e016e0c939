// Reads the index of format 1, which is a chain of lists of pages. Nothing writes it any more.
#pragma once

#include "server/storage/layout.h"

namespace knaster::storage {

// `latest` is the place of the last list. DATA_LOSS for damage.
absl::StatusOr<Tree<Section>> ReadPageLists(const Medium& medium, const Place& latest);

}  // namespace knaster::storage
