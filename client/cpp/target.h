// A daemon's address as gRPC takes it. Internal.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace knaster::client {

// gRPC reads `unix:PATH` as a URI, so the path is escaped. No escape protects a comma, at which gRPC cuts a path into
// several. A path is therefore opened up to its last comma, and gRPC goes through that descriptor in /proc.
class Target {
 public:
  static absl::StatusOr<std::unique_ptr<Target>> For(std::string_view address);

  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target();

  const std::string& uri() const { return uri_; }

  // Before each call, since a daemon that starts later makes its socket anew. Thread-safe.
  void Refresh() const;

 private:
  Target() = default;

  std::string uri_;
  // What `descriptor_` stands for. Empty without a comma.
  std::string opened_path_;
  int descriptor_ = -1;
};

}  // namespace knaster::client
