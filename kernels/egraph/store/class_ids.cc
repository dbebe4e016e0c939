#include "kernels/egraph/store/class_ids.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/device/primitives.h"
#include "kernels/egraph/edit/insert.h"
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

  // Calls `visit` with a reference to each word that holds an id.
  template <typename Visit>
  KNASTER_HD void ForEachId(uint64_t i, Visit visit) const {
    if (i >= row_count) return visit(loose[i - row_count]);
    const auto row = RowIndex(first_row + i);
    visit(view.rows[row].eclass);
    ClassIndex* children = view.Children(row);
    for (uint32_t child = 0, arity = view.Arity(row); child < arity; ++child) visit(children[child]);
  }

  View view;
  uint64_t first_row;
  uint64_t row_count;
  ClassId* loose;
  uint64_t items;
  uint64_t total;
};

struct TurnIntoIndex {
  KNASTER_HD void operator()(ClassId& word) const { word = map.IndexOf(word); }
  KNASTER_HD void operator()(ClassIndex& word) const { word = map.IndexOf(word); }

  const IdMap& map;
};

bool IdsAreIndexes(const Extent& extent) { return extent.mapped_ids == 0 && extent.next_class_id == extent.classes; }

// Whether the new ids are exactly those from the next one up to `end`, as they are when a client numbers in order.
template <typename Device>
bool ContinuesCount(Device& device, const EGraph& egraph, MentionList list, uint64_t end) {
  const uint64_t first = egraph.extent.next_class_id;
  if (end - first > list.total) return false;
  const IdMap map(egraph);
  const bool has_gaps = !IdsAreIndexes(egraph.extent);
  Buffer<uint8_t> marks = device.template Zeros<uint8_t>(end - first);
  uint8_t* mentioned = marks.data();
  const uint64_t in_gaps = Reduce<AnyBits>(device, list.items, [=] KNASTER_KERNEL(uint64_t i, auto& any) {
    list.ForEachId(i, [&](ClassId id) {
      if (id < first) return any.Put(has_gaps && map.IndexOf(id) == kNoClass);
      if (!atomic::Load(mentioned[id - first])) atomic::Store(mentioned[id - first], 1);
    });
  });
  return in_gaps == 0 &&
         FindFirst(device, marks.size(), [=] KNASTER_KERNEL(uint64_t i) { return !mentioned[i]; }) == kNotFound;
}

// Appends `count` classes with the ids in `ids` or, when that is null, with the next ones.
template <typename Device>
void WriteClasses(Device& device, EGraph& egraph, uint64_t count, const uint64_t* ids) {
  ReserveArrays(device, egraph, {.classes = count});
  const RowWriter writer(egraph);
  const uint64_t first = egraph.extent.classes;
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    writer.WriteClass(ClassIndex(first + i));
    if (ids != nullptr) writer.view.classes[first + i].id = ids[i];
  });
}

// The counted zone comes last, so it joins the mapped one first.
template <typename Device>
void AppendMappedClasses(Device& device, EGraph& egraph, MentionList list, uint64_t id_end) {
  Extent& extent = egraph.extent;
  if (IdsAreIndexes(extent)) extent.direct_ids = extent.classes;
  const IdMap known(egraph);
  Buffer<uint64_t> new_ids =
      Collect<uint64_t>(device, list.items, list.total, [=] KNASTER_KERNEL(uint64_t i, auto& out) {
        list.ForEachId(i, [&](ClassId id) {
          if (known.IndexOf(id) == kNoClass) out.Put(id);
        });
      });
  SortUnique(device, new_ids);
  const uint64_t* ids = new_ids.data();
  const uint64_t counted = extent.classes - known.mapped_end;
  const uint64_t count = counted + new_ids.size();
  WriteClasses(device, egraph, new_ids.size(), ids);
  Reserve(device, egraph.own_ids, extent.mapped_ids, extent.mapped_ids + count);
  if (!device.ok()) return;
  ClassId* own_ids = egraph.own_ids.data() + extent.mapped_ids;
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) {
    own_ids[i] = i < counted ? known.first_counted_id + i : ids[i - counted];
  });
  extent.classes += new_ids.size();
  extent.live_classes += new_ids.size();
  extent.mapped_ids += count;
  extent.next_class_id = id_end;
  MapIds(device, egraph, count);
}

}  // namespace

template <typename Device>
void MapIds(Device& device, EGraph& egraph, uint64_t count) {
  EGraph::Status& status = egraph.status;
  // The hash table is at most two thirds full.
  if ((status.id_slots_used + count) * 3 > egraph.id_slots.size() * 2) {
    // The old one stays until the new one is whole, since an undo may need it.
    Buffer<uint64_t> slots = device.template Allocate<uint64_t>(Min<uint64_t>(egraph.extent.mapped_ids * 2 + 2, kNone));
    device.FillBytes(slots.data(), slots.size(), 0xFF);
    IdMap map(egraph);
    map.slots = slots.data();
    map.size = slots.size();
    device.ForEach(egraph.extent.mapped_ids,
                   [=] KNASTER_KERNEL(uint64_t i) { map.Enter(ClassIndex(map.mapped_begin + i)); });
    if (!device.ok()) return;
    egraph.id_slots = std::move(slots);
    status.id_slots_used = egraph.extent.mapped_ids;
    status.has_stale_ids = false;
    return;
  }
  const IdMap map(egraph);
  status.id_slots_used += count;
  device.ForEach(count, [=] KNASTER_KERNEL(uint64_t i) { map.Enter(ClassIndex(map.mapped_end - 1 - i)); });
}
KNASTER_INSTANTIATE(MapIds);

template <typename Device>
void InternClasses(Device& device, EGraph& egraph, Mentions mentions) {
  const MentionList list(egraph, mentions);
  Extent& extent = egraph.extent;
  const uint64_t end =
      Max(extent.next_class_id, Reduce<Greatest>(device, list.items, [=] KNASTER_KERNEL(uint64_t i, auto& greatest) {
            list.ForEachId(i, [&](ClassId id) { greatest.Put(uint64_t{id} + 1); });
          }));
  if (list.items == 0 || (IdsAreIndexes(extent) && end == extent.classes)) return;
  if (ContinuesCount(device, egraph, list, end)) {
    Growth sizes = SizesOf(extent);
    sizes.classes += end - extent.next_class_id;
    WriteClasses(device, egraph, end - extent.next_class_id, nullptr);
    if (device.ok()) Adopt(extent, sizes);
  } else {
    AppendMappedClasses(device, egraph, list, end);
  }
  extent.published_classes = extent.classes;
  if (IdsAreIndexes(extent)) return;
  const IdMap map(egraph);
  device.ForEach(list.items, [=] KNASTER_KERNEL(uint64_t i) { list.ForEachId(i, TurnIntoIndex{map}); });
}
KNASTER_INSTANTIATE(InternClasses);

template <typename Device>
absl::StatusOr<Buffer<ClassIndex>> ResolveClasses(Device& device, const EGraph& egraph, const ClassList& classes) {
  Buffer<ClassIndex> resolved = device.template Allocate<ClassIndex>(classes.ids.size());
  const IdMap map(egraph);
  const View view(egraph);
  const ClassId* ids = classes.ids.data();
  ClassIndex* leaders = resolved.data();
  const uint64_t unknown = FindFirst(device, resolved.size(), [=] KNASTER_KERNEL(uint64_t i) {
    const ClassIndex index = map.IndexOf(ids[i]);
    leaders[i] = index == kNoClass ? kNoClass : view.Find(index);
    return index == kNoClass && !map.MayBeVacant(ids[i]);
  });
  KNASTER_RETURN_IF_ERROR(device.status());
  if (unknown == kNotFound) return resolved;
  return absl::NotFoundError(
      absl::StrCat(classes.field, "[", unknown, "]: the e-graph has no class ", device.Read(ids + unknown)));
}
KNASTER_INSTANTIATE(ResolveClasses);

template <typename Device>
absl::StatusOr<Buffer<ClassIndex>> ReviveClasses(Device& device, EGraph& egraph, const ClassList& classes) {
  if (egraph.extent.vacant_end > 0) {
    KNASTER_RETURN_IF_ERROR(ResolveClasses(device, egraph, classes).status());
    Buffer<ClassId> ids = device.Clone(classes.ids);
    InternClasses(device, egraph, {.loose = &ids});
  }
  return ResolveClasses(device, egraph, classes);
}
KNASTER_INSTANTIATE(ReviveClasses);

template <typename Device>
void PublishClasses(Device& device, EGraph& egraph) {
  const IdMap map(egraph);
  const View view(egraph);
  const uint64_t first = std::exchange(egraph.extent.published_classes, egraph.extent.classes);
  device.ForEach(egraph.extent.classes - first, [=] KNASTER_KERNEL(uint64_t i) {
    const auto index = ClassIndex(first + i);
    if (view.Representative(index) != map.OwnId(index)) view.classes[index].flags = Class::kUnseen;
  });
}
KNASTER_INSTANTIATE(PublishClasses);

}  // namespace knaster::egraph
