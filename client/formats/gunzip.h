// Unpacks gzip data in memory. Internal.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/input.h"

namespace knaster::formats {

// The data may unpack to 512 MiB, or to 100 times its size if that is more, but never to more than half of the
// machine's memory. More is RESOURCE_EXHAUSTED, and is found without being held. Messages call the data `name`.
absl::StatusOr<std::string> Gunzip(std::string_view packed, const std::string& name, const InputOptions& options);

}  // namespace knaster::formats
