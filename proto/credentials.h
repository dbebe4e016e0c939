// What clients and the daemon must agree on about tokens and certificates. No message here repeats a secret.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace knaster::credentials {

inline constexpr char kTokenHeader[] = "authorization";
inline constexpr std::string_view kTokenScheme = "Bearer ";

// Whether it has the length and the characters of a token. The message of a refusal begins with "a token".
absl::Status CheckToken(std::string_view token);

// The text of a file of tokens or certificates, without a byte order mark. Messages call the file `what`, and leave
// out its path, since a secret is easily given in a path's place.
absl::StatusOr<std::string> ReadFile(const std::string& path, std::string_view what);

}  // namespace knaster::credentials
