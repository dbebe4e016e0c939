// Linear probing, for every open-addressed table of the kernels. A table decides what its slots hold.
#pragma once

#include "kernels/device/portable.h"

namespace knaster {

// Every bit of the key reaches the high half of the result. It is a bijection.
KNASTER_HD constexpr uint64_t Scramble(uint64_t key) {
  key *= 0x9E3779B97F4A7C15;
  return (key ^ key >> 32) * 0xD6E8FEB86659FD93;
}

// The hash of a key with one more column.
KNASTER_HD constexpr uint64_t MixKey(uint64_t hash, uint64_t value) { return Scramble(hash + value); }

// The slot at which a probe begins. It takes the high half of `hash`, and suits a table of any size.
KNASTER_HD constexpr uint32_t HomeSlot(uint64_t hash, uint32_t slots) { return High(uint64_t{High(hash)} * slots); }

// The item that a sample takes from each window of `stride`.
KNASTER_HD uint64_t SampleOfWindow(uint64_t window, uint32_t stride) {
  return window * stride + HomeSlot(Scramble(window + 1), stride);
}

// The first slot from `slot` on, around the end of the table, for which `stops_at(slot)` holds. There must be one, so
// a table is never full.
template <typename Slot, typename StopsAt>
KNASTER_HD Slot Probe(Slot slot, Slot slots, StopsAt stops_at) {
  while (!stops_at(slot)) slot = slot + 1 == slots ? 0 : slot + 1;
  return slot;
}

}  // namespace knaster
