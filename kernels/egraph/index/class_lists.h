// For each leader, the rows that mention it: as their own class in `members`, and in any other way in `uses`.
//
// A counting sort lists the rows that there are when the lists are built. Later rows are pushed on a stack of their
// class. When a class loses a merge, one node on the winner's stack stands for all of its rows, so a merge costs the
// same however many it has. A list may have rows that have died or have got another value. Its leader's weight bounds
// its length.
#pragma once

#include "kernels/egraph/index/indexes.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

enum class ListKind : uint8_t { kUses, kMembers };

struct ListView {
  explicit ListView(const ClassLists& lists)
      : heads(const_cast<ListHead*>(lists.heads.data())),
        sorted(lists.sorted.data()),
        nodes(const_cast<ListNode*>(lists.nodes.data())) {}

  KNASTER_HD uint32_t SortedBegin(ClassIndex index) const { return index == 0 ? 0 : heads[index - 1].sorted_end; }

  // Calls `visit(row)` for the rows of `start` and of the classes under it, until that returns false.
  template <typename Visit>
  KNASTER_HD void Walk(ClassIndex start, Visit visit) const {
    // Where to go on above. A winner has at least twice the weight of each class under it, which bounds the depth.
    uint32_t above[32];
    uint32_t depth = 0;
    for (ClassIndex at = start;;) {
      for (uint32_t i = SortedBegin(at), end = heads[at].sorted_end; i < end; ++i) {
        if (!visit(sorted[i])) return;
      }
      uint32_t link = heads[at].top;
      while (link == kNone || !(link & ListNode::kClass)) {
        if (link == kNone) {
          if (depth == 0) return;
          link = above[--depth];
        } else if (const ListNode& node = nodes[link]; node.item & ListNode::kClass) {
          if (node.next != kNone) above[depth++] = node.next;
          link = node.item;
        } else {
          if (!visit(RowIndex(node.item))) return;
          link = node.next;
        }
      }
      at = ClassIndex(link & ~ListNode::kClass);
    }
  }

  template <bool kAlone>
  KNASTER_HD void Push(uint32_t node, ClassIndex leader, uint32_t item) const {
    nodes[node] = {item, atomic::Exchange<kAlone>(heads[leader].top, node), leader};
  }

  template <bool kAlone>
  KNASTER_HD void Link(uint32_t node, ClassIndex loser, ClassIndex leader) const {
    Push<kAlone>(node, leader, ListNode::kClass | loser);
  }

  // The same without a node: the loser's stack is laid on the leader's. That cannot be rewound, and a walk from the
  // loser no longer ends with its own rows.
  template <bool kAlone>
  KNASTER_HD void Splice(ClassIndex loser, ClassIndex leader) const {
    uint32_t* end = &heads[loser].top;
    while (*end != kNone) end = *end & ListNode::kClass ? &heads[*end & ~ListNode::kClass].top : &nodes[*end].next;
    *end = atomic::Exchange<kAlone>(heads[leader].top, ListNode::kClass | loser);
  }

  ListHead* heads;
  const RowIndex* sorted;
  ListNode* nodes;
};

inline ClassLists& ListsOf(const EGraph& egraph, ListKind kind) {
  return kind == ListKind::kUses ? egraph.indexes->uses : egraph.indexes->members;
}

// Whether a change of this size pays for a pass over all rows, and so needs no lists.
inline bool IsWide(uint64_t change, const Extent& extent) {
  constexpr uint64_t kRowsPerChange = 32;
  constexpr uint64_t kFewRows = 512;
  return extent.rows <= change * kRowsPerChange + kFewRows;
}

// Every merge must have been repaired. A failure leaves none.
template <typename Device>
void BuildLists(Device& device, const EGraph& egraph, ListKind kind);

// For one who only reads the e-graph. Builds them if nobody has.
template <typename Device>
ListView ListsForReader(Device& device, const EGraph& egraph, ListKind kind) {
  const IndexLock lock(device, egraph);
  if (!lock) return ListView(ClassLists());
  if (!ListsOf(egraph, kind).built()) BuildLists(device, egraph, kind);
  return ListView(ListsOf(egraph, kind));
}

// If they are built: adds the new rows and classes, the own classes of the `altered` rows, and `merges`. Lists that
// this would outgrow are dropped instead.
template <typename Device>
void ExtendLists(Device& device, EGraph& egraph, ListKind kind, std::span<const RowIndex> altered = {},
                 std::span<const Merge> merges = {});

// Takes out what was added beyond `reach`.
template <typename Device>
void RewindLists(Device& device, ClassLists& lists, const ClassLists::Reach& reach);

}  // namespace knaster::egraph
