// The classes of an e-graph that is downloaded: their ids, names and data.
#pragma once

#include <memory>

#include "server/catalog/image.h"
#include "server/egglog/run/class_data.h"
#include "server/runtime/call.h"

namespace knaster::server {

// Fills the reply's `egraph.classes`. `declared` may be null.
absl::Status AddClassTable(Call& call, const EGraphImage& image, const Buffer<egraph::ClassId>& unmentioned,
                           bool with_names, std::shared_ptr<const egglog::ClassData> declared);

}  // namespace knaster::server
