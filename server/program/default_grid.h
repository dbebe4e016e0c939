// The grid of a step that gives none: an invocation along x for each element of the program's first output.
#pragma once

#include <span>

#include "server/program/checked_program.h"

namespace knaster::server {

// `lengths` has the elements of each buffer that the program declares. INVALID_ARGUMENT asks for a grid where the
// default one may leave work undone, or do some twice, and says why.
absl::StatusOr<program::Size3> DefaultGrid(const CheckedProgram& checked, std::span<const uint32_t> lengths);

}  // namespace knaster::server
