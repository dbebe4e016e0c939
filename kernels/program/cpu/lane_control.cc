// Masks, moves between registers, and the loop budget.
#include <algorithm>

#include "kernels/program/cpu/vectorize.h"

namespace knaster::program::cpu {
namespace {

template <typename T>
KNASTER_WIDEST_VECTORS void FillLanes(const Mask& mask, T* out, T value) {
  KNASTER_EACH_LANE_OF_GROUPS(lane, mask) out[lane] = value;
}

// Both sides are read first, which lets the compiler blend. `out` may be `b`.
template <typename T>
KNASTER_WIDEST_VECTORS void SelectLanes(const Mask& mask, T* out, const uint32_t* condition, const T* a, const T* b) {
  KNASTER_EACH_LANE_OF_GROUPS(lane, mask) {
    const T all_if_true = -static_cast<T>(condition[lane]);
    out[lane] = (a[lane] & all_if_true) | (b[lane] & ~all_if_true);
  }
}

template <typename T>
KNASTER_WIDEST_VECTORS void AddMask(const Mask& mask, T* counter) {
  const uint32_t* on = mask.on;
  KNASTER_EACH_LANE_OF_GROUPS(lane, mask) counter[lane] += on[lane];
}

template <typename T>
KNASTER_WIDEST_VECTORS void CostLanes(const Mask& mask, uint64_t* out, const T* begin, const T* end, uint32_t cost) {
  KNASTER_EACH_LANE_OF_GROUPS(lane, mask) out[lane] = scalar::LoopCost(begin[lane], end[lane], cost);
}

KNASTER_WIDEST_VECTORS bool PayLanes(const Mask& mask, uint32_t* budget, const uint64_t* cost) {
  const uint32_t* on = mask.on;
  uint64_t signs = 0;
  KNASTER_EACH_LANE_OF_GROUPS(lane, mask) {
    const uint64_t left = budget[lane] - (cost[lane] & -uint64_t{on[lane]});
    signs |= left;
    budget[lane] = static_cast<uint32_t>(left);
  }
  return signs >> 63 == 0;
}

// Returns how many lanes are on.
KNASTER_WIDEST_VECTORS uint32_t NarrowLanes(const Mask& groups, const uint32_t* parent, const uint32_t* condition,
                                            uint32_t unwanted, uint32_t* on) {
  uint32_t count = 0;
  KNASTER_EACH_LANE_OF_GROUPS(lane, groups) count += on[lane] = parent[lane] & (condition[lane] ^ unwanted);
  return count;
}

bool GroupIsOff(const uint32_t* on) {
  uint32_t any = 0;
  for (uint32_t lane = 0; lane < kGroupLanes; ++lane) any |= on[lane];
  return any == 0;
}

// Drops the lanes that are off from both ends.
Mask Trimmed(Mask mask) {
  if (mask.empty()) return {mask.on, 0, 0, 0};
  if (mask.dense()) return mask;
  uint32_t begin = mask.first_of_groups();
  uint32_t end = mask.end_of_groups();
  while (GroupIsOff(mask.on + begin)) begin += kGroupLanes;
  while (GroupIsOff(mask.on + end - kGroupLanes)) end -= kGroupLanes;
  while (mask.on[begin] == 0) ++begin;
  while (mask.on[end - 1] == 0) --end;
  return {mask.on, begin, end, mask.count};
}

}  // namespace

void Fill(const Mask& mask, uint32_t width, void* out, uint64_t bits) {
  WithWidth(width, [&]<typename T>(T) { FillLanes(mask, static_cast<T*>(out), static_cast<T>(bits)); });
}

void Select(const Mask& mask, uint32_t width, void* out, const uint32_t* condition, const void* a, const void* b) {
  WithWidth(width, [&]<typename T>(T) {
    SelectLanes(mask, static_cast<T*>(out), condition, static_cast<const T*>(a), static_cast<const T*>(b));
  });
}

void LoopCosts(const Mask& mask, Type type, uint64_t* out, const void* begin, const void* end, uint32_t cost_of_turn) {
  const auto of = [&]<typename T>(T) {
    CostLanes(mask, out, static_cast<const T*>(begin), static_cast<const T*>(end), cost_of_turn);
  };
  type == Type::kI32 ? of(scalar::i32{}) : WithWidth(BytesOf(type), of);
}

void Assign(const Mask& mask, uint32_t width, void* out, const void* value) {
  Select(mask, width, out, mask.on, value, out);
}

void Increment(const Mask& mask, uint32_t width, void* counter) {
  WithWidth(width, [&]<typename T>(T) { AddMask(mask, static_cast<T*>(counter)); });
}

bool Pay(const Mask& mask, uint32_t* budget, const uint64_t* cost) { return PayLanes(mask, budget, cost); }

Mask Narrow(const Mask& parent, const uint32_t* condition, uint32_t* on) {
  return Trimmed({on, parent.begin, parent.end, NarrowLanes(parent, parent.on, condition, 0, on)});
}

Mask Without(const Mask& whole, const Mask& part, uint32_t* on) {
  if (part.count == whole.count) return {on, 0, 0, 0};
  const uint32_t first = part.empty() ? whole.end_of_groups() : part.first_of_groups();
  const uint32_t end = part.empty() ? first : part.end_of_groups();
  if (on != whole.on) {
    std::copy(whole.on + whole.first_of_groups(), whole.on + first, on + whole.first_of_groups());
    std::copy(whole.on + end, whole.on + whole.end_of_groups(), on + end);
  }
  NarrowLanes(part, whole.on, part.on, 1, on);
  return Trimmed({on, whole.begin, whole.end, whole.count - part.count});
}

}  // namespace knaster::program::cpu
