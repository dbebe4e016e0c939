// Graph operations, as docs/semantics.md defines them. Reach them with On(device, ...).
// A set of nodes is a bitset of exactly WordsFor(node_count) words, with no bit set past the last node.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "kernels/graph/arrays.h"

namespace knaster::graph {

// CSR has `offsets`, and an edge list has `sources`. Optional columns are empty when absent.
struct GraphColumns {
  std::optional<uint64_t> node_count;
  Buffer<uint64_t> offsets;
  Buffer<NodeId> sources;
  Buffer<NodeId> targets;
  Buffer<uint32_t> kinds;
  Buffer<int32_t> sites;
  // When sites have names, how many.
  std::optional<uint64_t> site_count;
  // Builds at once what a forward search would otherwise build when it first needs it.
  bool with_pull_index = true;
};

// Without a mask every edge passes, even one of kind 0.
using AllowMask = std::optional<uint32_t>;

struct StepOptions {
  AllowMask allow_mask;
  std::optional<uint32_t> dense_threshold_pct;
  // A set to OR into the result.
  const uint32_t* accumulate = nullptr;
};

struct Stepped {
  Buffer<uint32_t> nodes;
  uint64_t node_count = 0;
  bool pulled = false;
};

struct ReachOptions {
  AllowMask allow_mask;
  Direction direction = Direction::kForward;
  uint32_t max_depth = UINT32_MAX;
  bool with_depths = false;
  // Ends the search with the level that reaches this node.
  NodeId goal = kNone;
};

struct Reached {
  Buffer<uint32_t> nodes;
  uint64_t node_count = 0;
  uint32_t max_depth = 0;
  // By node, and garbage for those that were not reached.
  Buffer<uint32_t> depth_of;
};

// Checks the columns, and builds what a forward search needs, so that the first one is as quick as the rest.
template <typename Device>
absl::StatusOr<std::shared_ptr<const Graph>> Create(Device& device, GraphColumns columns);

// NOT_FOUND names the first id that is no node.
template <typename Device>
absl::StatusOr<Buffer<uint32_t>> SetOfNodes(Device& device, const Graph& graph, const Buffer<NodeId>& nodes,
                                            const std::string& field);

// INVALID_ARGUMENT unless the bytes are a set of this graph's nodes.
absl::Status CheckSet(AnyDevice& device, const Graph& graph, const Buffer<uint8_t>& bytes, const std::string& field);

// In ascending order.
template <typename Device>
absl::StatusOr<Buffer<NodeId>> ListNodes(Device& device, const Graph& graph, const uint32_t* nodes);

// The depths of the reached nodes in ascending order of node, each `width` bytes wide: 1, 2 or 4.
template <typename Device>
absl::StatusOr<Buffer<uint8_t>> ListDepths(Device& device, const Reached& reached, uint32_t width);

template <typename Device>
absl::StatusOr<Stepped> Step(Device& device, const Graph& graph, const uint32_t* frontier, const StepOptions& options);

template <typename Device>
absl::StatusOr<Reached> Reach(Device& device, const Graph& graph, const uint32_t* sources, const ReachOptions& options);

// Empty when there is no path.
template <typename Device>
absl::StatusOr<Buffer<NodeId>> FindPath(Device& device, const Graph& graph, const uint32_t* sources, NodeId target,
                                        AllowMask allow_mask);

// NOT_FOUND, for entry `index` of `field`.
absl::Status NoSuchNode(const Graph& graph, const std::string& field, uint64_t index, NodeId node);

}  // namespace knaster::graph
