// Decides whether all invocations of a workgroup reach each barrier together.
#pragma once

#include <cstddef>
#include <optional>

#include "kernels/program/ir.h"

namespace knaster::program {

// The first barrier that depends, through conditions, loop bounds or returns, on something that may differ within a
// workgroup: an invocation or local id, an atomic, or a load from a buffer that can be written.
std::optional<size_t> FindDivergentBarrier(const Ir& ir);

}  // namespace knaster::program
