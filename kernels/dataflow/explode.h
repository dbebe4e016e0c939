// The exploded supergraph, as docs/semantics.md defines it. Reach it with On(device, ...).
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "kernels/graph/arrays.h"

namespace knaster::dataflow {

// In each list.
inline constexpr uint64_t kMostRules = uint64_t{1} << 30;

// Each list holds its tuples back to back.
struct Rules {
  uint32_t num_procs = 0;
  uint32_t blocks_per_proc = 0;
  uint32_t facts_per_proc = 0;
  Buffer<uint32_t> intra_edges;
  Buffer<uint32_t> inter_edges;
  Buffer<uint32_t> flow_gen;
  Buffer<uint32_t> flow_kill;
};

template <typename Device>
absl::StatusOr<std::shared_ptr<const graph::Graph>> Explode(Device& device, Rules rules);

}  // namespace knaster::dataflow
