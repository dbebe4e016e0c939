// Orders a query's steps. What cannot multiply the matches comes as soon as it can; of the scans, the one that promises
// the fewest rows comes next.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/rules/compile/emitter.h"
#include "kernels/rules/run/index.h"

namespace knaster::rules {

// Planning takes time in proportion to the scans times the steps.
inline constexpr uint32_t kMostScans = 4096;

// How Index knows the table of a kRow.
inline uint64_t TableKey(const Step& step) { return Pack(step.target, step.arguments.size()); }

// Smaller tables are not worth a sample.
inline constexpr uint64_t kLeastSampledRows = 512;

// `index()` gives an index with a snapshot of the rule's tables. It is not called for a query without scans.
// With a `seed`, only the matches in which that step is the first whose row is new. RESOURCE_EXHAUSTED for more than
// kMostScans.
absl::Status EmitQuery(const Rule& rule, const Scope& scope, absl::FunctionRef<Index&()> index,
                       std::optional<uint32_t> seed, Emitter& emitter);

}  // namespace knaster::rules
