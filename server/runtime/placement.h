// Which device a call runs on. docs/daemon.md gives the rules.
#pragma once

#include "server/access/caller.h"
#include "server/runtime/state.h"

namespace knaster::server {

struct Placement {
  const Processor* processor = nullptr;
  // The CPU was preferred to a GPU.
  bool by_size = false;
  // The image has outgrown the CPU.
  bool moved = false;
};

absl::StatusOr<Placement> Place(const State& state, const Caller& caller, const google::protobuf::Message& first_part);

// Where an e-graph of that size goes from the CPU. Null if it is small, or if no GPU has the room.
const Processor* GpuFor(const State& state, uint64_t rows);

}  // namespace knaster::server
