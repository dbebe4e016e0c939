// Turns the arrays back into the packed form.
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/index/class_lists.h"
#include "kernels/egraph/store/class_ids.h"
#include "kernels/egraph/store/literals.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {
namespace {

constexpr uint32_t kSignatureSeed = 0xA24BAED4;

KNASTER_HD uint32_t Mix(uint32_t hash, uint32_t value) {
  hash ^= value + 0x9E3779B9 + (hash << 6) + (hash >> 2);
  return (hash << 13 | hash >> 19) * 0x85EBCA6B;
}

template <typename Device>
Buffer<uint32_t> Signatures(Device& device, const ExportedRows& exported) {
  const RowColumns& rows = exported.columns;
  const uint8_t* type = exported.literal_type.data();
  const uint64_t* bits = exported.literal_bits.data();
  const uint32_t* op = rows.op.data();
  const uint64_t* offset = rows.children_offset.data();
  const uint32_t* arity = rows.children_len.data();
  const ClassId* children = rows.children.data();
  return Tabulate<uint32_t>(device, rows.op.size(), [=] KNASTER_KERNEL(uint64_t i) {
    uint32_t hash = Mix(Mix(kSignatureSeed, op[i]), arity[i]);
    for (uint32_t child = 0; child < arity[i]; ++child) hash = Mix(hash, children[offset[i] + child]);
    return type != nullptr && type[i] != 0 ? Mix(Mix(hash, Low(bits[i])), High(bits[i])) : hash;
  });
}

template <typename Device>
RowColumns PackRows(Device& device, const EGraph& egraph, const Buffer<RowIndex>& chosen) {
  const View view(egraph);
  const RowIndex* row = chosen.data();
  const uint64_t count = chosen.size();
  RowColumns rows;
  rows.children_offset =
      Offsets(device, count, [=] KNASTER_KERNEL(uint64_t i) { return uint64_t{view.Arity(row[i])}; });
  rows.children = device.template Allocate<ClassId>(TotalOf(device, rows.children_offset));
  rows.children_offset.Truncate(count);
  rows.eclass = device.template Allocate<ClassId>(count);
  rows.op = device.template Allocate<uint32_t>(count);
  rows.children_len = device.template Allocate<uint32_t>(count);
  rows.cost = device.template Allocate<double>(egraph.extent.has_costs ? count : 0);
  rows.subsumed = device.template Allocate<uint8_t>(egraph.extent.has_subsumed ? count : 0);

  const uint64_t* costs = egraph.costs.data();
  const uint64_t* offset = rows.children_offset.data();
  ClassId* children = rows.children.data();
  ClassId* eclass = rows.eclass.data();
  uint32_t* op = rows.op.data();
  uint32_t* arity = rows.children_len.data();
  double* cost = rows.cost.data();
  uint8_t* subsumed = rows.subsumed.data();
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    const RowKey key = view.Key(row[i]);
    eclass[i] = view.Representative(view.rows[row[i]].eclass);
    op[i] = key.op;
    arity[i] = key.arity;
    for (uint32_t at = 0; at < key.arity; ++at) children[offset[i] + at] = view.Representative(key.children[at]);
    if (cost != nullptr) cost[i] = DecodeCost(costs[row[i]]);
    if (subsumed != nullptr) subsumed[i] = (view.rows[row[i]].shape & Row::kSubsumed) != 0;
  });
  return rows;
}

template <typename Device>
void PackValues(Device& device, const View& view, ExportedRows& exported) {
  const RowIndex* row = exported.ordinal.data();
  const uint64_t count = exported.ordinal.size();
  const uint64_t flags =
      Reduce<AnyBits>(device, count, [=] KNASTER_KERNEL(uint64_t i, auto& any) { any.Put(view.rows[row[i]].shape); });
  if (flags & Row::kLiteral) {
    exported.literal_bits = device.template Allocate<uint64_t>(count);
    uint64_t* bits = exported.literal_bits.data();
    exported.literal_type = Tabulate<uint8_t>(device, count, [=] KNASTER_KERNEL(uint64_t i) {
      const Row& own = view.rows[row[i]];
      const Literal literal = own.shape & Row::kLiteral ? LiteralOf(own) : Literal{};
      bits[i] = literal.bits;
      return static_cast<uint8_t>(literal.type);
    });
  }
  if (flags & Row::kFunction) {
    exported.is_function = Tabulate<uint8_t>(
        device, count, [=] KNASTER_KERNEL(uint64_t i) { return (view.rows[row[i]].shape & Row::kFunction) != 0; });
  }
}

// The rows of some classes, in order.
template <typename Device>
Buffer<RowIndex> MembersOf(Device& device, const EGraph& egraph, const Buffer<ClassIndex>& asked) {
  const View view(egraph);
  const ClassIndex* leaders = asked.data();
  const uint64_t most = Reduce<Sum>(device, asked.size(), [=] KNASTER_KERNEL(uint64_t i, auto& sum) {
    if (leaders[i] != kNoClass) sum.Put(view.classes[leaders[i]].weight);
  });
  if (egraph.extent.weighed_rows == egraph.extent.rows && !IsWide(most, egraph.extent)) {
    const ListView members = ListsForReader(device, egraph, ListKind::kMembers);
    Buffer<uint64_t> found = Collect<uint64_t>(device, asked.size(), most, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
      if (leaders[i] == kNoClass) return;
      members.Walk(leaders[i], [&](RowIndex row) {
        if (view.IsLive(row) && view.Resolve(view.rows[row].eclass) == leaders[i]) out.Put(row);
        return true;
      });
    });
    SortUnique(device, found);
    const uint64_t* rows = found.data();
    return Tabulate<RowIndex>(device, found.size(), [=] KNASTER_KERNEL(uint64_t i) { return RowIndex(rows[i]); });
  }
  Buffer<uint32_t> wanted_bits = device.template Zeros<uint32_t>(WordsFor(egraph.extent.classes));
  uint32_t* wanted = wanted_bits.data();
  device.ForEach(asked.size(), [=] KNASTER_KERNEL(uint64_t i) {
    if (leaders[i] != kNoClass) ClaimBit(wanted, leaders[i]);
  });
  return Select<RowIndex>(
      device, egraph.extent.rows,
      [=] KNASTER_KERNEL(uint64_t i) {
        return !view.Has(RowIndex(i), Row::kDead | Row::kFunction) && HasBit(wanted, view.Resolve(view.rows[i].eclass));
      },
      [=] KNASTER_KERNEL(uint64_t i) { return RowIndex(i); });
}

}  // namespace

template <typename Device>
absl::StatusOr<ExportedRows> ExportRows(Device& device, const EGraph& egraph, std::optional<ClassList> classes,
                                        bool with_signatures) {
  const View view(egraph);
  ExportedRows result;
  if (classes.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassIndex> leaders, ResolveClasses(device, egraph, *classes));
    result.ordinal = MembersOf(device, egraph, leaders);
  } else {
    result.ordinal = Select<RowIndex>(
        device, egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t i) { return view.IsLive(RowIndex(i)); },
        [=] KNASTER_KERNEL(uint64_t i) { return RowIndex(i); });
  }
  result.columns = PackRows(device, egraph, result.ordinal);
  PackValues(device, view, result);
  if (with_signatures) result.signature = Signatures(device, result);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return result;
}
KNASTER_INSTANTIATE(ExportRows);

template <typename Device>
absl::StatusOr<Buffer<ClassId>> ExportRoots(Device& device, const EGraph& egraph, uint64_t first, uint64_t count) {
  const View view(egraph);
  const ClassIndex* roots = egraph.roots.data() + first;
  Buffer<ClassId> ids =
      Tabulate<ClassId>(device, count, [=] KNASTER_KERNEL(uint64_t i) { return view.Representative(roots[i]); });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return ids;
}
KNASTER_INSTANTIATE(ExportRoots);

template <typename Device>
absl::StatusOr<ExportedClasses> ExportClasses(Device& device, const EGraph& egraph) {
  const View view(egraph);
  const Extent& extent = egraph.extent;
  Buffer<uint32_t> mentioned_bits = device.template Zeros<uint32_t>(WordsFor(extent.classes));
  uint32_t* mentioned = mentioned_bits.data();
  const ClassIndex* roots = egraph.roots.data();
  ExportedClasses result;
  KNASTER_ASSIGN_OR_RETURN(result.roots, ExportRoots(device, egraph, 0, extent.roots));
  device.ForEach(extent.roots, [=] KNASTER_KERNEL(uint64_t i) { ClaimBit(mentioned, view.Find(roots[i])); });
  device.ForEach(extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    const auto row = RowIndex(i);
    if (!view.IsLive(row)) return;
    ClaimBit(mentioned, view.Find(view.rows[row].eclass));
    const RowKey key = view.Key(row);
    for (uint32_t child = 0; child < key.arity; ++child) ClaimBit(mentioned, view.Find(key.children[child]));
  });
  Buffer<uint64_t> keys = Select<uint64_t>(
      device, extent.classes,
      [=] KNASTER_KERNEL(uint64_t i) { return view.IsLeader(ClassIndex(i)) && !HasBit(mentioned, i); },
      [=] KNASTER_KERNEL(uint64_t i) { return view.classes[i].id; });
  device.Sort(keys);
  const uint64_t* ids = keys.data();
  result.unmentioned = Tabulate<ClassId>(device, keys.size(), [=] KNASTER_KERNEL(uint64_t i) { return Low(ids[i]); });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return result;
}
KNASTER_INSTANTIATE(ExportClasses);

}  // namespace knaster::egraph
