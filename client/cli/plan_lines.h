// A rule's plan as `run --plans` shows it.
#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "client/cpp/rules.h"

namespace knaster::cli {

// A heading for each pass, and under it a line for each step. The steps of all passes share their columns.
std::vector<std::string> PlanLines(absl::Span<const client::PlanPass> plan);

}  // namespace knaster::cli
