// Many independent searches, which share their passes over the graph.
#pragma once

#include "kernels/graph/graph.h"

namespace knaster::graph {

struct Batch {
  Buffer<NodeId> sources;
  // Search i starts from the sources between offsets i and i + 1. When it is empty, each source has its own.
  Buffer<uint64_t> source_offsets;
  // The nodes that the answer is about. When it is not set, all.
  std::optional<Buffer<NodeId>> sinks;
};

enum class BatchForm : uint8_t { kCounts, kLists, kTable };

struct BatchOptions {
  AllowMask allow_mask;
  Direction direction = Direction::kForward;
  uint32_t max_depth = UINT32_MAX;
  // For valid paths only: what Summarize gave for this graph and `allow_mask`. There is then no depth limit.
  const Graph* summarized = nullptr;
  BatchForm form = BatchForm::kCounts;
};

struct BatchReached {
  // For each search, how many of the sinks it reaches.
  Buffer<uint64_t> counts;
  // Those sinks, search after search.
  Buffer<NodeId> lists;
  // For each search, a bitset of the places in the list of sinks.
  Buffer<uint32_t> table;
};

// INVALID_ARGUMENT or NOT_FOUND names the first entry that is wrong.
template <typename Device>
absl::Status CheckBatch(Device& device, const Graph& graph, const Batch& batch);

// The batch must have passed CheckBatch.
template <typename Device>
absl::StatusOr<BatchReached> BatchReach(Device& device, const Graph& graph, const Batch& batch,
                                        const BatchOptions& options);

}  // namespace knaster::graph
