// Between the ids that clients use and the indexes that the arrays use. The classes lie in three zones:
//
//   direct    the first `direct_ids`, whose ids are their indexes;
//   mapped    the next `mapped_ids`, which have their ids in `own_ids` and are found through a hash table;
//   counted   the rest, whose ids count up to `next_class_id`.
//
// Most clients number their classes in order, as rules do, and never need the second zone. The ids of classes that were
// reclaimed lie in [vacant_begin, vacant_end). An id there that has no class stands for an empty one.
#pragma once

#include "kernels/device/atomic.h"
#include "kernels/device/probe.h"
#include "kernels/egraph/store/arrays.h"

namespace knaster::egraph {

struct IdMap {
  static constexpr uint64_t kEmpty = UINT64_MAX;

  explicit IdMap(const EGraph& egraph)
      : slots(const_cast<uint64_t*>(egraph.id_slots.data())),
        own_ids(const_cast<ClassId*>(egraph.own_ids.data())),
        size(egraph.id_slots.size()),
        mapped_begin(egraph.extent.direct_ids),
        mapped_end(mapped_begin + egraph.extent.mapped_ids),
        has_stale(egraph.status.has_stale_ids),
        next_id(egraph.extent.next_class_id),
        first_counted_id(next_id - (egraph.extent.classes - mapped_end)),
        vacant_begin(egraph.extent.vacant_begin),
        vacant_end(egraph.extent.vacant_end) {}

  // The id that a class was made with.
  KNASTER_HD ClassId OwnId(ClassIndex index) const {
    if (index < mapped_begin) return index;
    return index < mapped_end ? own_ids[index - mapped_begin] : first_counted_id + (index - mapped_end);
  }

  // kNoClass for an id that has none.
  KNASTER_HD ClassIndex IndexOf(ClassId id) const {
    if (id < mapped_begin) return ClassIndex(id);
    if (id >= first_counted_id) return id < next_id ? ClassIndex(mapped_end + (id - first_counted_id)) : kNoClass;
    if (mapped_begin == mapped_end) return kNoClass;
    const auto index = ClassIndex(Low(slots[Probe(HomeSlot(Scramble(id), size), size, [&](uint32_t slot) {
      return slots[slot] == kEmpty || High(slots[slot]) == id;
    })]));
    return !has_stale || (index >= mapped_begin && index < mapped_end && OwnId(index) == id) ? index : kNoClass;
  }

  KNASTER_HD bool MayBeVacant(ClassId id) const { return id >= vacant_begin && id < vacant_end; }

  // For a class of the mapped zone. Threads must enter different ones.
  KNASTER_HD void Enter(ClassIndex index) const {
    const ClassId id = OwnId(index);
    const uint32_t slot = Probe(HomeSlot(Scramble(id), size), size, [&](uint32_t at) {
      const uint64_t found = atomic::CompareExchange(slots[at], kEmpty, Pack(id, index));
      return found == kEmpty || High(found) == id;
    });
    atomic::Store(slots[slot], Pack(id, index));
  }

  uint64_t* slots;
  ClassId* own_ids;
  uint32_t size;
  uint32_t mapped_begin;
  uint32_t mapped_end;
  bool has_stale;
  uint64_t next_id;
  uint64_t first_counted_id;
  uint64_t vacant_begin;
  uint64_t vacant_end;
};

}  // namespace knaster::egraph
