#include "base/version.h"
#include "knaster/v1/daemon.pb.h"
#include "server/services/services.h"

namespace knaster::server {
namespace {

v1::GetInfoResponse InfoWithoutUsage(const State& state) {
  v1::GetInfoResponse info;
  info.set_version(kVersion);
  info.set_can_store(state.catalog().can_store());
  for (const Processor& processor : state.processors) {
    v1::DeviceInfo& device = *info.add_devices();
    device.set_id(processor.id);
    device.set_backend(ToProto(processor.backend.traits().kind));
    device.set_name(processor.backend.traits().name);
    device.set_processors(processor.backend.traits().processors);
    device.set_memory_limit_bytes(processor.backend.budget().limit());
  }
  return info;
}

absl::Status GetInfo(State& state, const Caller& caller, const v1::GetInfoRequest& /*request*/,
                     v1::GetInfoResponse& response) {
  response = caller.reads_every_workspace ? InfoOf(state) : InfoWithoutUsage(state);
  response.set_usage_withheld(!caller.reads_every_workspace);
  *response.mutable_workspace() = state.catalog().DescribeWorkspace(caller.workspace);
  return absl::OkStatus();
}

absl::Status ListWorkspaces(State& state, const Caller& caller, const v1::ListWorkspacesRequest& request,
                            v1::ListWorkspacesResponse& response) {
  if (!caller.reads_every_workspace) {
    return absl::PermissionDeniedError("listing the workspaces needs a token that reads them all, with read:*");
  }
  const size_t page = PageSize(request.page_size());
  std::vector<v1::WorkspaceInfo> workspaces = state.catalog().ListWorkspaces(request.page_token(), page + 1);
  if (workspaces.size() > page) {
    workspaces.pop_back();
    response.set_next_page_token(workspaces.back().name());
  }
  response.mutable_workspaces()->Assign(workspaces.begin(), workspaces.end());
  return absl::OkStatus();
}

absl::Status ListCalls(State& state, const Caller& caller, const v1::ListCallsRequest& request,
                       v1::ListCallsResponse& response) {
  response = state.calls.List(caller, request.page_token(), PageSize(request.page_size()));
  return absl::OkStatus();
}

absl::Status CancelCall(State& state, const Caller& caller, const v1::CancelCallRequest& request,
                        v1::CancelCallResponse& /*response*/) {
  return state.calls.Cancel(caller, request.id());
}

// The caches of the two kinds of device count as one.
void AddCache(const v1::CacheInfo& cache, v1::GetInfoResponse& info) {
  const auto same = std::ranges::find(*info.mutable_caches(), cache.name(), &v1::CacheInfo::name);
  if (same == info.mutable_caches()->end()) {
    *info.add_caches() = cache;
    return;
  }
  same->set_entries(same->entries() + cache.entries());
  same->set_size_bytes(same->size_bytes() + cache.size_bytes());
  same->set_hits(same->hits() + cache.hits());
  same->set_misses(same->misses() + cache.misses());
  same->set_evictions(same->evictions() + cache.evictions());
}

}  // namespace

v1::GetInfoResponse InfoOf(const State& state) {
  v1::GetInfoResponse info = InfoWithoutUsage(state);
  AddCache(state.exploded.info(), info);
  auto device = info.mutable_devices()->begin();
  const ProgramCache* counted = nullptr;
  for (const Processor& processor : state.processors) {
    device->set_memory_used_bytes(processor.backend.budget().used());
    device->set_memory_peak_bytes(processor.backend.budget().peak());
    ++device;
    const Scheduler::Load load = processor.scheduler->load();
    info.set_running_jobs(info.running_jobs() + load.running);
    info.set_queued_jobs(info.queued_jobs() + load.queued);
    if (std::exchange(counted, &processor.programs) == &processor.programs) continue;
    for (const v1::CacheInfo& cache : processor.programs.info()) AddCache(cache, info);
  }
  AddCache(state.rules.info(), info);
  *info.mutable_storage() = state.catalog().DescribeStorage();
  return info;
}

std::vector<Method> DaemonMethods() {
  return {MethodOf(GetInfo), MethodOf(ListWorkspaces), MethodOf(ListCalls), MethodOf(CancelCall)};
}

}  // namespace knaster::server
