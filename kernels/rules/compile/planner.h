// Orders a query's steps for frames, as a left-deep join by nested index lookups. code.h has an example.
//
// A lookup, a primitive or a comparison cannot multiply the matches, so it comes as soon as its arguments are known. Of
// the calls that must be scanned for, the one that promises the fewest rows for each partial match comes next, and one
// that would make a product comes last. A short query tries each of its calls as the first.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/rules/compile/emitter.h"

namespace knaster::rules {

// Planning takes time in proportion to the scans times the steps.
inline constexpr uint32_t kMostScans = 4096;

// For the table of a call. It is asked only where there is a choice.
using EstimateOf = absl::FunctionRef<const Estimate&(const Step&)>;

// With a `seed`, only the matches in which that step is the first whose row is new. RESOURCE_EXHAUSTED for more than
// kMostScans.
absl::Status EmitQuery(const Rule& rule, const Database& database, EstimateOf estimate_of, std::optional<uint32_t> seed,
                       Emitter& emitter);

// About how many rows that would examine, if all the rows of the seed were new.
double EstimateWork(const Rule& rule, const Database& database, EstimateOf estimate_of, std::optional<uint32_t> seed);

}  // namespace knaster::rules
