#include "kernels/egraph/store/restore.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/index/indexes.h"
#include "kernels/egraph/store/id_map.h"

namespace knaster::egraph {
namespace {

// While the uses are stale, weights still count the children of rows that have since been removed.
constexpr uint64_t kMostStaleUses = uint64_t{1} << 28;

absl::Status RefuseIfFound(const AnyDevice& device, uint64_t found, const char* noun, const char* fault) {
  if (!device.ok() || found == kNotFound) return device.status();
  return absl::DataLossError(absl::StrCat(noun, " ", found, " ", fault));
}

template <typename Device>
absl::Status FillRows(Device& device, EGraph& egraph, Buffer<ClassIndex> all_children, Buffer<uint64_t> literal_bits) {
  const View view(egraph);
  const ClassIndex* children = all_children.data();
  const uint64_t* bits = literal_bits.data();
  const uint64_t classes = egraph.extent.classes;
  const uint64_t bad = FindFirst(device, egraph.extent.rows, [=] KNASTER_KERNEL(uint64_t i) {
    Row& row = view.rows[i];
    const uint32_t begin = row.children[1];
    const uint32_t arity = view.Arity(i);
    const uint64_t key = row.shape & Row::kLiteral ? bits[begin] : 0;
    if (arity <= Row::kInlineChildren) row.children[0] = Low(key);
    row.children[1] = High(key);
    ClassIndex* target = view.Children(i);
    bool stray = false;
    for (uint32_t child = 0; child < arity; ++child) {
      target[child] = children[begin + child];
      stray |= target[child] >= classes;
    }
    return stray;
  });
  return RefuseIfFound(device, bad, "row", "has a child that is no class");
}

// Each round at least halves every path, so one that outlasts them all is a cycle.
template <typename Device>
absl::Status FlattenForest(Device& device, EGraph& egraph) {
  Class* classes = egraph.classes.data();
  uint64_t deep = 0;
  for (int round = 0; round <= std::bit_width(egraph.extent.classes) && deep != kNotFound; ++round) {
    deep = FindFirst(device, egraph.extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
      const uint32_t parent = atomic::Load(classes[i].link);
      if (parent & Class::kRoot) return false;
      const uint32_t grandparent = atomic::Load(classes[parent].link);
      if (grandparent & Class::kRoot) return false;
      atomic::Store(classes[i].link, grandparent);
      return true;
    });
  }
  return RefuseIfFound(device, deep, "class", "has parents that form a cycle");
}

template <typename Device>
absl::Status MapIds(Device& device, EGraph& egraph, Buffer<ClassId> sparse_ids) {
  const uint64_t count = sparse_ids.size();
  if (count > 0) egraph.id_map = IdMap::Allocate(device, count);
  egraph.index.id_map_used = count;
  const IdMap map(egraph);
  const View view(egraph);
  const ClassId* ids = sparse_ids.data();
  const uint64_t next_id = egraph.extent.next_class_id;
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) { map.Set(ids[i], map.direct_ids + i); });
  const uint64_t misnamed = FindFirst(device, egraph.extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
    const ClassId id = i < map.direct_ids ? Low(i) : ids[i - map.direct_ids];
    return id >= next_id || map.IndexOf(id) != i;
  });
  KNASTER_RETURN_IF_ERROR(RefuseIfFound(device, misnamed, "class", "has another's id, or one not below the next id"));
  const uint64_t foreign = FindFirst(device, egraph.extent.classes, [=] KNASTER_KERNEL(uint64_t i) {
    if (view.Find(i) != i) return false;
    const ClassIndex holder = map.IndexOf(view.classes[i].id);
    return holder == kNone || view.Find(holder) != i;
  });
  return RefuseIfFound(device, foreign, "class", "has a representative that is not one of its members");
}

// A weight may only rise from what the rings need, and all together must leave room for the unions to come.
template <typename Device>
void AdoptWeights(Device& device, EGraph& egraph, const Buffer<uint32_t>& stored) {
  Class* classes = egraph.classes.data();
  const uint32_t* weights = stored.data();
  const auto weight_of = [=] KNASTER_KERNEL(uint64_t i) {
    return classes[i].link & Class::kRoot ? Max(weights[i], classes[i].link & ~Class::kRoot) : 0U;
  };
  const uint64_t total =
      Reduce<Sum>(device, stored.size(), [=] KNASTER_KERNEL(uint64_t i, auto& sum) { sum.Put(weight_of(i)); });
  const Extent& extent = egraph.extent;
  const uint64_t uses = egraph.index.uses_stale ? Max(extent.children, kMostStaleUses) : extent.children;
  if (total > Min(extent.classes + uses, kMostWeight)) return;
  device.ForEach(stored.size(), [=] KNASTER_KERNEL(uint64_t i) {
    if (classes[i].link & Class::kRoot) classes[i].link = Class::kRoot | weight_of(i);
  });
}

template <typename Device>
void BuildIndexes(Device& device, EGraph& egraph, Balance balance) {
  Journal journal;
  journal.progress = device.UploadOne(journal.seen);
  if (!device.ok()) return;
  if (!balance.uses_stale) {
    IndexUses(device, egraph, journal, egraph.extent);
    // These stand for the uses that were added since the last rebuild, so that the next comes when it would have.
    egraph.added_uses = device.template Allocate<AddedUse>(balance.added_uses);
    egraph.index.added_uses = balance.added_uses;
  }
  AdoptWeights(device, egraph, std::exchange(balance.weights, {}));
  Rehash(device, egraph, journal);
  egraph.index.slots_used = journal.seen.slots_used;
  egraph.extent.duplicates = journal.seen.duplicates;
  egraph.duplicates.Truncate(egraph.extent.duplicates);
  egraph.duplicates = device.Clone(egraph.duplicates);
}

}  // namespace

template <typename Device>
absl::StatusOr<EGraph> Restore(Device& device, Unfinished unfinished) {
  EGraph egraph = std::move(unfinished.egraph);
  KNASTER_RETURN_IF_ERROR(FillRows(device, egraph, std::move(unfinished.children), std::move(unfinished.literal_bits)));
  KNASTER_RETURN_IF_ERROR(FlattenForest(device, egraph));
  KNASTER_RETURN_IF_ERROR(MapIds(device, egraph, std::move(unfinished.sparse_ids)));
  BuildIndexes(device, egraph, std::move(unfinished.balance));
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return egraph;
}
KNASTER_INSTANTIATE(Restore);

}  // namespace knaster::egraph
