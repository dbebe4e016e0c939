#pragma once

#include <string>
#include <string_view>

#include "tests/conformance/agents/cpp/json.h"

namespace knaster::client::agent {

// Makes one call, and gathers its reply. What a program prints goes to `output`, even if the call fails.
absl::Status MakeCall(const Client& client, std::string_view rpc, In& request, const CallOptions& call, Out& reply,
                      std::string& output);

}  // namespace knaster::client::agent
