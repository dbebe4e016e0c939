#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "knaster/v1/common.pb.h"
#include "server/observe/log.h"

namespace knaster::server {

// What the log and the metrics learn of a call. It holds no token.
struct CallRecord {
  // As in "GraphService/Reach".
  std::string_view method;
  std::string request_id;
  std::string peer;
  std::string workspace;
  std::string token_name;
  absl::Time start;
  absl::Duration duration;
  absl::Status status;
  // It was refused for lack of a worker.
  bool shed = false;
  v1::Statistics statistics;
};

// The id that the client offers, if it is fit for a log and a header, or else a new one.
std::string RequestIdFor(std::string_view offered);

void LogCall(Log& log, const CallRecord& call);

}  // namespace knaster::server
