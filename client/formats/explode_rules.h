// The JSON rules from which an exploded supergraph is built.
#pragma once

#include "absl/status/statusor.h"
#include "client/cpp/columns.h"
#include "client/formats/input.h"

namespace knaster::formats {

// A list that is left out is empty. A rule out of range is refused here, where its line is known.
absl::StatusOr<client::ExplodeRules> ReadExplodeRules(const Input& input, const ReadOptions& options = {});

}  // namespace knaster::formats
