#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace knaster::server {

inline constexpr size_t kDigestCharacters = 64;

// SHA-256 in hexadecimal. Each piece's length goes in too, so that no two lists of pieces are alike.
absl::StatusOr<std::string> Digest(std::initializer_list<std::string_view> pieces);

}  // namespace knaster::server
