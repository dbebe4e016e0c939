// Orders a query's steps. What cannot multiply the matches comes as soon as it can; of the scans, the one that promises
// the fewest rows comes next.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/saturation/emitter.h"
#include "kernels/saturation/tiers.h"

namespace knaster::saturation {

// Planning takes time in proportion to the scans times the steps.
inline constexpr uint32_t kMostScans = 4096;

struct Tables {
  absl::FunctionRef<uint64_t(const Step&)> rows_of;
  absl::FunctionRef<uint32_t(const Pattern&)> number_of;
};

// With a `seed`, only the matches in which that step is the first whose row is new. RESOURCE_EXHAUSTED for more than
// kMostScans.
absl::Status EmitQuery(const Rule& rule, const Scope& scope, const Tables& tables, std::optional<uint32_t> seed,
                       Emitter& emitter);

}  // namespace knaster::saturation
