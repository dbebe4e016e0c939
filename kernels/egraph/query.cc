// Questions about an e-graph whose cost follows the question.
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/egraph/append.h"
#include "kernels/egraph/class_ids.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/hash_cons.h"
#include "kernels/egraph/literals.h"
#include "kernels/egraph/pairs.h"

namespace knaster::egraph {
namespace {

template <typename Device>
absl::Status CheckKeys(Device& device, const RowKeys& keys) {
  const auto check = [&](const char* column, size_t size) {
    if (size == keys.op.size()) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(column, " has ", size, " entries, but op has ", keys.op.size(), "; each needs one a row"));
  };
  KNASTER_RETURN_IF_ERROR(check("children_len", keys.children_len.size()));
  if (keys.literal_type.empty() && keys.literal_bits.empty()) return absl::OkStatus();
  KNASTER_RETURN_IF_ERROR(check("literal_type", keys.literal_type.size()));
  KNASTER_RETURN_IF_ERROR(check("literal_bits", keys.literal_bits.size()));
  const uint8_t* type = keys.literal_type.data();
  const uint32_t* arity = keys.children_len.data();
  const uint64_t bad = FindFirst(device, keys.op.size(), [=] KNASTER_KERNEL(uint64_t i) {
    return type[i] > static_cast<uint8_t>(Type::kString) || (type[i] != 0 && arity[i] != 0);
  });
  if (bad == kNotFound) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("literal_type[", bad, "] must be 0, or a known type of a row without children"));
}

}  // namespace

// The duplicates already name every group, by its first copy. Sorted by group and id, each group opens with its
// smallest class.
template <typename Device>
absl::StatusOr<ClassPairs> FindEquivalences(Device& device, const EGraph& egraph) {
  const HashCons table(egraph);
  const RowIndex* duplicates = egraph.duplicates.data();
  const uint64_t count = egraph.extent.duplicates;
  Buffer<uint64_t> groups = Collect<uint64_t>(device, count, 2 * count, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
    const Row& copy = table.view.rows[duplicates[i]];
    if (copy.shape & Row::kFunction) return;
    const RowIndex first = table.FirstCopy(duplicates[i]);
    out.Put(Pack(first, table.view.Representative(copy.eclass)));
    out.Put(Pack(first, table.view.Representative(table.view.rows[first].eclass)));
  });
  SortUnique(device, groups);
  const uint64_t* members = groups.data();
  Buffer<uint64_t> keys =
      Collect<uint64_t>(device, groups.size(), groups.size(), [=] KNASTER_KERNEL(uint64_t i, auto& out) {
        const uint64_t smallest = LowerBound(members, i, Pack(High(members[i]), 0));
        if (smallest != i) out.Put(Pack(Low(members[smallest]), Low(members[i])));
      });
  SortUnique(device, keys);
  ClassPairs pairs = Unpack(device, keys);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return pairs;
}
KNASTER_INSTANTIATE(FindEquivalences);

template <typename Device>
absl::StatusOr<Buffer<ClassId>> FindRepresentatives(Device& device, const EGraph& egraph, ClassList classes) {
  KNASTER_ASSIGN_OR_RETURN(Buffer<uint32_t> resolved, ResolveClasses(device, egraph, classes));
  const View view(egraph);
  uint32_t* values = resolved.data();
  device.ForEach(resolved.size(), [=] KNASTER_KERNEL(uint64_t i) { values[i] = view.classes[values[i]].id; });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return resolved;
}
KNASTER_INSTANTIATE(FindRepresentatives);

template <typename Device>
absl::StatusOr<Buffer<uint8_t>> TestEquality(Device& device, const EGraph& egraph, ClassPairs pairs) {
  KNASTER_RETURN_IF_ERROR(CheckPaired(pairs));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassIndex> left_roots, ResolveClasses(device, egraph, pairs.left));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassIndex> right_roots, ResolveClasses(device, egraph, pairs.right));
  const ClassIndex* left = left_roots.data();
  const ClassIndex* right = right_roots.data();
  Buffer<uint8_t> equal =
      Tabulate<uint8_t>(device, left_roots.size(), [=] KNASTER_KERNEL(uint64_t i) { return left[i] == right[i]; });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return equal;
}
KNASTER_INSTANTIATE(TestEquality);

template <typename Device>
absl::StatusOr<FoundRows> LookUpRows(Device& device, const EGraph& egraph, RowKeys keys) {
  const uint64_t count = keys.op.size();
  KNASTER_RETURN_IF_ERROR(CheckKeys(device, keys));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<uint64_t> offsets,
                           BackToBackOffsets(device, keys.children_len, keys.children.ids.size(), ""));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassIndex> roots, ResolveClasses(device, egraph, keys.children));
  const HashCons table(egraph);
  const uint32_t* op = keys.op.data();
  const uint32_t* arity = keys.children_len.data();
  const uint64_t* offset = offsets.data();
  const ClassIndex* children = roots.data();
  const uint8_t* literal_type = keys.literal_type.empty() ? nullptr : keys.literal_type.data();
  const uint64_t* literal_bits = keys.literal_bits.data();
  const Buffer<RowIndex> matches = Tabulate<RowIndex>(device, count, [=] KNASTER_KERNEL(uint64_t i) {
    if (arity[i] > kMostChildren) return kNone;
    const Type type = literal_type != nullptr ? static_cast<Type>(literal_type[i]) : Type::kClass;
    const bool is_literal = type != Type::kClass;
    const uint64_t given = is_literal ? literal_bits[i] : 0;
    const uint64_t bits = type == Type::kF64 ? BitsOf(FloatOf(given)) : given;
    const ClassIndex words[Row::kInlineChildren] = {Low(bits), High(bits)};
    const RowIndex row =
        table.LookUp({is_literal ? OpOf(type) : op[i], arity[i], arity[i] == 0 ? words : children + offset[i]});
    return row != kNone && ((table.view.rows[row].shape & Row::kLiteral) != 0) == is_literal ? row : kNone;
  });
  const RowIndex* row = matches.data();
  const auto is_found = [=] KNASTER_KERNEL(uint64_t i) { return row[i] != kNone; };
  FoundRows result;
  result.found = Tabulate<uint8_t>(device, count, is_found);
  result.classes = Select<ClassId>(device, count, is_found, [=] KNASTER_KERNEL(uint64_t i) {
    return table.view.Representative(table.view.rows[row[i]].eclass);
  });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return result;
}
KNASTER_INSTANTIATE(LookUpRows);

}  // namespace knaster::egraph
