// Union compaction: connected components of a list of pairs, by a lock-free union-find over the sorted classes in
// which the lower index, and so the smaller id, always wins.
#include "base/status_macros.h"
#include "kernels/device/union_find.h"
#include "kernels/egraph/edit/pairs.h"
#include "kernels/egraph/egraph.h"

namespace knaster::egraph {

template <typename Device>
absl::StatusOr<CompactedUnions> CompactUnions(Device& device, ClassPairs pairs) {
  KNASTER_RETURN_IF_ERROR(CheckPaired(pairs));
  CompactedUnions result;
  const uint64_t count = pairs.left.ids.size();
  const ClassId* left = pairs.left.ids.data();
  const ClassId* right = pairs.right.ids.data();
  Buffer<uint64_t> keys = Collect<uint64_t>(device, count, count, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
    if (left[i] != right[i]) out.Put(Pack(Min(left[i], right[i]), Max(left[i], right[i])));
  });
  result.self_pairs = count - keys.size();
  SortUnique(device, keys);
  result.duplicate_pairs = count - result.self_pairs - keys.size();
  result.pairs = Unpack(device, keys);

  const uint64_t* edges = keys.data();
  Buffer<uint64_t> affected = Tabulate<uint64_t>(device, 2 * keys.size(), [=] KNASTER_KERNEL(uint64_t i) {
    return i % 2 ? Low(edges[i / 2]) : High(edges[i / 2]);
  });
  SortUnique(device, affected);
  const uint64_t* ids = affected.data();
  const uint64_t id_count = affected.size();
  result.affected = Tabulate<ClassId>(device, id_count, [=] KNASTER_KERNEL(uint64_t i) { return Low(ids[i]); });

  Buffer<uint32_t> forest = Tabulate<uint32_t>(device, id_count, [=] KNASTER_KERNEL(uint64_t i) { return i; });
  const LowestWins<uint32_t> trees{forest.data()};
  device.ForEach(keys.size(), [=] KNASTER_KERNEL(uint64_t i) {
    Unite(trees, Low(LowerBound(ids, id_count, High(edges[i]))), Low(LowerBound(ids, id_count, Low(edges[i]))),
          [](uint32_t, uint32_t) {});
  });
  const Buffer<uint64_t> rewrites = Select<uint64_t>(
      device, id_count, [=] KNASTER_KERNEL(uint64_t i) { return FindAndShorten(trees, Low(i)) != i; },
      [=] KNASTER_KERNEL(uint64_t i) { return Pack(ids[i], ids[FindAndShorten(trees, Low(i))]); });
  result.rewrites = Unpack(device, rewrites);
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return result;
}
KNASTER_INSTANTIATE(CompactUnions);

}  // namespace knaster::egraph
