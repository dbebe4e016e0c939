#include "server/catalog/quotas.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace knaster::server {
namespace {

using Use = Quotas::Use;

std::optional<uint64_t> LimitOf(const std::map<std::string, uint64_t>& limits, const std::string& workspace) {
  auto found = limits.find(workspace);
  if (found == limits.end()) found = limits.find("");
  return found == limits.end() ? std::nullopt : std::optional(found->second);
}

Use UseOf(const std::map<std::string, Use>& uses, const std::string& workspace) {
  const auto found = uses.find(workspace);
  return found == uses.end() ? Use() : found->second;
}

void AddTo(std::map<std::string, Use>& uses, const std::string& workspace, Use more) {
  const auto use = uses.try_emplace(workspace).first;
  use->second.images += more.images;
  use->second.bytes += more.bytes;
  if (use->second.images == 0 && use->second.bytes == 0) uses.erase(use);
}

absl::Status Check(const std::string& workspace, std::optional<uint64_t> limit, int64_t used, int64_t growth,
                   const char* unit, const char* flag) {
  if (growth <= 0 || !limit.has_value() || static_cast<uint64_t>(used + growth) <= *limit) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("over the quota of workspace ", workspace, ": it has ", used, " of ",
                                                   *limit, unit, ", and the change needs ", growth,
                                                   " more; delete images, or raise the daemon's ", flag));
}

}  // namespace

void Quotas::Add(const std::string& workspace, Use use) { AddTo(used_, workspace, use); }

absl::Status Quotas::Reserve(const std::string& workspace, Use growth) {
  const Use used = UseOf(used_, workspace);
  const Use reserved = UseOf(reserved_, workspace);
  KNASTER_RETURN_IF_ERROR(Check(workspace, LimitOf(limits_.images, workspace), used.images + reserved.images,
                                growth.images, " images", "--image-quota"));
  KNASTER_RETURN_IF_ERROR(Check(workspace, LimitOf(limits_.bytes, workspace), used.bytes + reserved.bytes, growth.bytes,
                                " bytes", "--quota"));
  AddTo(reserved_, workspace, {growth.images, std::max<int64_t>(growth.bytes, 0)});
  return absl::OkStatus();
}

void Quotas::Release(const std::string& workspace, Use growth) {
  AddTo(reserved_, workspace, {-growth.images, -std::max<int64_t>(growth.bytes, 0)});
}

v1::WorkspaceInfo Quotas::Describe(const std::string& workspace) const {
  const Use use = UseOf(used_, workspace);
  v1::WorkspaceInfo info;
  info.set_name(workspace);
  info.set_images(use.images);
  info.set_size_bytes(use.bytes);
  if (const auto limit = LimitOf(limits_.images, workspace)) info.set_quota_images(*limit);
  if (const auto limit = LimitOf(limits_.bytes, workspace)) info.set_quota_bytes(*limit);
  return info;
}

std::vector<v1::WorkspaceInfo> Quotas::List(const std::string& after, size_t limit) const {
  std::vector<v1::WorkspaceInfo> workspaces;
  for (auto at = used_.upper_bound(after); at != used_.end() && workspaces.size() < limit; ++at) {
    workspaces.push_back(Describe(at->first));
  }
  return workspaces;
}

}  // namespace knaster::server
