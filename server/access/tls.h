#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace grpc {
class ServerCredentials;
}

namespace knaster::server {

// Paths of PEM files.
struct TlsFiles {
  // Empty for plaintext.
  std::string certificate;
  std::string key;
  // If set, a client needs a certificate from one of these authorities.
  std::string client_ca;
};

// Whether the files make up credentials that a handshake can succeed with.
absl::Status CheckTlsFiles(const TlsFiles& files);

// New connections follow the files as they change, within a second.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> CredentialsFrom(const TlsFiles& files);

}  // namespace knaster::server
