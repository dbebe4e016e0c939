// Questions about an e-graph whose cost follows the question.
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/egraph/edit/append.h"
#include "kernels/egraph/edit/pairs.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/store/class_ids.h"
#include "kernels/egraph/store/hash_cons.h"

namespace knaster::egraph {

// The duplicates already name every group, by its first copy. Sorted by group and id, each group opens with its
// smallest class.
template <typename Device>
absl::StatusOr<ClassPairs> FindEquivalences(Device& device, const EGraph& egraph) {
  const HashCons hash_cons(egraph);
  const RowIndex* duplicates = egraph.duplicates.data();
  const uint64_t count = egraph.extent.duplicates;
  Buffer<uint64_t> groups = Collect<uint64_t>(device, count, 2 * count, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
    const Row& copy = hash_cons.view.rows[duplicates[i]];
    if (copy.shape & Row::kFunction) return;
    const RowIndex first = hash_cons.FirstCopy(duplicates[i]);
    out.Put(Pack(first, hash_cons.view.Representative(copy.eclass)));
    out.Put(Pack(first, hash_cons.view.Representative(hash_cons.view.rows[first].eclass)));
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
  KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassIndex> resolved, ResolveClasses(device, egraph, classes));
  const View view(egraph);
  const ClassIndex* leaders = resolved.data();
  ClassId* ids = classes.ids.data();
  device.ForEach(resolved.size(), [=] KNASTER_KERNEL(uint64_t i) {
    if (leaders[i] != kNoClass) ids[i] = view.classes[leaders[i]].id;
  });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return std::move(classes.ids);
}
KNASTER_INSTANTIATE(FindRepresentatives);

template <typename Device>
absl::StatusOr<Buffer<uint8_t>> TestEquality(Device& device, const EGraph& egraph, ClassPairs pairs) {
  KNASTER_RETURN_IF_ERROR(CheckPaired(pairs));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassIndex> left_leaders, ResolveClasses(device, egraph, pairs.left));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassIndex> right_leaders, ResolveClasses(device, egraph, pairs.right));
  const ClassIndex* left = left_leaders.data();
  const ClassIndex* right = right_leaders.data();
  const ClassId* left_ids = pairs.left.ids.data();
  const ClassId* right_ids = pairs.right.ids.data();
  Buffer<uint8_t> equal = Tabulate<uint8_t>(device, left_leaders.size(), [=] KNASTER_KERNEL(uint64_t i) {
    return left[i] == kNoClass ? left_ids[i] == right_ids[i] : left[i] == right[i];
  });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return equal;
}
KNASTER_INSTANTIATE(TestEquality);

template <typename Device>
absl::StatusOr<FoundRows> LookUpRows(Device& device, const EGraph& egraph, RowKeys keys) {
  const uint64_t count = keys.op.size();
  if (keys.children_len.size() != count) {
    return absl::InvalidArgumentError(absl::StrCat("children_len has ", keys.children_len.size(),
                                                   " entries, but op has ", count, "; each needs one a row"));
  }
  KNASTER_ASSIGN_OR_RETURN(const Buffer<uint64_t> offsets,
                           BackToBackOffsets(device, keys.children_len, keys.children.ids.size(), ""));
  KNASTER_ASSIGN_OR_RETURN(const Buffer<ClassIndex> leaders, ResolveClasses(device, egraph, keys.children));
  const HashCons hash_cons(egraph);
  const uint32_t* op = keys.op.data();
  const uint32_t* arity = keys.children_len.data();
  const uint64_t* offset = offsets.data();
  const ClassIndex* children = leaders.data();
  const Buffer<RowIndex> matches = Tabulate<RowIndex>(device, count, [=] KNASTER_KERNEL(uint64_t i) {
    const RowIndex row = hash_cons.LookUp(GivenKey<ClassIndex>{op[i], arity[i], children + offset[i]});
    // A literal of no bits has such a key too.
    return row != kNoRow && hash_cons.view.Has(row, Row::kLiteral) ? kNoRow : row;
  });
  const RowIndex* row = matches.data();
  const auto is_found = [=] KNASTER_KERNEL(uint64_t i) { return row[i] != kNoRow; };
  FoundRows result;
  result.found = Tabulate<uint8_t>(device, count, is_found);
  result.classes = Select<ClassId>(device, count, is_found, [=] KNASTER_KERNEL(uint64_t i) {
    return hash_cons.view.Representative(hash_cons.view.rows[row[i]].eclass);
  });
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return result;
}
KNASTER_INSTANTIATE(LookUpRows);

template <typename Device>
uint64_t FindLeastOp(Device& device, const EGraph& egraph, uint64_t first) {
  const View view(egraph);
  return Reduce<Least>(device, egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t i, auto& least) {
    if (view.rows[i].op >= first && !view.Has(RowIndex(i), Row::kDead | Row::kLiteral)) least.Put(view.rows[i].op);
  });
}
KNASTER_INSTANTIATE(FindLeastOp);

}  // namespace knaster::egraph
