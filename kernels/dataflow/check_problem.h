// Refusals that name the first tuple that is wrong.
#pragma once

#include "kernels/dataflow/arrays.h"

namespace knaster::dataflow {

// Of `arrays` it needs only the procedures.
template <typename Device>
absl::Status CheckProblem(Device& device, const ProblemColumns& columns, const Arrays& arrays,
                          const FunctionIndex& functions, const Spellings& spellings);

// A request's list of nodes (`width` 1) or of (node, fact) tuples. NOT_FOUND for one that the problem lacks.
template <typename Device>
absl::Status CheckListed(Device& device, const Arrays& arrays, const Buffer<uint32_t>& list, uint32_t width,
                         const char* name, const Spellings& spellings);

}  // namespace knaster::dataflow
