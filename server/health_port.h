// A plaintext gRPC server with the standard health service and nothing else, for probes that speak no TLS.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "grpcpp/generic/callback_generic_service.h"
#include "grpcpp/server.h"

namespace knaster::server {

class HealthPort {
 public:
  static absl::StatusOr<std::unique_ptr<HealthPort>> Listen(const std::string& address);
  ~HealthPort();

  const std::string& address() const { return address_; }

  // From then on, for good, it answers NOT_SERVING.
  void Fail();

 private:
  HealthPort() = default;

  // It answers UNIMPLEMENTED. gRPC starts no server that has no service of ours.
  grpc::CallbackGenericService everything_else_;
  std::unique_ptr<grpc::Server> server_;
  std::string address_;
};

}  // namespace knaster::server
