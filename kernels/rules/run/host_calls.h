// The primitives that run on the host.
#pragma once

#include "absl/status/statusor.h"
#include "kernels/rules/primitive.h"
#include "kernels/rules/strings.h"

namespace knaster::rules {

struct HostCall {
  uint32_t frame;
  Primitive primitive;
  uint8_t unused[3];
  // The first takes the result.
  uint64_t arguments[3];
};

// RESOURCE_EXHAUSTED for a string that would be too long.
absl::StatusOr<uint64_t> Answer(const HostCall& call, Strings& strings);

}  // namespace knaster::rules
