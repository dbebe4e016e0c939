// Pairs of classes to merge, two names a line.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/columns.h"
#include "client/formats/input.h"

namespace knaster::formats {

struct MergePairs {
  // By name.
  client::ClassPairs pairs;
  // Where each pair stands in the input, for Input::ErrorAt.
  std::vector<const char*> positions;
};

absl::StatusOr<MergePairs> ReadMergePairs(const Input& input, const ReadOptions& options = {});

}  // namespace knaster::formats
