// Reads and checks the token and the certificates that ConnectOptions name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cpp/call.h"

namespace knaster::client {

struct Credentials {
  // PEM text. The last two may be empty.
  struct Tls {
    std::string ca;
    std::string certificate;
    std::string key;
  };

  std::optional<Tls> tls;
  std::string token;
};

absl::StatusOr<Credentials> LoadCredentials(const ConnectOptions& options, std::string_view address);

bool IsLoopback(std::string_view address);

}  // namespace knaster::client
