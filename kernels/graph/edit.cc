#include "kernels/graph/edit.h"

#include <bit>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/device/probe.h"
#include "kernels/graph/derived.h"
#include "kernels/graph/edges.h"

namespace knaster::graph {
namespace {

// An entry's place in its list is the low half of a sort key, or a slot of a table, which needs one to spare.
constexpr uint64_t kMostEntries = UINT32_MAX - 1;

// The optional columns of some edges.
struct Labels {
  KNASTER_HD uint32_t Kind(uint64_t edge) const { return kinds != nullptr ? kinds[edge] : 1; }
  KNASTER_HD int32_t Site(uint64_t edge) const { return sites != nullptr ? sites[edge] : 0; }

  const uint32_t* kinds;
  const int32_t* sites;
};

// An EdgeList, as the rows of one direction have its edges.
struct Entries {
  Entries(const EdgeList& list, Direction direction)
      : sources(list.sources.data()),
        targets(list.targets.data()),
        labels{list.kinds.data(), list.sites.data()},
        count(list.sources.size()) {
    if (direction == Direction::kBackward) std::swap(sources, targets);
  }

  const NodeId* sources;
  const NodeId* targets;
  Labels labels;
  uint64_t count;
};

// The rows of one direction. Only those that go forward have sites.
struct Rows {
  const Adjacency& adjacency;
  uint64_t nodes;
  const int32_t* sites;
};

struct EditedRows {
  Adjacency adjacency;
  Buffer<int32_t> sites;
  uint64_t removed_edges = 0;
  uint64_t first_missing = kNotFound;
};

// The distinct entries of `remove`, in a hash table.
struct Removals : Entries {
  struct Key {
    uint64_t nodes;
    uint64_t labels;
  };

  KNASTER_HD Key KeyOf(NodeId source, NodeId target, const Labels& of, uint64_t edge) const {
    return {Pack(source, target),
            Pack(labels.kinds != nullptr ? of.Kind(edge) : 0, labels.sites != nullptr ? of.Site(edge) : 0)};
  }
  KNASTER_HD Key KeyOf(uint64_t entry) const { return KeyOf(sources[entry], targets[entry], labels, entry); }

  // The entry that stands for all with this key, or kNone. `offer` becomes that entry if there is none.
  KNASTER_HD uint32_t Find(Key key, uint32_t offer = kNone) const {
    uint32_t entry = kNone;
    Probe(HomeSlot(Scramble(key.nodes + Scramble(key.labels)), slot_count), slot_count, [&](uint32_t slot) {
      entry = offer == kNone ? slots[slot] : atomic::CompareExchange(slots[slot], kNone, offer);
      if (entry == kNone) return true;
      const Key found = KeyOf(entry);
      return found.nodes == key.nodes && found.labels == key.labels;
    });
    return entry == kNone ? offer : entry;
  }

  uint32_t* slots;
  uint32_t slot_count;
};

// Sets the bits of the edges to remove, and returns the first entry that has none, or kNotFound.
template <typename Device>
uint64_t MarkRemoved(Device& device, const Rows& old, const Entries& remove, uint32_t* removed) {
  const uint64_t entries = remove.count;
  if (entries == 0) return kNotFound;
  const uint64_t nodes = old.nodes;
  Buffer<uint32_t> slots = device.template Allocate<uint32_t>(Min(std::bit_ceil(2 * entries), kMostEntries + 1));
  device.FillBytes(slots.data(), slots.size(), 0xff);
  Buffer<uint32_t> source_set = device.template Zeros<uint32_t>(WordsFor(nodes));
  Buffer<uint32_t> matched_set = device.template Zeros<uint32_t>(WordsFor(entries));
  uint32_t* is_source = source_set.data();
  uint32_t* matched = matched_set.data();
  const Removals removals{remove, slots.data(), Low(slots.size())};
  const Buffer<NodeId> rows =
      Collect<NodeId>(device, entries, entries, [=] KNASTER_KERNEL(uint64_t entry, auto& distinct) {
        removals.Find(removals.KeyOf(entry), entry);
        const NodeId source = removals.sources[entry];
        if (source < nodes && ClaimBit(is_source, source)) distinct.Put(source);
      });

  const Edges edges(old.adjacency);
  const Labels labels{edges.kinds, old.sites};
  device.ForEachInSegments(rows.size(), old.adjacency.neighbours.size(), ListedEdges{edges, rows.data()},
                           [=] KNASTER_KERNEL(const NodeEdges& row, uint64_t edge) {
                             const uint32_t entry =
                                 removals.Find(removals.KeyOf(row.node, edges.neighbours[edge], labels, edge));
                             if (entry == kNone) return;
                             ClaimBit(matched, entry);
                             ClaimBit(removed, edge);
                           });
  return FindFirst(device, entries, [=] KNASTER_KERNEL(uint64_t entry) {
    return !HasBit(matched, removals.Find(removals.KeyOf(entry)));
  });
}

struct KeptEdges {
  KNASTER_HD uint64_t Before(uint64_t edge) const {
    return edge - word_ranks[edge / kWordBits] - PopCount(removed[edge / kWordBits] & (BitOf(edge) - 1));
  }
  // The node may be a new one.
  KNASTER_HD uint64_t BeforeRow(uint64_t node) const { return nodes == 0 ? 0 : Before(offsets[Min(node, nodes)]); }

  const uint32_t* removed;
  const uint64_t* word_ranks;
  const uint64_t* offsets;
  uint64_t nodes;
};

struct EdgeWriter {
  KNASTER_HD void Write(uint64_t at, NodeId target, const Labels& from, uint64_t edge) const {
    targets[at] = target;
    if (kinds != nullptr) kinds[at] = from.Kind(edge);
    if (sites != nullptr) sites[at] = from.Site(edge);
  }

  NodeId* targets;
  uint32_t* kinds;
  int32_t* sites;
};

// The rows of the old graph, each with the number of edges that are added before it.
struct ShiftedRows {
  struct Row : NodeEdges {
    uint64_t added_before;
  };

  KNASTER_HD Row operator()(uint64_t node) const { return {edges(node), new_offsets[node] - kept.BeforeRow(node)}; }

  Edges edges;
  KeptEdges kept;
  const uint64_t* new_offsets;
};

struct MoveKept {
  KNASTER_HD void operator()(const ShiftedRows::Row& row, uint64_t edge) const {
    if (!HasBit(kept.removed, edge)) writer.Write(kept.Before(edge) + row.added_before, targets[edge], labels, edge);
  }

  KeptEdges kept;
  const NodeId* targets;
  Labels labels;
  EdgeWriter writer;
};

// Fills the columns of `merged`, which have their sizes, and makes its offsets.
template <typename Device>
void Merge(Device& device, const Rows& old, const KeptEdges& kept, const Entries& add, uint64_t nodes,
           EditedRows& merged) {
  Buffer<uint64_t> keys =
      Tabulate<uint64_t>(device, add.count, [=] KNASTER_KERNEL(uint64_t i) { return Pack(add.sources[i], i); });
  device.Sort(keys);
  const uint64_t* order = keys.data();
  Adjacency& adjacency = merged.adjacency;
  adjacency.offsets = Tabulate<uint64_t>(device, nodes + 1, [=] KNASTER_KERNEL(uint64_t node) {
    return kept.BeforeRow(node) + LowerBound(order, add.count, Pack(node, 0));
  });

  const Edges edges(old.adjacency);
  const EdgeWriter writer{adjacency.neighbours.data(), adjacency.kinds.data(), merged.sites.data()};
  device.ForEachInSegments(old.nodes, old.adjacency.neighbours.size(),
                           ShiftedRows{edges, kept, adjacency.offsets.data()},
                           MoveKept{kept, edges.neighbours, {edges.kinds, old.sites}, writer});
  device.ForEach(add.count, [=] KNASTER_KERNEL(uint64_t i) {
    const uint32_t entry = Low(order[i]);
    writer.Write(kept.BeforeRow(uint64_t{High(order[i])} + 1) + i, add.targets[entry], add.labels, entry);
  });
}

template <typename Device>
EditedRows EditRows(Device& device, const Rows& old, const Edit& edit, Direction direction) {
  EditedRows result;
  const uint64_t old_edges = old.adjacency.neighbours.size();
  // One bit more, for the end of the last row.
  Buffer<uint32_t> removed = device.template Zeros<uint32_t>(WordsFor(old_edges + 1));
  result.first_missing = MarkRemoved(device, old, Entries(edit.remove, direction), removed.data());
  const Buffer<uint64_t> ranks = RankWords(device, removed.data(), removed.size());
  result.removed_edges = TotalOf(device, ranks);

  const uint64_t edges = old_edges - result.removed_edges + edit.add.sources.size();
  const bool has_kinds = !old.adjacency.kinds.empty() || !edit.add.kinds.empty();
  const bool has_sites = direction == Direction::kForward && (old.sites != nullptr || !edit.add.sites.empty());
  result.adjacency.neighbours = device.template Allocate<NodeId>(edges);
  result.adjacency.kinds = device.template Allocate<uint32_t>(has_kinds ? edges : 0);
  result.sites = device.template Allocate<int32_t>(has_sites ? edges : 0);
  Merge(device, old, {removed.data(), ranks.data(), old.adjacency.offsets.data(), old.nodes},
        Entries(edit.add, direction), old.nodes + edit.new_nodes, result);
  return result;
}

// Editing the reverse adjacency takes a sequential copy, and building it again a scattered write for each edge. It has
// no sites, so it cannot follow a removal by site.
template <typename Device>
void CarryReverse(Device& device, const Graph& graph, const Edit& edit, const Graph& edited) {
  if (graph.reverse.allocated_bytes() == 0 || !edit.remove.sites.empty()) return;
  const Rows old{*AdjacencyOf(device, graph, Direction::kBackward), graph.node_count, nullptr};
  edited.reverse.Get(device, [&] { return EditRows(device, old, edit, Direction::kBackward).adjacency; });
}

}  // namespace

template <typename Device>
absl::StatusOr<Edited> ApplyEdit(Device& device, const Graph& graph, const Edit& edit) {
  if (edit.new_nodes > kMostNodes - graph.node_count) {
    return absl::InvalidArgumentError(absl::StrCat("the graph has ", graph.node_count, " nodes and would gain ",
                                                   edit.new_nodes, ", but at most ", kMostNodes, " are allowed"));
  }
  if (Max(edit.remove.sources.size(), edit.add.sources.size()) > kMostEntries) {
    return absl::ResourceExhaustedError(absl::StrCat("a list has at most ", kMostEntries, " edges"));
  }
  EditedRows rows = EditRows(device, {graph.forward, graph.node_count, graph.sites.data()}, edit, Direction::kForward);
  Edited result{.removed_edges = rows.removed_edges};
  if (rows.first_missing != kNotFound) result.first_missing = rows.first_missing;
  auto merged = std::make_shared<Graph>();
  merged->node_count = graph.node_count + edit.new_nodes;
  merged->forward = std::move(rows.adjacency);
  merged->sites = std::move(rows.sites);
  CarryReverse(device, graph, edit, *merged);
  const uint32_t* kinds = merged->forward.kinds.data();
  merged->kind_bits = Reduce<AnyBits>(device, merged->forward.kinds.size(),
                                      [=] KNASTER_KERNEL(uint64_t i, auto& bits) { bits.Put(kinds[i]); });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  result.graph = std::move(merged);
  return result;
}
KNASTER_INSTANTIATE(ApplyEdit);

}  // namespace knaster::graph
