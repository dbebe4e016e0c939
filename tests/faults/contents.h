// What the tokens of an upload and of its edits stand for, both as calls and as the contents that they must leave.
#pragma once

#include "client/cpp/client.h"
#include "tests/faults/history.h"

namespace knaster::faults {

// The first token is the upload's.
uint64_t DigestOf(Kind kind, const std::vector<uint32_t>& tokens);

inline bool IsInPlace(Kind kind, const Request& request) {
  return kind == Kind::kBuffer && request.verb == Verb::kEdit && request.id % 2 == 0;
}

// Whether the token is part of the request. Another token then gives another request, which has the same size unless
// it is a dispatch.
inline bool SendsToken(Verb verb) { return verb == Verb::kUpload || verb == Verb::kEdit || verb == Verb::kRunRules; }

Reply Perform(const client::Client& client, Kind kind, const Request& request, const client::CallOptions& call);

// Takes this much scratch memory for a moment, and changes no image.
absl::Status Squeeze(const client::Client& client, uint64_t bytes);

}  // namespace knaster::faults
