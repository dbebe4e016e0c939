// A lock-free union-find, for every forest of the kernels. A leader is its own parent.
//
// A `Forest` has `Parent(index)`, which gives a reference, and `Outranks(a, b)`, a total order of the leaders that
// stands still during a launch. The highest leader of a component then wins, whatever the order of the threads.
#pragma once

#include "kernels/device/atomic.h"

namespace knaster {

// For a launch in which nothing is united. It leaves the forest as it is.
template <typename Forest, typename Index>
KNASTER_HD Index FindLeader(const Forest& forest, Index index) {
  for (Index parent; (parent = forest.Parent(index)) != index;) index = parent;
  return index;
}

// Halves the path as it goes. It is safe beside unions.
template <bool kAlone = false, typename Forest, typename Index>
KNASTER_HD Index FindAndShorten(const Forest& forest, Index index) {
  while (true) {
    const Index parent = atomic::Load<kAlone>(forest.Parent(index));
    if (parent == index) return index;
    const Index grandparent = atomic::Load<kAlone>(forest.Parent(parent));
    if (grandparent == parent) return parent;
    atomic::CompareExchange<kAlone>(forest.Parent(index), parent, grandparent);
    index = grandparent;
  }
}

// Calls `linked(loser, winner)` unless the two were in one tree already.
template <bool kAlone = false, typename Forest, typename Index, typename Linked>
KNASTER_HD void Unite(const Forest& forest, Index a, Index b, Linked linked) {
  while ((a = FindAndShorten<kAlone>(forest, a)) != (b = FindAndShorten<kAlone>(forest, b))) {
    const bool a_wins = forest.Outranks(a, b);
    const Index winner = a_wins ? a : b;
    const Index loser = a_wins ? b : a;
    if (atomic::CompareExchange<kAlone>(forest.Parent(loser), loser, winner) == loser) return linked(loser, winner);
  }
}

// A forest in which the lowest index of a tree is its leader.
template <typename Index>
struct LowestWins {
  KNASTER_HD Index& Parent(Index index) const { return parents[index]; }
  KNASTER_HD static bool Outranks(Index a, Index b) { return a < b; }

  Index* parents = nullptr;
};

}  // namespace knaster
