// The adaptive step. Both methods are queued, and the device gives one of them a count of zero, so the host never
// waits to learn the frontier's size.
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/graph/graph.h"
#include "kernels/graph/hop.h"

namespace knaster::graph {
namespace {

// A step has no visited set to shorten a pull, so pulling pays only when this share of the graph would be pushed.
constexpr uint64_t kGraphPerPushedEdge = 8;

struct StepCounters {
  uint64_t frontier_nodes;
  uint64_t frontier_edges;
  uint64_t pushed_nodes;
  uint64_t pulled_words;
  uint64_t pulled;
  uint64_t unresolved_edges;
  uint64_t reached_nodes;
};

}  // namespace

template <typename Device>
absl::StatusOr<Stepped> Step(Device& device, const Graph& graph, const uint32_t* frontier, const StepOptions& options) {
  const uint64_t words = WordsFor(graph.node_count);
  Stepped result{.nodes = device.template Zeros<uint32_t>(words)};
  Buffer<NodeId> list = device.template Allocate<NodeId>(graph.node_count);
  Buffer<StepCounters> state = device.template Zeros<StepCounters>(1);
  KNASTER_RETURN_IF_ERROR(device.status());
  uint32_t* reached = result.nodes.data();
  StepCounters* counters = state.data();
  if (options.accumulate != nullptr) device.Copy(options.accumulate, words, reached);

  ListFrontier(device, graph, Direction::kForward, frontier, nullptr,
               {list.data(), &counters->frontier_nodes, &counters->frontier_edges});
  const bool by_nodes = options.dense_threshold_pct.has_value();
  const uint64_t cutover = by_nodes ? DivideUp(graph.node_count * options.dense_threshold_pct.value_or(0), 100)
                                    : (graph.node_count + graph.edge_count()) / kGraphPerPushedEdge + 1;
  device.Once([=] KNASTER_KERNEL() {
    counters->pulled = (by_nodes ? counters->frontier_nodes : counters->frontier_edges) >= cutover;
    counters->pushed_nodes = counters->pulled ? 0 : counters->frontier_nodes;
    counters->pulled_words = counters->pulled ? words : 0;
  });
  const Hop hop{Direction::kForward, options.allow_mask, reached};
  Push(device, graph, hop, list.data(), Count(graph.node_count, &counters->pushed_nodes), graph.edge_count());
  Pull(device, graph, hop, frontier, Count(words, &counters->pulled_words), &counters->unresolved_edges);
  device.ForEach(
      words, [=] KNASTER_KERNEL(uint64_t word, auto& count) { count.Put(PopCount(reached[word])); },
      Sum{&counters->reached_nodes});

  const StepCounters done = device.Read(counters);
  KNASTER_RETURN_IF_ERROR(device.status());
  result.node_count = done.reached_nodes;
  result.pulled = done.pulled;
  return result;
}
KNASTER_INSTANTIATE(Step);

}  // namespace knaster::graph
