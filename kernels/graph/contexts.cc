#include "kernels/graph/contexts.h"

#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/graph/derived.h"
#include "kernels/graph/edit.h"
#include "kernels/graph/summaries.h"

namespace knaster::graph {
namespace {

// The sites of the near ports, ascending.
struct Sites {
  // `count` for any other site.
  KNASTER_HD uint64_t IndexOf(uint32_t site) const {
    const uint64_t index = LowerBound(sorted, count, site);
    return index < count && sorted[index] == site ? index : count;
  }

  const uint64_t* sorted;
  uint64_t count;
};

// `linked` as if every call could return: a node for each site joins all its ports. One more node, which nothing leads
// to, takes the far ports of other sites.
template <typename Device>
absl::StatusOr<Edited> JoinPortsBySite(Device& device, const Graph& linked, const Tabulation& tabulation, Sites sites) {
  const uint64_t near_count = tabulation.near.keys.size();
  const uint64_t count = near_count + tabulation.far.keys.size();
  Edit edit{.add = {device.template Allocate<NodeId>(count), device.template Allocate<NodeId>(count)},
            .new_nodes = sites.count + 1};
  NodeId* from = edit.add.sources.data();
  NodeId* to = edit.add.targets.data();
  if (tabulation.direction == Direction::kBackward) std::swap(from, to);
  const uint64_t first_site = linked.node_count;
  const uint64_t* near = tabulation.near.keys.data();
  const uint64_t first_near = tabulation.near.first_node;
  device.ForEach(near_count, [=] KNASTER_KERNEL(uint64_t i) {
    from[i] = first_near + i;
    to[i] = first_site + sites.IndexOf(Low(near[i]));
  });
  const uint64_t* far = tabulation.far.keys.data();
  const uint64_t first_far = tabulation.far.first_node;
  device.ForEach(count - near_count, [=] KNASTER_KERNEL(uint64_t i) {
    from[near_count + i] = first_site + sites.IndexOf(Low(far[i]));
    to[near_count + i] = first_far + i;
  });
  return ApplyEdit(device, linked, edit);
}

// Gives the node of each far port the blocks that have a near port of its site.
template <typename Device>
void MarkGoals(Device& device, const Tabulation& tabulation, Sites sites, Contexts& contexts) {
  const uint32_t words = contexts.prospects.words;
  Buffer<uint64_t> site_masks = device.template Zeros<uint64_t>((sites.count + 1) * words);
  uint64_t* blocks_of_site = site_masks.data();
  const uint64_t* near = tabulation.near.keys.data();
  const uint32_t* offsets = contexts.port_offsets.data();
  device.ForEach(contexts.count(), [=] KNASTER_KERNEL(uint64_t context) {
    const uint32_t block = context / kWordBits;
    for (uint32_t port = offsets[context]; port < offsets[context + 1]; ++port) {
      atomic::Or(blocks_of_site[Prospects::CellOf(sites.IndexOf(Low(near[port])), block, words)],
                 Prospects::BitFor(block));
    }
  });
  const uint64_t* far = tabulation.far.keys.data();
  uint64_t* masks = contexts.prospects.masks.data();
  device.ForEach(tabulation.far.keys.size(), [=] KNASTER_KERNEL(uint64_t port) {
    const uint64_t* blocks = blocks_of_site + sites.IndexOf(Low(far[port])) * words;
    for (uint32_t i = 0; i < words; ++i) {
      if (blocks[i] != 0) atomic::Or(masks[uint64_t{High(far[port])} * words + i], blocks[i]);
    }
  });
}

}  // namespace

template <typename Device>
absl::StatusOr<Contexts> FindContexts(Device& device, const Graph& linked, const Tabulation& tabulation) {
  const uint64_t* near = tabulation.near.keys.data();
  const uint64_t ports = tabulation.near.keys.size();
  Contexts contexts;
  contexts.port_offsets = Select<uint32_t>(
      device, ports + 1,
      [=] KNASTER_KERNEL(uint64_t i) { return i == 0 || i == ports || High(near[i - 1]) != High(near[i]); },
      [=] KNASTER_KERNEL(uint64_t i) { return Low(i); });
  Buffer<uint64_t> site_list =
      Tabulate<uint64_t>(device, ports, [=] KNASTER_KERNEL(uint64_t i) { return uint64_t{Low(near[i])}; });
  SortUnique(device, site_list);
  const Sites sites{site_list.data(), site_list.size()};
  KNASTER_ASSIGN_OR_RETURN(const Edited joined, JoinPortsBySite(device, linked, tabulation, sites));

  Prospects& prospects = contexts.prospects;
  prospects.words = MaskWordsFor(device, *joined.graph, WordsFor(contexts.count()));
  prospects.masks = device.template Zeros<uint64_t>(joined.graph->node_count * prospects.words);
  MarkGoals(device, tabulation, sites, contexts);
  KNASTER_RETURN_IF_ERROR(Spread(device, *joined.graph, {kPlainKind, Opposite(tabulation.direction)}, prospects.words,
                                 prospects.masks.data()));
  return contexts;
}
KNASTER_INSTANTIATE(FindContexts);

}  // namespace knaster::graph
