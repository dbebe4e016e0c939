#include "kernels/egraph/edit/rewrites.h"

#include "kernels/device/primitives.h"
#include "kernels/egraph/store/id_map.h"
#include "kernels/egraph/store/view.h"

namespace knaster::egraph {
namespace {

// Where one id in this many is retired, a bitset of all ids takes no more memory than keys to sort.
constexpr uint64_t kIdsPerDenseRewrite = 32;

template <typename Device>
Buffer<ClassId> ListBySorting(Device& device, const EGraph& egraph) {
  const Merge* merges = egraph.work.merges.data();
  Buffer<uint64_t> keys =
      Tabulate<uint64_t>(device, egraph.work.merge_count, [=] KNASTER_KERNEL(uint64_t i) { return merges[i].retired; });
  device.Sort(keys);
  const uint64_t* sorted = keys.data();
  return Tabulate<ClassId>(device, keys.size(), [=] KNASTER_KERNEL(uint64_t i) { return Low(sorted[i]); });
}

template <typename Device>
Buffer<ClassId> ListByMarking(Device& device, const EGraph& egraph) {
  const Merge* merges = egraph.work.merges.data();
  const uint64_t count = egraph.work.merge_count;
  const Buffer<uint32_t> retired =
      BitsAt(device, egraph.extent.next_class_id, count, [=] KNASTER_KERNEL(uint64_t i) { return merges[i].retired; });
  const Buffer<uint64_t> ranks = RankWords(device, retired.data(), retired.size());
  Buffer<ClassId> listed = device.template Allocate<ClassId>(count);
  ClassId* ids = listed.data();
  ForEachRanked(device, retired.data(), ranks, [=] KNASTER_KERNEL(uint64_t id, uint64_t rank) { ids[rank] = id; });
  return listed;
}

}  // namespace

template <typename Device>
Buffer<ClassId> ListRetiredIds(Device& device, const EGraph& egraph) {
  const bool dense = egraph.work.merge_count > egraph.extent.next_class_id / kIdsPerDenseRewrite;
  return dense ? ListByMarking(device, egraph) : ListBySorting(device, egraph);
}
KNASTER_INSTANTIATE(ListRetiredIds);

template <typename Device>
ClassPairs ListRewrites(Device& device, const EGraph& egraph, Buffer<ClassId> retired) {
  const View view(egraph);
  const IdMap map(egraph);
  const ClassId* ids = retired.data();
  ClassPairs rewrites;
  rewrites.right.ids = Tabulate<ClassId>(
      device, retired.size(), [=] KNASTER_KERNEL(uint64_t i) { return view.Representative(map.IndexOf(ids[i])); });
  rewrites.left.ids = std::move(retired);
  return rewrites;
}
KNASTER_INSTANTIATE(ListRewrites);

}  // namespace knaster::egraph
