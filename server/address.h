#pragma once

#include <string>

#include "absl/status/status.h"

namespace knaster::server {

// Refuses an address that is malformed, one beyond loopback unless `insecure`, and a Unix socket that another daemon
// serves, which gRPC would silently take over.
absl::Status CheckListenAddress(const std::string& address, bool insecure);

// The address with the port that was really bound.
std::string WithPort(const std::string& address, int port);

}  // namespace knaster::server
