// Between sets of nodes and lists of them.
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/graph/graph.h"

namespace knaster::graph {
namespace {

template <typename Depth, typename Device>
Buffer<uint8_t> ListDepthsAs(Device& device, const Reached& reached) {
  const Buffer<uint64_t> ranks = RankWords(device, reached.nodes.data(), reached.nodes.size());
  Buffer<Depth> list = device.template Allocate<Depth>(reached.node_count);
  Depth* depths = list.data();
  const uint32_t* depth_of = reached.depth_of.data();
  const uint32_t* bits = reached.nodes.data();
  const uint64_t* rank_of = ranks.data();
  device.ForEach(reached.nodes.size(), [=] KNASTER_KERNEL(uint64_t word) {
    Depth* __restrict__ out = depths + rank_of[word];
    const uint32_t* __restrict__ in = depth_of + word * kWordBits;
    if (bits[word] != ~uint32_t{0}) return ForEachBit(0, bits[word], [&](uint64_t bit) { *out++ = in[bit]; });
    for (uint32_t bit = 0; bit < kWordBits; ++bit) out[bit] = in[bit];
  });
  return std::move(list).template As<uint8_t>();
}

}  // namespace

template <typename Device>
absl::StatusOr<Buffer<uint32_t>> SetOfNodes(Device& device, const Graph& graph, const Buffer<NodeId>& nodes,
                                            const std::string& field) {
  Buffer<uint32_t> set = device.template Zeros<uint32_t>(WordsFor(graph.node_count));
  uint32_t* bits = set.data();
  const NodeId* ids = nodes.data();
  const uint64_t node_count = graph.node_count;
  const uint64_t unknown = FindFirst(device, nodes.size(), [=] KNASTER_KERNEL(uint64_t i) {
    if (ids[i] < node_count) ClaimBit(bits, ids[i]);
    return ids[i] >= node_count;
  });
  KNASTER_RETURN_IF_ERROR(device.status());
  if (unknown != kNotFound) return NoSuchNode(graph, field, unknown, device.Read(ids + unknown));
  return set;
}
KNASTER_INSTANTIATE(SetOfNodes);

template <typename Device>
absl::StatusOr<Buffer<NodeId>> ListNodes(Device& device, const Graph& graph, const uint32_t* nodes) {
  const Buffer<uint64_t> ranks = RankWords(device, nodes, WordsFor(graph.node_count));
  Buffer<NodeId> list = device.template Allocate<NodeId>(TotalOf(device, ranks));
  NodeId* ids = list.data();
  ForEachRanked(device, nodes, ranks, [=] KNASTER_KERNEL(uint64_t node, uint64_t rank) { ids[rank] = node; });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return list;
}
KNASTER_INSTANTIATE(ListNodes);

template <typename Device>
absl::StatusOr<Buffer<uint8_t>> ListDepths(Device& device, const Reached& reached, uint32_t width) {
  Buffer<uint8_t> list = width == 1   ? ListDepthsAs<uint8_t>(device, reached)
                         : width == 2 ? ListDepthsAs<uint16_t>(device, reached)
                                      : ListDepthsAs<uint32_t>(device, reached);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return list;
}
KNASTER_INSTANTIATE(ListDepths);

}  // namespace knaster::graph
