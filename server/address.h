#pragma once

#include <string>

#include "absl/status/status.h"
#include "server/options.h"

namespace knaster::server {

// Refuses an address that is malformed, one beyond loopback that is not protected or allowed, and a Unix socket that
// another daemon serves, which gRPC would silently take over.
absl::Status CheckListenAddresses(const Options& options);

// `unix:PATH` has a literal path, which gRPC would read as a URI.
std::string ForGrpc(const std::string& address);

// The address with the port that was really bound.
std::string WithPort(const std::string& address, int port);

}  // namespace knaster::server
