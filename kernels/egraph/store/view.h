// How kernels read an e-graph's rows and classes.
#pragma once

#include <bit>
#include <cstring>

#include "kernels/device/atomic.h"
#include "kernels/device/device.h"
#include "kernels/device/union_find.h"
#include "kernels/egraph/store/arrays.h"

namespace knaster::egraph {

// What makes two rows equal, once their children are resolved. Without children, it points to two words of bits.
struct RowKey {
  uint32_t op;
  uint32_t arity;
  const ClassIndex* children;
};

// Valid until an array grows. Readers must only read through it. It is a forest for union_find.h.
struct View {
  explicit View(const EGraph& egraph)
      : rows(const_cast<Row*>(egraph.rows.data())),
        wide_children(const_cast<ClassIndex*>(egraph.wide_children.data())),
        classes(const_cast<Class*>(egraph.classes.data())),
        canonical(egraph.extent.canonical) {}

  KNASTER_HD uint32_t Arity(RowIndex row) const { return atomic::Glance(rows[row].shape) & kMostChildren; }
  KNASTER_HD ClassIndex* Children(RowIndex row) const {
    return Arity(row) <= Row::kInlineChildren ? rows[row].children : wide_children + rows[row].wide_begin;
  }
  KNASTER_HD RowKey Key(RowIndex row) const { return {rows[row].op, Arity(row), Children(row)}; }
  // The column after the last child is the row's class.
  KNASTER_HD ClassIndex& Column(RowIndex row, uint32_t column) const {
    return column == Arity(row) ? rows[row].eclass : Children(row)[column];
  }

  // No launch asks for a flag that it may change.
  KNASTER_HD bool Has(RowIndex row, uint32_t flags) const { return (atomic::Glance(rows[row].shape) & flags) != 0; }
  KNASTER_HD bool IsLive(RowIndex row) const { return !Has(row, Row::kDead); }

  KNASTER_HD ClassIndex& Parent(ClassIndex index) const { return classes[index].parent; }
  // The heavier leader wins, and the lower index wins a tie.
  KNASTER_HD bool Outranks(ClassIndex a, ClassIndex b) const {
    return Pack(classes[a].weight, ~a) > Pack(classes[b].weight, ~b);
  }
  KNASTER_HD bool IsLeader(ClassIndex index) const { return Parent(index) == index; }
  // Union by weight keeps the walk short without compression, which the journal would have to record.
  KNASTER_HD ClassIndex Find(ClassIndex index) const { return FindLeader(*this, index); }
  // Find, for a column of a live row.
  KNASTER_HD ClassIndex Resolve(ClassIndex column) const { return canonical ? column : Find(column); }
  KNASTER_HD ClassId Representative(ClassIndex index) const { return classes[Find(index)].id; }

  // A row may straddle two cache lines.
  KNASTER_HD void PrefetchRow(RowIndex row) const {
    Prefetch(&rows[row].op);
    Prefetch(&rows[row].slot);
  }
  KNASTER_HD void PrefetchRowToWrite(RowIndex row) const {
    PrefetchToWrite(&rows[row].op);
    PrefetchToWrite(&rows[row].slot);
  }
  KNASTER_HD void PrefetchParent(ClassIndex index) const { Prefetch(&classes[atomic::Glance(Parent(index))]); }
  KNASTER_HD void PrefetchChildren(RowIndex row) const {
    const RowKey key = Key(row);
    for (uint32_t child = 0; child < Min(key.arity, 4U); ++child) Prefetch(&classes[key.children[child]]);
  }

  Row* rows;
  ClassIndex* wide_children;
  Class* classes;
  bool canonical;
};

KNASTER_HD uint64_t EncodeCost(double cost) {
  uint64_t bits = 0;
  memcpy(&bits, &cost, sizeof bits);
  return bits >> 63 ? ~bits : bits | uint64_t{1} << 63;
}

KNASTER_HD double DecodeCost(uint64_t encoded) {
  const uint64_t bits = encoded >> 63 ? encoded ^ uint64_t{1} << 63 : ~encoded;
  double cost = 0;
  memcpy(&cost, &bits, sizeof cost);
  return cost;
}

// Makes room in an array for `size` items, and a little more, so that a small change after a large one copies nothing.
template <typename T>
void Reserve(AnyDevice& device, Buffer<T>& array, size_t used, size_t size) {
  if (size > array.size()) device.Grow(array, used, size + size / 16);
}

// Scratch stays for the next change, unless it is longer than this.
inline constexpr size_t kMostKeptItems = 1 << 14;

template <typename... Buffers>
void ReleaseLarge(Buffers&... buffers) {
  ((buffers.size() > kMostKeptItems ? void(buffers = {}) : void()), ...);
}

// Puts the counts of some rounds on the device, where they last until the next call. Null if the device has failed.
template <typename Counts>
Counts* StageCounts(AnyDevice& device, EGraph& egraph, const Counts& counts) {
  constexpr size_t kWords = 32;
  static_assert(sizeof counts <= kWords * sizeof(uint64_t));
  device.Grow(egraph.work.counters, 0, kWords);
  auto* staged = reinterpret_cast<Counts*>(egraph.work.counters.data());
  device.Write(std::span(&counts, 1), staged);
  return device.ok() ? staged : nullptr;
}

}  // namespace knaster::egraph
