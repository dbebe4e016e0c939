#include "kernels/program/cpu/plan.h"

#include <algorithm>

namespace knaster::program::cpu {
namespace {

void LinkBlocks(const Ir& ir, std::vector<PlannedInstruction>& plan) {
  const auto size = static_cast<uint32_t>(plan.size());
  std::vector<uint32_t> ends = {size};
  for (uint32_t i = size; i-- > 0;) {
    const Op op = ir.instructions[i].op;
    plan[i].block_end = ends.back();
    if (op == Op::kIf || op == Op::kElse || BeginsLoop(op)) {
      plan[i].partner = ends.back();
      if (BeginsLoop(op)) plan[ends.back()].partner = i;
      ends.pop_back();
    }
    if (op == Op::kElse || op == Op::kEndIf || op == Op::kEndLoop) ends.push_back(i);
  }
}

// The last instruction that needs each register. One that a loop reads from outside is needed until the loop's end.
std::vector<uint32_t> LastUses(const Ir& ir, const std::vector<PlannedInstruction>& plan) {
  std::vector<uint32_t> last_use(ir.registers.size());
  std::vector<size_t> loops_around_definition(ir.registers.size());
  std::vector<uint32_t> loop_ends;
  for (uint32_t i = 0; i < plan.size(); ++i) {
    const Instruction& at = ir.instructions[i];
    if (at.target != kNoRegister && at.op != Op::kAssign) loops_around_definition[at.target] = loop_ends.size();
    for (const Register used : {at.target, at.operands[0], at.operands[1], at.operands[2]}) {
      if (used == kNoRegister) continue;
      const size_t depth = loops_around_definition[used];
      last_use[used] = std::max(last_use[used], depth < loop_ends.size() ? loop_ends[depth] : i);
    }
    if (BeginsLoop(at.op)) loop_ends.push_back(plan[i].partner);
    if (at.op == Op::kEndLoop) loop_ends.pop_back();
  }
  return last_use;
}

// A linear scan. The slot that was freed last is taken first, since it is the likeliest to be in the cache.
void AssignSlots(const Ir& ir, std::vector<PlannedInstruction>& plan) {
  const std::vector<uint32_t> last_use = LastUses(ir, plan);
  std::vector<Slot> slot_of(ir.registers.size());
  std::vector<std::vector<Slot>> freed_after(plan.size());
  std::vector<Slot> free;
  Slot slots = 0;
  const auto slot = [&](Register used) { return used == kNoRegister ? 0 : slot_of[used]; };
  for (uint32_t i = 0; i < plan.size(); ++i) {
    const Instruction& at = ir.instructions[i];
    if (at.target != kNoRegister && at.op != Op::kAssign) {
      if (free.empty()) free.push_back(slots++);
      slot_of[at.target] = free.back();
      freed_after[last_use[at.target]].push_back(free.back());
      free.pop_back();
    }
    plan[i].target = slot(at.target);
    std::ranges::transform(at.operands, plan[i].operands.begin(), slot);
    free.insert(free.end(), freed_after[i].begin(), freed_after[i].end());
  }
}

}  // namespace

std::vector<PlannedInstruction> MakePlan(const Ir& ir) {
  std::vector<PlannedInstruction> plan(ir.instructions.size());
  LinkBlocks(ir, plan);
  AssignSlots(ir, plan);
  return plan;
}

}  // namespace knaster::program::cpu
