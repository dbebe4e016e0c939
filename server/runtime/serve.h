// The life of a call on its worker: it is received, run or replayed, begun again if it had to yield, and answered.
#pragma once

#include "server/runtime/call.h"

namespace knaster::server {

// `statistics` also covers a call that fails.
absl::Status Serve(State& state, const Method& method, const CallName& name, const Caller& caller, Channel& channel,
                   v1::Statistics& statistics);

}  // namespace knaster::server
