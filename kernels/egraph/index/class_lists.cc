#include "kernels/egraph/index/class_lists.h"

#include "kernels/device/primitives.h"
#include "kernels/device/rounds.h"

namespace knaster::egraph {
namespace {

KNASTER_HD bool ListsOwnClass(const View& view, ListKind kind, RowIndex row) {
  return view.Has(row, Row::kFunction) == (kind == ListKind::kUses);
}

template <typename Visit>
KNASTER_HD void ForEachListingLeader(const View& view, ListKind kind, RowIndex row, Visit visit) {
  if (!view.IsLive(row)) return;
  if (ListsOwnClass(view, kind, row)) visit(view.Resolve(view.rows[row].eclass));
  if (kind == ListKind::kMembers) return;
  const RowKey key = view.Key(row);
  for (uint32_t i = 0; i < key.arity; ++i) visit(view.Resolve(key.children[i]));
}

// Counts each row for its leaders or, with `sorted`, places it there.
struct SortByClass {
  static constexpr int kStages = 2;
  using State = RowIndex;

  KNASTER_HD void Prepare(int stage, uint64_t i, State& row) const {
    row = RowIndex(i);
    const uint32_t arity = view.Arity(row);
    const uint32_t first = kind == ListKind::kUses ? 0 : arity;
    for (uint32_t column = first; column < (kind == ListKind::kUses ? Min(arity, 4U) : arity + 1); ++column) {
      const ClassIndex index = view.Column(row, column);
      if (stage == 0) PrefetchToWrite(&heads[index]);
      if (stage == 0 && !view.canonical) Prefetch(&view.classes[index]);
      if (stage == 1 && sorted != nullptr) PrefetchToWrite(sorted + atomic::Glance(heads[index].sorted_end));
    }
  }

  KNASTER_HD void operator()(State row) const {
    ForEachListingLeader(view, kind, row, [&](ClassIndex leader) {
      const uint32_t place = atomic::Add(heads[leader].sorted_end, 1);
      if (sorted != nullptr) sorted[place] = row;
    });
  }

  View view;
  ListKind kind;
  ListHead* heads;
  RowIndex* sorted;
};

// The nodes of the altered rows come first, then those of the merges, and then those of the new rows.
struct Extension {
  KNASTER_EITHER_SIDE
  template <typename Executor>
  KNASTER_HD void operator()(Executor& executor) const {
    constexpr bool kAlone = Executor::kOneThread;
    executor.ForEach(to.classes - from.classes, [*this] KNASTER_KERNEL(uint64_t i) {
      lists.heads[from.classes + i] = {lists.SortedBegin(ClassIndex(from.classes)), kNone};
    });
    executor.ForEach(altered_count + merge_count + to.rows - from.rows,
                     [*this] KNASTER_KERNEL(uint64_t i) { Add<kAlone>(i); });
  }

  template <bool kAlone>
  KNASTER_HD void Add(uint64_t i) const {
    if (i < altered_count) {
      const RowIndex row = altered[i];
      lists.nodes[from.nodes + i].owner = kNoClass;
      if (!view.IsLive(row) || !ListsOwnClass(view, kind, row)) return;
      return lists.Push<kAlone>(from.nodes + i, view.Find(view.rows[row].eclass), row);
    }
    if (i < altered_count + merge_count) {
      const ClassIndex loser = merges[i - altered_count].loser;
      return lists.Link<kAlone>(from.nodes + i, loser, view.Find(loser));
    }
    const auto row = RowIndex(from.rows + i - altered_count - merge_count);
    const uint32_t most = kind == ListKind::kUses ? view.Arity(row) + 1 : 1;
    uint64_t node = atomic::Add<kAlone>(*next_node, most);
    const uint64_t end = node + most;
    ForEachListingLeader(view, kind, row, [&](ClassIndex leader) { lists.Push<kAlone>(node++, leader, row); });
    while (node < end) lists.nodes[node++].owner = kNoClass;
  }

  View view;
  ListView lists;
  ListKind kind;
  ClassLists::Reach from;
  ClassLists::Reach to;
  const RowIndex* altered;
  uint64_t altered_count;
  const Merge* merges;
  uint64_t merge_count;
  uint64_t* next_node;
};

}  // namespace

template <typename Device>
void BuildLists(Device& device, const EGraph& egraph, ListKind kind) {
  const View view(egraph);
  const Extent& extent = egraph.extent;
  Drop(ListsOf(egraph, kind), false);
  ClassLists lists{.reach = {extent.rows, extent.children, extent.classes, 0}};
  // While `top` is 0, a head reads as one integer, and so is summed in place.
  Buffer<uint64_t> words;
  Reserve(device, words, 0, extent.classes + 1);
  device.FillBytes(words.data(), extent.classes + 1, 0);
  uint64_t* counts = words.data();
  lists.heads = std::move(words).As<ListHead>();
  ListHead* heads = lists.heads.data();
  device.ForEach(extent.rows, SortByClass{view, kind, heads, nullptr});
  if (!device.ok()) return;
  device.ExclusiveScan(counts, extent.classes + 1);
  lists.sorted = device.template Allocate<RowIndex>(device.Read(counts + extent.classes));
  device.ForEach(extent.classes, [=] KNASTER_KERNEL(uint64_t i) { heads[i].top = kNone; });
  if (!lists.sorted.empty()) device.ForEach(extent.rows, SortByClass{view, kind, heads, lists.sorted.data()});
  if (!device.ok()) return;
  lists.built_at = ++egraph.indexes->clock;
  ListsOf(egraph, kind) = std::move(lists);
}
KNASTER_INSTANTIATE(BuildLists);

template <typename Device>
void ExtendLists(Device& device, EGraph& egraph, ListKind kind, std::span<const RowIndex> altered,
                 std::span<const Merge> merges) {
  ClassLists& lists = ListsOf(egraph, kind);
  if (!lists.built()) return;
  const Extent& extent = egraph.extent;
  const ClassLists::Reach from = lists.reach;
  const uint64_t listed = altered.size() + merges.size();
  const uint64_t nodes =
      listed + extent.rows - from.rows + (kind == ListKind::kUses ? extent.children - from.children : 0);
  const ClassLists::Reach to{extent.rows, extent.children, extent.classes, from.nodes + nodes};
  // Stacks are slower to walk than the sorted part, and take more memory.
  if (to.nodes * 4 > extent.rows + extent.classes + extent.children) return Drop(lists, false);
  if (nodes == 0 && to.classes == from.classes) return;
  Reserve(device, lists.heads, from.classes, to.classes);
  device.Grow(lists.nodes, from.nodes, to.nodes);
  uint64_t* next_node = StageCounts(device, egraph, from.nodes + listed);
  RunRound(device, Max(nodes, to.classes - from.classes),
           Extension{View(egraph), ListView(lists), kind, from, to, altered.data(), altered.size(), merges.data(),
                     merges.size(), next_node});
  lists.reach = to;
  if (!device.ok()) Drop(lists, false);
}
KNASTER_INSTANTIATE(ExtendLists);

// Of the nodes that leave a stack, just one lies on something that stays.
template <typename Device>
void RewindLists(Device& device, ClassLists& lists, const ClassLists::Reach& reach) {
  const ListView view(lists);
  const uint64_t kept = reach.nodes;
  device.ForEach(lists.reach.nodes - kept, [=] KNASTER_KERNEL(uint64_t i) {
    const ListNode& node = view.nodes[kept + i];
    const bool next_stays = node.next < kept || node.next >= ListNode::kClass;
    if (node.owner != kNoClass && next_stays) view.heads[node.owner].top = node.next;
  });
  lists.reach = reach;
}
KNASTER_INSTANTIATE(RewindLists);

}  // namespace knaster::egraph
