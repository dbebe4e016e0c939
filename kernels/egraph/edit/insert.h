// The one way to add rows, for edits and for rules: make room, write them past the end, enter them, and count them.
#pragma once

#include "kernels/egraph/store/hash_cons.h"

namespace knaster::egraph {

KNASTER_HD uint32_t WideChildren(uint32_t arity) { return arity > Row::kInlineChildren ? arity : 0; }

// How much the arrays grow, or on the device how large they are.
struct Growth {
  KNASTER_HD void AddRow(uint32_t arity, bool with_class, bool is_literal) {
    ++rows;
    classes += with_class;
    literals += is_literal;
    children += arity;
    wide_children += WideChildren(arity);
    most_children = Max<uint64_t>(most_children, arity);
  }

  uint64_t rows = 0;
  uint64_t classes = 0;
  uint64_t literals = 0;
  uint64_t children = 0;
  uint64_t wide_children = 0;
  uint64_t most_children = 0;
  uint64_t roots = 0;
};

inline Growth SizesOf(const Extent& extent) {
  return {extent.rows,          extent.classes,       extent.literals, extent.children,
          extent.wide_children, extent.most_children, extent.roots};
}

// Counts what was written past the ends of the arrays, up to `sizes`. New classes have the next ids in order.
inline void Adopt(Extent& extent, const Growth& sizes) {
  extent.live_rows += sizes.rows - std::exchange(extent.rows, sizes.rows);
  const uint64_t classes = sizes.classes - std::exchange(extent.classes, sizes.classes);
  extent.live_classes += classes;
  extent.next_class_id += classes;
  extent.literals = sizes.literals;
  extent.children = sizes.children;
  extent.wide_children = sizes.wide_children;
  extent.most_children = sizes.most_children;
  extent.roots = sizes.roots;
}

// Writes past the ends of the arrays. Valid until one of them grows.
struct RowWriter {
  explicit RowWriter(EGraph& egraph)
      : view(egraph),
        costs(egraph.extent.has_costs ? egraph.costs.data() : nullptr),
        values(egraph.values.data()),
        id_less_index(egraph.extent.next_class_id - egraph.extent.classes) {}

  KNASTER_HD void WriteClass(ClassIndex index) const { view.classes[index] = {index, index + id_less_index, 1, 0}; }

  // The children of a wide row follow those of the one before it, so that the stored form depends on no device.
  template <typename Key>
  KNASTER_HD void WriteRow(RowIndex index, const Key& key, uint32_t flags, ClassIndex eclass, uint32_t slot,
                           uint32_t wide_begin) const {
    const uint32_t arity = key.arity();
    const uint64_t bits = arity == 0 ? key.Bits() : 0;
    Row& row = view.rows[index];
    row = {key.op(), arity | flags, {{ClassIndex(Low(bits)), ClassIndex(High(bits))}}, eclass, slot};
    if (arity > Row::kInlineChildren) row.wide_begin = wide_begin;
    ClassIndex* children = view.Children(index);
    for (uint32_t i = 0; i < arity; ++i) children[i] = key.Child(i);
    if (flags & Row::kLiteral) values[eclass] = bits;
    if (costs != nullptr) costs[index] = EncodeCost(kDefaultCost);
  }

  View view;
  uint64_t* costs;
  uint64_t* values;
  uint32_t id_less_index;
};

// RESOURCE_EXHAUSTED if the arrays may not grow by so much.
absl::Status CheckArraySizes(const Extent& extent, const Growth& added);

// Makes room in the arrays. The device fails if that would pass one of their limits.
void ReserveArrays(AnyDevice& device, EGraph& egraph, const Growth& growth);

// Whether the hash-cons has room for so many more rows.
inline bool SlotsSuffice(const EGraph& egraph, uint64_t new_rows) {
  return Max(egraph.extent.rows, egraph.status.slots_used) + new_rows < HashCons(egraph).Room();
}

// Enters the rows from `first` on, and lists the duplicates that this finds. Waits for the device.
template <typename Device>
void EnterNewRows(Device& device, EGraph& egraph, uint64_t first);

// Builds the hash-cons anew, with room for at least `rows`. It may find `new_duplicates` more than are listed. It
// allocates nothing if the e-graph has that room and has had its workspace. Waits for the device.
template <typename Device>
void Rehash(Device& device, EGraph& egraph, uint64_t rows, uint64_t new_duplicates);

}  // namespace knaster::egraph
