// The ids that are not their own index, in both directions. Three quarters of the buffer are the open-addressed slots,
// at most two thirds full. The last quarter lists the id that each such class was made with.
#pragma once

#include "kernels/egraph/store/view.h"

namespace knaster::egraph {

struct IdMap {
  static constexpr uint64_t kEmpty = UINT64_MAX;
  // The index of an id whose class a rollback removed.
  static constexpr ClassIndex kForgotten = kNone - 1;

  // An empty map for `count` ids and a third more.
  static Buffer<uint64_t> Allocate(AnyDevice& device, uint64_t count) {
    Buffer<uint64_t> buffer = device.Allocate<uint64_t>(Min<uint64_t>(count * 2 / 3 + 1, UINT32_MAX / 3) * 4);
    device.FillBytes(buffer.data(), buffer.size(), 0xFF);
    return buffer;
  }

  IdMap(const Buffer<uint64_t>& buffer, uint64_t direct_ids)
      : entries(const_cast<uint64_t*>(buffer.data())),
        size(buffer.size() / 4 * 3),
        own_ids(reinterpret_cast<ClassId*>(entries + size)),
        direct_ids(direct_ids) {}
  explicit IdMap(const EGraph& egraph) : IdMap(egraph.id_map, egraph.extent.direct_ids) {}

  // The slot that has `id`, or the empty one where it would go.
  KNASTER_HD uint32_t SlotOf(ClassId id) const {
    for (uint32_t slot = HomeSlot(Scramble(Scramble(id)), size);; slot = NextSlot(slot, size)) {
      const uint64_t entry = atomic::Load(entries[slot]);
      if (entry == kEmpty || High(entry) == id) return slot;
    }
  }

  // kNone for an unknown id.
  KNASTER_HD ClassIndex IndexOf(ClassId id) const {
    if (id < direct_ids) return id;
    const ClassIndex index = size == 0 ? kNone : Low(entries[SlotOf(id)]);
    return index == kForgotten ? kNone : index;
  }

  // Threads must set different ids.
  KNASTER_HD void Set(ClassId id, ClassIndex index) const {
    if (index != kForgotten) own_ids[index - direct_ids] = id;
    while (true) {
      uint64_t& entry = entries[SlotOf(id)];
      const uint64_t found = atomic::CompareExchange(entry, kEmpty, Pack(id, index));
      if (found == kEmpty) return;
      if (High(found) == id) return atomic::Store(entry, Pack(id, index));
    }
  }

  uint64_t* entries;
  uint32_t size;
  // By index, from `direct_ids` on.
  ClassId* own_ids;
  uint64_t direct_ids;
};

}  // namespace knaster::egraph
