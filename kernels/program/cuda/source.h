// What the launcher must know of the source that CudaSource generates.
#pragma once

#include <string_view>

namespace knaster::program::cuda {

// Its parameters: the addresses of Control's `halted` and `exhausted`, the step, the loop budget, the wave's first
// workgroup (u64), the grid's x and y, an address and a length for each buffer that is not shared, and then the
// program's own. A block is one workgroup, laid out along x.
inline constexpr char kKernelName[] = "program";

// Raise it with every change to source.cc, so that stored PTX is not used again.
inline constexpr int kGeneratorVersion = 2;

// The text of scalar.h and memory.cuh.
extern const std::string_view kPrelude;

}  // namespace knaster::program::cuda
