// Checks a plain edit against the declarations of its e-graph, so that rules find what they would have made themselves.
//
// A class has the sort that the rows which mention it give it. One that no row mentions may take any declared sort.
#pragma once

#include <string>

#include "kernels/egraph/egraph.h"
#include "server/egglog/check/scope.h"
#include "server/egglog/run/state.h"

namespace knaster::egglog {

// Comes before the edit, which then takes the check. That also flags the rows of functions. The arguments must outlive
// it. `rows` and `merges` are the fields of the request, for messages.
egraph::RowCheck TypeCheckOf(AnyDevice& device, egraph::EGraph& egraph, const State& state, std::string rows,
                             std::string merges);

// INVALID_ARGUMENT if the rows give one of the classes another sort.
absl::Status CheckSortOfClasses(AnyDevice& device, egraph::EGraph& egraph, const Scope& scope,
                                const std::vector<egraph::ClassIndex>& leaders, SortId sort, std::string_view field);

}  // namespace knaster::egglog
