// Makes gRPC services out of handlers and the descriptors of their messages.
#pragma once

#include <memory>
#include <vector>

#include "grpcpp/impl/service_type.h"
#include "server/rpc/call.h"
#include "server/scheduler/workers.h"

namespace knaster::server {

struct Router {
  // `methods` must be those of one .proto file's service, all of them.
  std::unique_ptr<grpc::Service> MakeService(const std::vector<Method>& methods) const;

  State& state;
  Workers& workers;
  absl::Duration idle_time;
};

}  // namespace knaster::server
