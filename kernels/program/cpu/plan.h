// A program prepared for the interpreter: its many registers share few slots, and each branch knows where it leads.
#pragma once

#include <type_traits>
#include <vector>

#include "kernels/program/ir.h"

namespace knaster::program::cpu {

// Raise it with every change to what MakePlan gives, so that stored plans are not used again.
inline constexpr int kPlanVersion = 1;

using Slot = uint32_t;

// One for each instruction. Only a kAssign's target may be the slot of an operand.
struct PlannedInstruction {
  Slot target;
  std::array<Slot, 3> operands;
  // The kElse, kEndIf or kEndLoop that ends the block which this one opens. For a kEndLoop, its loop.
  uint32_t partner;
  // Where to go after this instruction if no lane is left: the end of the block that the next one is in.
  uint32_t block_end;
};
static_assert(std::has_unique_object_representations_v<PlannedInstruction>, "plans are stored as they lie in memory");

std::vector<PlannedInstruction> MakePlan(const Ir& ir);

}  // namespace knaster::program::cpu
