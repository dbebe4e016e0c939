// Which device a call runs on.
#pragma once

#include "server/access/caller.h"
#include "server/rpc/state.h"

namespace knaster::server {

// The one that the caller asks for. Otherwise, or among the GPUs for `cuda`, it is the one with the first image that
// the request names, or else the GPU with the most free memory, or else the CPU.
absl::StatusOr<const Processor*> Place(const State& state, const Caller& caller,
                                       const google::protobuf::Message& first_part);

}  // namespace knaster::server
