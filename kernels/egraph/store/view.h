// How kernels read an e-graph's rows and classes.
#pragma once

#include <cstring>

#include "kernels/device/atomic.h"
#include "kernels/device/device.h"
#include "kernels/egraph/store/tables.h"

namespace knaster::egraph {

// What makes two rows equal, once their children are resolved. Without children, it points to two words of bits.
struct RowKey {
  uint32_t op;
  uint32_t arity;
  const ClassIndex* children;
};

// Valid until a table grows. Readers must only read through it.
struct View {
  explicit View(const EGraph& egraph)
      : rows(const_cast<Row*>(egraph.rows.data())),
        wide_children(const_cast<ClassIndex*>(egraph.wide_children.data())),
        classes(const_cast<Class*>(egraph.classes.data())) {}

  // Other threads change only the flags in the upper half. This half needs no atomic, so repeated reads become one.
  KNASTER_HD uint32_t Arity(RowIndex row) const {
    static_assert(kMostChildren == UINT16_MAX && std::endian::native == std::endian::little);
    uint16_t arity = 0;
    memcpy(&arity, __builtin_assume_aligned(&rows[row].shape, alignof(uint32_t)), sizeof arity);
    return arity;
  }

  KNASTER_HD ClassIndex* Children(RowIndex row) const {
    return Arity(row) <= Row::kInlineChildren ? rows[row].children : wide_children + rows[row].children[0];
  }

  KNASTER_HD RowKey Key(RowIndex row) const { return {rows[row].op, Arity(row), Children(row)}; }

  // No launch asks this of a row that it may collapse.
  KNASTER_HD bool IsLive(RowIndex row) const { return atomic::Glance(rows[row].slot) != Row::kCollapsed; }

  // Union by weight keeps the walk short without compression, which a rollback could not undo.
  KNASTER_HD ClassIndex Find(ClassIndex index) const {
    for (uint32_t link = 0; !((link = classes[index].link) & Class::kRoot);) index = link;
    return index;
  }

  // Find with path halving, safe beside concurrent unions. Only for a class that was a root when the round began: its
  // path then has no link that is older than the round.
  template <bool kAlone>
  KNASTER_HD ClassIndex FindAndShorten(ClassIndex index) const {
    while (true) {
      const uint32_t parent = atomic::Load<kAlone>(classes[index].link);
      if (parent & Class::kRoot) return index;
      const uint32_t grandparent = atomic::Load<kAlone>(classes[parent].link);
      if (grandparent & Class::kRoot) return parent;
      atomic::CompareExchange<kAlone>(classes[index].link, parent, grandparent);
      index = grandparent;
    }
  }

  KNASTER_HD ClassId Representative(ClassIndex index) const { return classes[Find(index)].id; }

  KNASTER_HD uint32_t UsesBegin(ClassIndex index) const { return index == 0 ? 0 : classes[index - 1].uses_end; }

  // A row may straddle two cache lines.
  KNASTER_HD void PrefetchRow(RowIndex row) const {
    Prefetch(&rows[row].op);
    Prefetch(&rows[row].slot);
  }

  KNASTER_HD void PrefetchParent(ClassIndex index) const {
    const uint32_t link = atomic::Glance(classes[index].link);
    Prefetch(&classes[link & Class::kRoot ? index : link]);
  }

  Row* rows;
  ClassIndex* wide_children;
  Class* classes;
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

// The slot of an open-addressed table at which a probe begins. It takes the high bits of `hash`.
KNASTER_HD uint32_t HomeSlot(uint64_t hash, uint32_t slot_count) { return High(uint64_t{High(hash)} * slot_count); }

KNASTER_HD uint32_t NextSlot(uint32_t slot, uint32_t slot_count) { return slot + 1 == slot_count ? 0 : slot + 1; }

KNASTER_HD uint64_t Scramble(uint64_t hash) {
  hash *= 0x9E3779B97F4A7C15;
  return hash ^ hash >> 29;
}

// Makes room in a table for `size` items, and a little more, so that a small edit after an upload copies nothing.
template <typename T>
void Reserve(AnyDevice& device, Buffer<T>& table, size_t used, size_t size) {
  if (size > table.size()) device.Grow(table, used, size + size / 16);
}

}  // namespace knaster::egraph
