// A running daemon: its back end, its images and its gRPC server. Destroying it cancels the calls in progress.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/options.h"

namespace knaster::server {

class Daemon {
 public:
  // `on_fault` runs once, on any thread, if the GPU fails for good. The health check fails by then.
  static absl::StatusOr<std::unique_ptr<Daemon>> Start(const Options& options, std::function<void()> on_fault);
  virtual ~Daemon() = default;

  virtual const std::string& address() const = 0;
  // Which devices it took, what its data directory has, and where it serves metrics and health.
  virtual const std::vector<std::string>& report() const = 0;
  // Not OK after a fault that only a new process recovers from.
  virtual absl::Status fault() const = 0;

  // Reads the tokens and the certificates again, and logs what is wrong with them.
  virtual void Reread() = 0;

  // Refuses new calls, and cancels those that have not ended after `grace`.
  virtual void Shutdown(absl::Duration grace) = 0;
};

}  // namespace knaster::server
