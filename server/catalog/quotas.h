// What each workspace may keep, and what it does. Not thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "knaster/v1/daemon.pb.h"
#include "server/catalog/quota_options.h"

namespace knaster::server {

class Quotas {
 public:
  struct Use {
    int64_t images = 0;
    int64_t bytes = 0;
  };

  explicit Quotas(QuotaOptions limits) : limits_(std::move(limits)) {}

  // Negative numbers take away.
  void Add(const std::string& workspace, Use use);

  // Holds room for a change until it is released. RESOURCE_EXHAUSTED when what grows would pass a quota.
  absl::Status Reserve(const std::string& workspace, Use growth);
  void Release(const std::string& workspace, Use growth);

  v1::WorkspaceInfo Describe(const std::string& workspace) const;
  // The first `limit` of those with images that come after `after`.
  std::vector<v1::WorkspaceInfo> List(const std::string& after, size_t limit) const;

 private:
  const QuotaOptions limits_;
  std::map<std::string, Use> used_;
  std::map<std::string, Use> reserved_;
};

}  // namespace knaster::server
