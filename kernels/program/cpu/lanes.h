// The interpreter's inner loops. Each does one instruction for many invocations, a lane each, with the widest vectors
// that the processor has.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/program/executable.h"

namespace knaster::program::cpu {

// Loops take whole groups of lanes where that does no harm, and so need no remainder.
inline constexpr uint32_t kGroupLanes = 16;

// The lanes that run an instruction. `on` holds 0 or 1 for each lane of the groups that [begin, end) touches.
struct Mask {
  bool empty() const { return count == 0; }
  bool dense() const { return count == end - begin; }
  uint32_t first_of_groups() const { return begin / kGroupLanes * kGroupLanes; }
  uint32_t end_of_groups() const { return (end + kGroupLanes - 1) / kGroupLanes * kGroupLanes; }

  uint32_t* on;
  uint32_t begin;
  uint32_t end;
  uint32_t count;
};

// A function of scalar.h in three forms: for operands that are both in lanes, for a second one that is the same in all
// lanes, and for one lane. A function of one operand has only the last two. A single value is passed as its bits.
struct Function {
  void (*lanes_and_lanes)(const Mask&, void* out, const void* a, const void* b) = nullptr;
  void (*lanes_and_one)(const Mask&, void* out, const void* a, uint64_t b) = nullptr;
  uint64_t (*one_and_one)(uint64_t a, uint64_t b) = nullptr;
};

// `type` is that of the operands.
Function FunctionOf(Op op, Type type);

// These write to all lanes of the mask's groups. `width` is the bytes of a lane.
void Fill(const Mask& mask, uint32_t width, void* out, uint64_t bits);
void Select(const Mask& mask, uint32_t width, void* out, const uint32_t* condition, const void* a, const void* b);
void LoopCosts(const Mask& mask, Type type, uint64_t* out, const void* begin, const void* end, uint32_t cost_of_turn);

// These write only to the mask's own lanes.
void Assign(const Mask& mask, uint32_t width, void* out, const void* value);
void Increment(const Mask& mask, uint32_t width, void* counter);
// False when some lane cannot pay.
bool Pay(const Mask& mask, uint32_t* budget, const uint64_t* cost);

// The lanes of `parent` whose `condition` is 1. It is written to `on`, which may be the memory of either.
Mask Narrow(const Mask& parent, const uint32_t* condition, uint32_t* on);
// The lanes of `whole` that `part` lacks. It is written to `on`, which may be the memory of either.
Mask Without(const Mask& whole, const Mask& part, uint32_t* on);

// Turns indexes into a workgroup's own `length` elements into indexes into those of all workgroups, back to back.
void IndexShared(const Mask& mask, uint32_t* out, const uint32_t* index, const uint32_t* workgroup, uint32_t length);

uint64_t LoadOne(Type type, BoundBuffer buffer, uint32_t index);
void Load(const Mask& mask, Type type, BoundBuffer buffer, const uint32_t* index, void* out);
void Store(const Mask& mask, Type type, BoundBuffer buffer, const uint32_t* index, const void* value);
// Only a compare-exchange reads `second`.
void Atomic(const Mask& mask, Op op, Type type, BoundBuffer buffer, const uint32_t* index, const void* first,
            const void* second, void* out);

}  // namespace knaster::program::cpu
