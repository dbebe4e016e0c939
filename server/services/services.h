// The handlers of each service of proto/knaster/v1.
#pragma once

#include <vector>

#include "knaster/v1/daemon.pb.h"
#include "server/runtime/call.h"

namespace knaster::server {

// Of a listing.
inline size_t PageSize(uint32_t wanted) {
  constexpr uint32_t kLargestPage = 1000;
  return wanted == 0 ? kLargestPage : std::min(wanted, kLargestPage);
}

// With the figures of all workspaces together.
v1::GetInfoResponse InfoOf(const State& state);

std::vector<Method> DaemonMethods();
std::vector<Method> ImageMethods();
std::vector<Method> EGraphMethods();
std::vector<Method> SaturationMethods();
// One of SaturationMethods.
Method BatchMethod();
std::vector<Method> ExtractionMethods();
std::vector<Method> GraphMethods();
std::vector<Method> DataflowMethods();
std::vector<Method> ProgramMethods();
std::vector<Method> RegionMethods();

}  // namespace knaster::server
