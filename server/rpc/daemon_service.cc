#include "base/version.h"
#include "knaster/v1/daemon.pb.h"
#include "server/rpc/services.h"

namespace knaster::server {
namespace {

absl::Status GetInfo(State& state, const std::string& /*workspace*/, const v1::GetInfoRequest& /*request*/,
                     v1::GetInfoResponse& response) {
  response.set_version(kVersion);
  v1::DeviceInfo& device = *response.add_devices();
  device.set_backend(ToProto(state.backend.traits().kind));
  device.set_name(state.backend.traits().name);
  device.set_processors(state.backend.traits().processors);
  device.set_memory_used_bytes(state.backend.budget().used());
  device.set_memory_peak_bytes(state.backend.budget().peak());
  device.set_memory_limit_bytes(state.backend.budget().limit());
  *response.add_caches() = state.exploded.info();
  for (const v1::CacheInfo& cache : state.programs.info()) *response.add_caches() = cache;
  *response.add_caches() = state.rules.info();
  const Turns::Load load = state.turns.load();
  response.set_running_jobs(load.running);
  response.set_queued_jobs(load.queued);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> DaemonMethods() { return {MethodOf(GetInfo)}; }

}  // namespace knaster::server
