// What "the system's authorities" means, as in every SDK. Internal.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace knaster::client {

// The PEM text of SSL_CERT_FILE and of the folders in SSL_CERT_DIR, or without either that of the distribution's
// bundle. Never empty, since gRPC would then trust a bundle of its own.
absl::StatusOr<std::string> ReadSystemAuthorities();

}  // namespace knaster::client
