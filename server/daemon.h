// A running daemon: its back end, its images and its gRPC server. Destroying it cancels the calls in progress.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/options.h"

namespace knaster::server {

class Daemon {
 public:
  static absl::StatusOr<std::unique_ptr<Daemon>> Start(const Options& options);
  virtual ~Daemon() = default;

  virtual const std::string& address() const = 0;
  // Which device it took and, if that was not the first choice, why.
  virtual const std::string& device_report() const = 0;

  // Refuses new calls, and cancels those that have not ended after `grace`.
  virtual void Shutdown(absl::Duration grace) = 0;
};

}  // namespace knaster::server
