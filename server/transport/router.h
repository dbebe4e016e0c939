// Makes gRPC services out of handlers and the descriptors of their messages. Each call is admitted before its handler
// runs, and recorded after it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "grpcpp/impl/service_type.h"
#include "server/access/token_file.h"
#include "server/observe/log.h"
#include "server/observe/metrics.h"
#include "server/runtime/call.h"
#include "server/scheduler/workers.h"

namespace knaster::server {

// As in "GraphService/Reach".
std::string NameOf(const Method& method);

struct Router {
  // `methods` must be those of one .proto file's service, all of them.
  std::unique_ptr<grpc::Service> MakeService(const std::vector<Method>& methods) const;

  State& state;
  Workers& workers;
  absl::Duration idle_time;
  absl::Duration longest_call_time;
  Log& log;
  // These two may be null.
  const TokenFile* tokens;
  Metrics* metrics;
  // Runs on the worker of a call that failed, before its client hears of that.
  std::function<void()> after_failure;
};

}  // namespace knaster::server
