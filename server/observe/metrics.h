// Prometheus metrics, and the HTTP server for them. Thread-safe.
// Every label's values are the daemon's own words, so nothing that a client sends adds a series or shows in one.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "knaster/v1/daemon.pb.h"
#include "server/observe/call_record.h"

namespace knaster::server {

// The daemon at the moment of a scrape.
struct Readings {
  v1::GetInfoResponse info;
  bool serving = false;
  uint32_t most_calls = 0;
  uint32_t most_jobs = 0;
  uint64_t tokens = 0;
  bool token_file_valid = true;
  uint64_t dropped_log_lines = 0;
};

class Metrics {
 public:
  // `address` is HOST:PORT. `methods` are all that calls may name. `read` is called on the server's threads.
  static absl::StatusOr<std::unique_ptr<Metrics>> Serve(const std::string& address,
                                                        const std::vector<std::string>& methods,
                                                        std::function<Readings()> read);
  virtual ~Metrics() = default;

  virtual int port() const = 0;

  virtual void CallBegan() = 0;
  virtual void CallEnded(const CallRecord& call) = 0;
};

}  // namespace knaster::server
