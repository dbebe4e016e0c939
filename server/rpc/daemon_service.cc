#include "base/version.h"
#include "knaster/v1/daemon.pb.h"
#include "server/rpc/services.h"

namespace knaster::server {
namespace {

v1::GetInfoResponse InfoWithoutUsage(const State& state) {
  v1::GetInfoResponse info;
  info.set_version(kVersion);
  v1::DeviceInfo& device = *info.add_devices();
  device.set_backend(ToProto(state.backend.traits().kind));
  device.set_name(state.backend.traits().name);
  device.set_processors(state.backend.traits().processors);
  device.set_memory_limit_bytes(state.backend.budget().limit());
  return info;
}

absl::Status GetInfo(const State& state, const Caller& caller, const v1::GetInfoRequest& /*request*/,
                     v1::GetInfoResponse& response) {
  response = caller.reads_every_workspace ? InfoOf(state) : InfoWithoutUsage(state);
  response.set_usage_withheld(!caller.reads_every_workspace);
  return absl::OkStatus();
}

}  // namespace

v1::GetInfoResponse InfoOf(const State& state) {
  v1::GetInfoResponse info = InfoWithoutUsage(state);
  info.mutable_devices(0)->set_memory_used_bytes(state.backend.budget().used());
  info.mutable_devices(0)->set_memory_peak_bytes(state.backend.budget().peak());
  *info.add_caches() = state.exploded.info();
  for (const v1::CacheInfo& cache : state.programs.info()) *info.add_caches() = cache;
  *info.add_caches() = state.rules.info();
  const Turns::Load load = state.turns.load();
  info.set_running_jobs(load.running);
  info.set_queued_jobs(load.queued);
  return info;
}

std::vector<Method> DaemonMethods() { return {MethodOf(GetInfo)}; }

}  // namespace knaster::server
