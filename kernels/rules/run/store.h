// How frames read and write an e-graph's rows. No class is merged while they run, so registers stay roots.
#pragma once

#include "kernels/egraph/store/hash_cons.h"
#include "kernels/rules/compile/code.h"
#include "kernels/rules/database.h"

namespace knaster::rules {

using egraph::ClassIndex;
using egraph::EGraph;
using egraph::HashCons;
using egraph::Row;
using egraph::RowIndex;

// Flags of Row::shape that last from an action to the end of its iteration.
inline constexpr uint32_t kToDelete = 1U << 27;
inline constexpr uint32_t kToSubsume = 1U << 26;

// The row that a lookup names. A step is an Instruction, or has its members.
template <typename Step>
struct KeyOfStep {
  KNASTER_HD bool IsLiteral() const { return lookup->HasLiteralKey(); }
  KNASTER_HD uint32_t Arity() const { return IsLiteral() ? 0 : lookup->count; }
  KNASTER_HD uint32_t operator[](uint32_t i) const { return frame[lookup->Operands()[i]]; }
  KNASTER_HD uint64_t LiteralKey() const { return egraph::LeafKey(lookup->target, (*this)[0], (*this)[1]); }

  // Equal to HashCons::Hash of the row.
  KNASTER_HD uint64_t Hash() const {
    using egraph::Scramble;
    const uint32_t arity = Arity();
    uint64_t hash = Scramble(Pack(lookup->target, arity));
    if (arity == 2) return Scramble(Scramble(Scramble(hash + (*this)[0]) + (*this)[1]));
    if (arity == 0) hash = Scramble(hash + (IsLiteral() ? LiteralKey() : 0));
    for (uint32_t i = 0; i < arity; ++i) hash = Scramble(hash + (*this)[i]);
    return Scramble(hash);
  }

  KNASTER_HD bool operator==(const KeyOfStep& other) const {
    if (lookup->target != other.lookup->target || lookup->count != other.lookup->count) return false;
    if (IsLiteral()) return LiteralKey() == other.LiteralKey();
    for (uint32_t i = 0; i < lookup->count; ++i) {
      if ((*this)[i] != other[i]) return false;
    }
    return true;
  }

  const Step* lookup;
  const uint32_t* frame;
};

using Key = KeyOfStep<Instruction>;

template <typename Step>
KNASTER_HD KeyOfStep<Step> KeyAt(const Step& step, const uint32_t* frame) {
  return {&step, frame};
}

// Valid until a table grows.
struct Store {
  Store(EGraph& egraph, Database& database)
      : table(egraph),
        roots(egraph.roots.data()),
        costs(egraph.extent.has_costs ? egraph.costs.data() : nullptr),
        literals(database.literals.data()),
        stamps(database.row_stamps.data()),
        rows(egraph.extent.rows),
        classes(egraph.extent.classes),
        wide_children(egraph.extent.wide_children),
        next_id(egraph.extent.next_class_id),
        stamped_rows(database.counts.stamped_rows),
        epoch(database.counts.epoch),
        canonical(!database.counts.merged) {}

  KNASTER_HD Row& operator[](RowIndex row) const { return table.view.rows[row]; }
  KNASTER_HD ClassIndex Root(ClassIndex index) const { return canonical ? index : table.view.Find(index); }

  template <typename Step>
  KNASTER_HD bool Has(RowIndex index, const KeyOfStep<Step>& key) const {
    const Row& row = (*this)[index];
    const uint32_t arity = key.Arity();
    if (row.op != key.lookup->target || table.view.Arity(index) != arity) return false;
    if (canonical && arity == 2) return row.children[0] == key[0] && row.children[1] == key[1];
    if (key.IsLiteral()) return egraph::LeafKey(row.op, row.children[0], row.children[1]) == key.LiteralKey();
    const ClassIndex* children = table.view.Children(index);
    for (uint32_t i = 0; i < arity; ++i) {
      if (Root(children[i]) != key[i]) return false;
    }
    return true;
  }

  // Probes from `slot` on. kNone when there is no such row.
  template <typename Step>
  KNASTER_HD RowIndex LookUp(const KeyOfStep<Step>& key, uint64_t hash, uint32_t slot) const {
    for (uint32_t entry = 0;; slot = egraph::NextSlot(slot, table.size)) {
      slot = table.Skip(slot, hash, entry);
      if (entry == HashCons::kEmpty) return kNone;
      if (Has(table.RowOf(entry), key)) return table.RowOf(entry);
    }
  }

  // Enters a row that has no equal, and returns its slot.
  KNASTER_HD uint32_t Enter(RowIndex row, uint64_t hash) const {
    uint32_t slot = egraph::HomeSlot(hash, table.size);
    while (atomic::Glance(table.slots[slot]) != HashCons::kEmpty ||
           atomic::CompareExchange(table.slots[slot], HashCons::kEmpty, table.Entry(hash, row)) != HashCons::kEmpty) {
      slot = egraph::NextSlot(slot, table.size);
    }
    return slot;
  }

  KNASTER_HD void Remove(RowIndex row) const {
    table.slots[(*this)[row].slot] = HashCons::kErased;
    (*this)[row].slot = Row::kCollapsed;
  }

  // Makes the row of a kMake, and its class if it needs one. The ranks count from the ends of the tables.
  KNASTER_HD void Make(const Key& key, uint32_t slot, uint32_t row_rank, uint32_t class_rank,
                       uint64_t& wide_rank) const {
    const Instruction& make = *key.lookup;
    const RowIndex row = rows + row_rank;
    const ClassIndex eclass = make.extra != kNone ? key.frame[make.extra] : classes + class_rank;
    if (make.extra == kNone) {
      table.view.classes[eclass] = {egraph::Class::kRoot | 1, next_id + class_rank, eclass,
                                    table.view.UsesBegin(classes)};
    }
    const uint32_t arity = key.Arity();
    const uint32_t flags =
        (key.IsLiteral() ? Row::kLiteral : 0) | (make.flags & Instruction::kFunctionRow ? Row::kFunction : 0);
    const uint32_t wide_begin = arity > Row::kInlineChildren ? wide_children + atomic::Add(wide_rank, arity) : 0;
    (*this)[row] = {make.target, arity | flags, {wide_begin, 0}, eclass, slot};
    ClassIndex* children = table.view.Children(row);
    for (uint32_t i = 0; i < make.count; ++i) children[i] = key[i];
    if (key.IsLiteral()) literals[eclass] = Pack(key[1], key[0]);
    if (costs != nullptr) costs[row] = egraph::EncodeCost(egraph::kDefaultCost);
  }

  // For a function's row.
  KNASTER_HD void Assign(RowIndex row, ClassIndex value) const {
    (*this)[row].eclass = value;
    if (row < stamped_rows) stamps[row] = epoch;
  }

  HashCons table;
  ClassIndex* roots;
  uint64_t* costs;
  uint64_t* literals;
  Epoch* stamps;
  RowIndex rows;
  ClassIndex classes;
  uint32_t wide_children;
  egraph::ClassId next_id;
  RowIndex stamped_rows;
  Epoch epoch;
  // Whether every row's children and class are roots.
  bool canonical;
};

// Counts a row that a kMake adds.
KNASTER_HD void CountRow(const Instruction& make, Growth& growth) {
  const uint32_t arity = Key{&make, nullptr}.Arity();
  ++growth.rows;
  growth.classes += make.extra == kNone;
  growth.literals += make.HasLiteralKey();
  growth.children += arity;
  growth.wide_children += arity > Row::kInlineChildren ? arity : 0;
  growth.most_children = Max<uint64_t>(growth.most_children, arity);
}

}  // namespace knaster::rules
