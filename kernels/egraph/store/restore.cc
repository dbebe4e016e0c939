#include "kernels/egraph/store/restore.h"

#include <bit>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/edit/insert.h"
#include "kernels/egraph/store/class_ids.h"
#include "kernels/egraph/store/id_map.h"
#include "kernels/egraph/store/journal.h"

namespace knaster::egraph {
namespace {

// Union by weight makes no path half as long.
constexpr int kLongestPath = 64;

absl::Status RefuseIfFound(const AnyDevice& device, uint64_t found, const char* noun, const char* fault) {
  if (!device.ok() || found == kNotFound) return device.status();
  return absl::DataLossError(absl::StrCat(noun, " ", found, " ", fault));
}

struct RowCounts {
  uint64_t live, literals, children, wide_children, most_children, op_bound, has_negative_costs;
};

template <typename Device>
absl::Status CountRows(Device& device, EGraph& egraph) {
  Extent& extent = egraph.extent;
  const View view(egraph);
  const uint64_t classes = extent.classes;
  const uint64_t* costs = extent.has_costs ? egraph.costs.data() : nullptr;
  const bool has_subsumed = extent.has_subsumed;
  const uint64_t stray = FindFirst(device, extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    const RowKey key = view.Key(RowIndex(i));
    bool is_stray = view.rows[i].eclass >= classes;
    for (uint32_t child = 0; child < key.arity; ++child) is_stray |= key.children[child] >= classes;
    return is_stray;
  });
  KNASTER_RETURN_IF_ERROR(RefuseIfFound(device, stray, "row", "has a child that is no class, or is in none"));
  const uint64_t odd = FindFirst(device, extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    const double cost = costs != nullptr ? DecodeCost(costs[i]) : 0;
    return cost != cost || (view.Has(RowIndex(i), Row::kSubsumed) && !has_subsumed);
  });
  KNASTER_RETURN_IF_ERROR(RefuseIfFound(device, odd, "row", "has a cost or a flag that it cannot have"));
  RowCounts* sums = StageCounts(device, egraph, RowCounts{});
  KNASTER_RETURN_IF_ERROR(device.status());
  device.ForEach(
      extent.rows,
      [=] KNASTER_KERNEL(uint64_t i, auto& live, auto& literals, auto& children, auto& wide_children, auto& most,
                         auto& op_bound, auto& negative) {
        const auto row = RowIndex(i);
        Growth own;
        own.AddRow(view.Arity(row), false, view.Has(row, Row::kLiteral));
        live.Put(view.IsLive(row));
        literals.Put(own.literals);
        children.Put(own.children);
        wide_children.Put(own.wide_children);
        most.Put(own.children);
        op_bound.Put(own.literals ? 0 : uint64_t{view.rows[i].op} + 1);
        negative.Put(costs != nullptr && DecodeCost(costs[i]) < 0);
      },
      Sum{&sums->live}, Sum{&sums->literals}, Sum{&sums->children}, Sum{&sums->wide_children},
      Greatest{&sums->most_children}, Greatest{&sums->op_bound}, AnyBits{&sums->has_negative_costs});
  const RowCounts counts = device.Read(sums);
  extent.live_rows = counts.live;
  extent.literals = counts.literals;
  extent.children = extent.weighed_children = counts.children;
  extent.wide_children = counts.wide_children;
  extent.most_children = counts.most_children;
  extent.op_bound = Max(extent.op_bound, counts.op_bound);
  extent.has_negative_costs = counts.has_negative_costs;
  extent.weighed_rows = extent.refreshed_rows = extent.rows;
  extent.refreshed_roots = extent.roots;
  extent.published_classes = extent.classes;
  return device.status();
}

// Each round at least halves every path, so one that outlasts them all is a cycle.
template <typename Device>
absl::Status FlattenForest(Device& device, EGraph& egraph) {
  Class* classes = egraph.classes.data();
  uint64_t deep = 0;
  for (int round = 0; round <= std::bit_width(egraph.extent.classes) && deep != kNotFound; ++round) {
    deep = FindFirst(device, egraph.extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
      const ClassIndex parent = atomic::Load(classes[i].parent);
      const ClassIndex grandparent = atomic::Load(classes[parent].parent);
      // To skip here would make a leader of a class on a cycle.
      if (grandparent == i) return parent != i;
      atomic::Store(classes[i].parent, grandparent);
      return grandparent != parent;
    });
  }
  egraph.status.rewritten = true;
  return RefuseIfFound(device, deep, "class", "has parents that form a cycle");
}

template <typename Device>
absl::Status CheckForest(Device& device, EGraph& egraph, bool is_strict) {
  Extent& extent = egraph.extent;
  const View view(egraph);
  const uint64_t count = extent.classes;
  const uint64_t orphan =
      FindFirst(device, count, [=] KNASTER_KERNEL(uint64_t i) { return view.classes[i].parent >= count; });
  KNASTER_RETURN_IF_ERROR(RefuseIfFound(device, orphan, "class", "has a parent that is no class"));
  const ClassIndex* roots = egraph.roots.data();
  const uint64_t lost = FindFirst(device, extent.roots, [=] KNASTER_KERNEL(uint64_t i) { return roots[i] >= count; });
  KNASTER_RETURN_IF_ERROR(RefuseIfFound(device, lost, "root", "is no class"));
  const uint64_t deep = FindFirst(device, count, [=] KNASTER_KERNEL(uint64_t i) {
    auto at = ClassIndex(i);
    for (int step = 0; step < kLongestPath && !view.IsLeader(at); ++step) at = view.Parent(at);
    return !view.IsLeader(at);
  });
  if (deep != kNotFound) {
    KNASTER_RETURN_IF_ERROR(is_strict ? RefuseIfFound(device, deep, "class", "has too long a chain of parents")
                                      : FlattenForest(device, egraph));
  }
  extent.live_classes =
      Reduce<Sum>(device, count, [=] KNASTER_KERNEL(uint64_t i, auto& sum) { sum.Put(view.IsLeader(ClassIndex(i))); });
  const uint64_t stale =
      FindFirst(device, extent.live_classes < count ? extent.rows : 0, [=] KNASTER_KERNEL(uint64_t i) {
        const auto row = RowIndex(i);
        bool is_merged = false;
        for (uint32_t column = 0; column <= view.Arity(row); ++column) {
          is_merged |= !view.IsLeader(view.Column(row, column));
        }
        return is_merged && view.IsLive(row);
      });
  extent.canonical = stale == kNotFound;
  return device.status();
}

template <typename Device>
absl::Status CheckIds(Device& device, const EGraph& egraph) {
  const IdMap map(egraph);
  const View view(egraph);
  const uint64_t misnamed = FindFirst(device, egraph.extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
    const ClassId id = map.OwnId(ClassIndex(i));
    return id >= map.next_id || map.IndexOf(id) != i;
  });
  KNASTER_RETURN_IF_ERROR(RefuseIfFound(device, misnamed, "class", "has another's id, or one not below the next id"));
  const uint64_t foreign = FindFirst(device, egraph.extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
    if (!view.IsLeader(ClassIndex(i))) return false;
    const ClassIndex holder = map.IndexOf(view.classes[i].id);
    return holder == kNoClass || view.Find(holder) != i;
  });
  return RefuseIfFound(device, foreign, "class", "has a representative that is not one of its members");
}

// A weight must cover its leader's mentions, and all together must leave room for the merges to come.
template <typename Device>
absl::Status CheckWeights(Device& device, EGraph& egraph, bool is_strict) {
  const Extent& extent = egraph.extent;
  const View view(egraph);
  Buffer<uint32_t> counts = device.template Zeros<uint32_t>(extent.classes);
  uint32_t* mentions = counts.data();
  device.ForEach(extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    const auto row = RowIndex(i);
    for (uint32_t column = 0, arity = view.Arity(row); column <= arity; ++column) {
      atomic::Add(mentions[view.Find(view.Column(row, column))], 1);
    }
  });
  const uint64_t most = extent.classes + extent.children + extent.rows + extent.assignments;
  const uint64_t total = Reduce<Sum>(device, extent.classes, [=] KNASTER_KERNEL(uint64_t i, auto& sum) {
    const uint32_t weight = view.classes[i].weight;
    if (view.IsLeader(ClassIndex(i))) sum.Put(weight > mentions[i] ? weight : most + 1);
  });
  if (total <= most) return device.status();
  if (is_strict) return absl::DataLossError("the weights of the classes are none that they can have");
  device.ForEach(extent.classes, [=] KNASTER_KERNEL(uint64_t i) { view.classes[i].weight = mentions[i] + 1; });
  egraph.status.rewritten = true;
  return device.status();
}

absl::Status CheckExtent(const Extent& extent) {
  const bool fits = extent.direct_ids <= extent.classes && extent.mapped_ids <= extent.classes - extent.direct_ids &&
                    extent.classes <= extent.next_class_id && extent.next_class_id <= uint64_t{kNone} + 1 &&
                    extent.vacant_end <= extent.next_class_id && extent.op_bound <= uint64_t{kNone} + 1 &&
                    extent.pinned_rows <= extent.rows && extent.pinned_classes <= extent.classes &&
                    extent.assignments <= kMostRows;
  return fits ? absl::OkStatus() : absl::DataLossError("its header has a count that is out of range");
}

template <typename Device>
void RestoreHashCons(Device& device, EGraph& egraph) {
  Row* rows = egraph.rows.data();
  device.ForEach(egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t i) { rows[i].slot = Row::kDetached; });
  egraph.extent.duplicates = 0;
  Rehash(device, egraph, egraph.extent.rows, egraph.extent.rows);
  egraph.duplicates.Truncate(egraph.extent.duplicates);
  egraph.duplicates = device.Clone(egraph.duplicates);
}

template <typename Device>
absl::Status CheckArrays(Device& device, EGraph& egraph, bool is_strict) {
  KNASTER_RETURN_IF_ERROR(CountRows(device, egraph));
  KNASTER_RETURN_IF_ERROR(CheckForest(device, egraph, is_strict));
  KNASTER_RETURN_IF_ERROR(CheckIds(device, egraph));
  KNASTER_RETURN_IF_ERROR(CheckWeights(device, egraph, is_strict));
  RestoreHashCons(device, egraph);
  return device.Wait();
}

// An entry may not change what a row is, nor anything of a literal.
template <typename Device>
absl::Status CheckJournal(Device& device, const EGraph& egraph, uint64_t begin, uint64_t end) {
  const Extent extent = egraph.extent;
  const View view(egraph);
  const JournalEntry* entries = egraph.journal.data() + begin;
  const uint64_t bad = FindFirst(device, end - begin, [=] KNASTER_KERNEL(uint64_t i) {
    const JournalEntry entry = entries[i];
    const auto field = static_cast<Field>(entry.field);
    if (field == Field::kMerge && (entry.word >= extent.classes || entry.word == entry.index)) return true;
    if (!IsOfRow(entry.field)) return entry.index >= (IsOfClass(entry.field) ? extent.classes : extent.roots);
    const auto row = RowIndex(entry.index);
    if (row >= extent.rows || view.Has(row, Row::kLiteral)) return true;
    if (field == Field::kShape) return ((entry.word ^ view.rows[row].shape) & ~(Row::kSubsumed | Row::kDead)) != 0;
    if (field == Field::kCostLow || field == Field::kCostHigh) return !extent.has_costs;
    return field > ColumnField(view.Arity(row));
  });
  return RefuseIfFound(device, bad == kNotFound ? bad : begin + bad, "journal entry", "names nothing that can change");
}

}  // namespace

template <typename Device>
void SpreadChildren(Device& device, EGraph& egraph, const Buffer<ClassIndex>& all_children,
                    const Buffer<uint64_t>& literal_bits) {
  const View view(egraph);
  const ClassIndex* children = all_children.data();
  const uint64_t* bits = literal_bits.data();
  device.ForEach(egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    Row& row = view.rows[i];
    const uint32_t begin = row.bits[1];
    const uint32_t arity = view.Arity(RowIndex(i));
    const uint64_t key = row.shape & Row::kLiteral ? bits[begin] : 0;
    if (arity <= Row::kInlineChildren) row.bits[0] = Low(key);
    row.bits[1] = High(key);
    ClassIndex* target = view.Children(RowIndex(i));
    for (uint32_t child = 0; child < arity; ++child) target[child] = children[begin + child];
  });
}
KNASTER_INSTANTIATE(SpreadChildren);

template <typename Device>
absl::Status Restore(Device& device, EGraph& egraph, bool is_strict) {
  KNASTER_RETURN_IF_ERROR(CheckExtent(egraph.extent));
  if (egraph.extent.mapped_ids > 0) MapIds(device, egraph, egraph.extent.mapped_ids);
  return CheckArrays(device, egraph, is_strict);
}
KNASTER_INSTANTIATE(Restore);

template <typename Device>
absl::Status RestoreAtMark(Device& device, EGraph& egraph, Mark& mark, uint64_t end) {
  const Extent& later = egraph.extent;
  const Extent& extent = mark.extent;
  KNASTER_RETURN_IF_ERROR(CheckExtent(extent));
  if (mark.journal_size > end || extent.rows > later.rows || extent.classes > later.classes ||
      extent.roots > later.roots || extent.mapped_ids > later.mapped_ids || extent.epoch > later.epoch ||
      extent.has_costs > later.has_costs || (extent.mapped_ids > 0 && extent.direct_ids != later.direct_ids)) {
    return absl::DataLossError("a push has more than what came after it");
  }
  KNASTER_RETURN_IF_ERROR(CheckJournal(device, egraph, mark.journal_size, end));
  SwapJournal(device, egraph, mark.journal_size, end, true);
  egraph.extent = extent;
  egraph.status.has_stale_ids = true;
  KNASTER_RETURN_IF_ERROR(CheckArrays(device, egraph, true));
  mark.extent = egraph.extent;
  return absl::OkStatus();
}
KNASTER_INSTANTIATE(RestoreAtMark);

template <typename Device>
void ReturnFromMarks(Device& device, EGraph& egraph, const Extent& latest, uint64_t begin, uint64_t end) {
  SwapJournal(device, egraph, begin, end, false);
  egraph.extent = latest;
  egraph.status.has_stale_ids = false;
  RestoreHashCons(device, egraph);
  egraph.status.journaled_revision = egraph.status.revision;
}
KNASTER_INSTANTIATE(ReturnFromMarks);

}  // namespace knaster::egraph
