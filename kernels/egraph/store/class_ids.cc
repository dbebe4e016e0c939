#include "kernels/egraph/store/class_ids.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/store/id_map.h"

namespace knaster::egraph {
namespace {

// Item i is a row, or past the rows a loose id.
struct MentionList {
  MentionList(const EGraph& egraph, const Mentions& mentions)
      : view(egraph),
        first_row(mentions.first_row),
        row_count(mentions.row_count),
        loose(mentions.loose->data()),
        items(row_count + mentions.loose->size()),
        total(items + mentions.child_count) {}

  template <typename Visit>
  KNASTER_HD void ForEachId(uint64_t i, Visit visit) const {
    if (i >= row_count) return visit(loose[i - row_count]);
    const RowIndex row = first_row + i;
    visit(view.rows[row].eclass);
    ClassIndex* children = view.Children(row);
    for (uint32_t child = 0, arity = view.Arity(row); child < arity; ++child) visit(children[child]);
  }

  View view;
  RowIndex first_row;
  uint64_t row_count;
  ClassId* loose;
  uint64_t items;
  uint64_t total;
};

// Whether the new ids are exactly those in [first, end), as they are when a client numbers its classes in order.
template <typename Device>
bool CoversRange(Device& device, MentionList list, uint64_t first, uint64_t end) {
  if (end - first > list.total) return false;
  Buffer<uint8_t> marks = device.template Zeros<uint8_t>(end - first);
  uint8_t* mentioned = marks.data();
  device.ForEach(list.items, [=] KNASTER_KERNEL(uint64_t i) {
    list.ForEachId(i, [&](ClassId id) {
      if (id >= first && !atomic::Load(mentioned[id - first])) atomic::Store(mentioned[id - first], 1);
    });
  });
  return FindFirst(device, marks.size(), [=] KNASTER_KERNEL(uint64_t i) { return !mentioned[i]; }) == kNotFound;
}

// Appends `count` classes with the ids in `ids` or, when that is null, with their indexes for ids.
template <typename Device>
void AppendClasses(Device& device, EGraph& egraph, uint64_t count, const uint64_t* ids) {
  Extent& extent = egraph.extent;
  if (extent.classes + extent.children + count > kMostWeight) {
    return device.Fail(absl::ResourceExhaustedError(
        absl::StrCat("an e-graph has at most ", kMostWeight, " classes and children together")));
  }
  Reserve(device, egraph.classes, extent.classes, extent.classes + count);
  const View view(egraph);
  const ClassIndex first = extent.classes;
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    const ClassIndex index = first + i;
    view.classes[index] = {Class::kRoot | 1, ids != nullptr ? Low(ids[i]) : index, index, view.UsesBegin(first)};
  });
  if (!device.ok()) return;
  extent.classes += count;
  extent.live_classes += count;
}

// Keeps the map at most two thirds full.
template <typename Device>
void ReserveIdMap(Device& device, EGraph& egraph, uint64_t count) {
  const uint64_t needed = egraph.index.id_map_used + count;
  const IdMap from(egraph);
  if (needed * 3 <= uint64_t{from.size} * 2) return;
  const uint64_t kept = egraph.extent.classes - egraph.extent.direct_ids;
  Buffer<uint64_t> larger = IdMap::Allocate(device, kept + count);
  const IdMap to(larger, from.direct_ids);
  device.ForEach(from.size, [=] KNASTER_KERNEL(uint64_t slot) {
    const uint64_t entry = from.entries[slot];
    if (Low(entry) < IdMap::kForgotten) to.Set(High(entry), Low(entry));
  });
  if (!device.ok()) return;
  egraph.id_map = std::move(larger);
  egraph.index.id_map_used = kept;
}

template <typename Device>
void InternSparse(Device& device, EGraph& egraph, MentionList list) {
  const IdMap known(egraph);
  Buffer<uint64_t> new_ids =
      Collect<uint64_t>(device, list.items, list.total, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
        list.ForEachId(i, [&](ClassId id) {
          if (known.IndexOf(id) == kNone) out.Put(id);
        });
      });
  SortUnique(device, new_ids);
  ReserveIdMap(device, egraph, new_ids.size());
  const ClassIndex first = egraph.extent.classes;
  const uint64_t* ids = new_ids.data();
  AppendClasses(device, egraph, new_ids.size(), ids);
  if (!device.ok()) return;
  egraph.index.id_map_used += new_ids.size();
  const IdMap map(egraph);
  device.ForEach(new_ids.size(), [=] KNASTER_KERNEL(uint64_t i) { map.Set(Low(ids[i]), first + i); });
  device.ForEach(list.items,
                 [=] KNASTER_KERNEL(uint64_t i) { list.ForEachId(i, [&](ClassId& id) { id = map.IndexOf(id); }); });
}

}  // namespace

template <typename Device>
void InternClasses(Device& device, EGraph& egraph, Mentions mentions) {
  const MentionList list(egraph, mentions);
  Extent& extent = egraph.extent;
  const uint64_t end = Reduce<Greatest>(device, list.items, [=] KNASTER_KERNEL(uint64_t i, auto& greatest) {
    list.ForEachId(i, [&](ClassId id) { greatest.Put(uint64_t{id} + 1); });
  });
  if (end <= extent.direct_ids) return;
  if (extent.direct_ids == extent.classes && CoversRange(device, list, extent.classes, end)) {
    AppendClasses(device, egraph, end - extent.classes, nullptr);
    extent.direct_ids = extent.classes;
  } else {
    InternSparse(device, egraph, list);
  }
  extent.next_class_id = Max(extent.next_class_id, end);
}
KNASTER_INSTANTIATE(InternClasses);

template <typename Device>
void AdoptClasses(Device& device, EGraph& egraph, uint64_t count) {
  Extent& extent = egraph.extent;
  if (extent.direct_ids == extent.classes && extent.next_class_id == extent.classes) {
    extent.direct_ids += count;
  } else if (count > 0) {
    ReserveIdMap(device, egraph, count);
    egraph.index.id_map_used += count;
    const IdMap map(egraph);
    const ClassIndex first = extent.classes;
    const ClassId first_id = extent.next_class_id;
    device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) { map.Set(first_id + i, first + i); });
  }
  extent.classes += count;
  extent.live_classes += count;
  extent.next_class_id += count;
}
KNASTER_INSTANTIATE(AdoptClasses);

template <typename Device>
void ForgetClasses(Device& device, EGraph& egraph, ClassIndex first) {
  const IdMap map(egraph);
  const View view(egraph);
  device.ForEach(egraph.extent.classes - first, [=] KNASTER_KERNEL(uint64_t i) {
    const ClassId id = view.classes[first + i].id;
    if (id >= map.direct_ids && map.IndexOf(id) != kNone) map.Set(id, IdMap::kForgotten);
  });
}
KNASTER_INSTANTIATE(ForgetClasses);

template <typename Device>
absl::StatusOr<Buffer<ClassIndex>> ResolveClasses(Device& device, const EGraph& egraph, const ClassList& classes) {
  Buffer<ClassIndex> resolved = device.template Allocate<ClassIndex>(classes.ids.size());
  const IdMap map(egraph);
  const View view(egraph);
  const ClassId* ids = classes.ids.data();
  ClassIndex* roots = resolved.data();
  const uint64_t unknown = FindFirst(device, resolved.size(), [=] KNASTER_KERNEL(uint64_t i) {
    const ClassIndex index = map.IndexOf(ids[i]);
    roots[i] = index == kNone ? kNone : view.Find(index);
    return index == kNone;
  });
  KNASTER_RETURN_IF_ERROR(device.status());
  if (unknown == kNotFound) return resolved;
  return absl::NotFoundError(
      absl::StrCat(classes.field, "[", unknown, "]: the e-graph has no class ", device.Read(ids + unknown)));
}
KNASTER_INSTANTIATE(ResolveClasses);

}  // namespace knaster::egraph
