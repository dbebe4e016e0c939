// Turns what frames have counted into the plan that users see.
#pragma once

#include <span>

#include "kernels/rules/compile/emitter.h"
#include "kernels/rules/engine.h"

namespace knaster::rules {

// `tallies` are as in MachineParts, from the program's address on.
inline PassReport ReportOf(const Program& program, const Rule& rule, std::span<const uint64_t> tallies) {
  PassReport pass;
  uint64_t frames = 1;
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const bool is_call = rule.query[program.steps[i].step].kind == Step::Kind::kRow;
    StepReport& step = pass.steps.emplace_back(
        program.steps[i].step, 0, is_call ? StepReport::Way::kLookUp : StepReport::Way::kTest, false, frames);
    const uint32_t end = i + 1 < program.steps.size() ? program.steps[i + 1].address : program.code.size();
    for (uint32_t address = program.steps[i].address; address < end;) {
      const Instruction& at = *InstructionAt(program.code.data(), address);
      if (at.code == Code::kMatch) break;
      if (at.code == Code::kScan) step.way = at.count > 0 ? StepReport::Way::kIndex : StepReport::Way::kScan;
      if (at.IsBind()) step.candidates = frames = tallies[address];
      if (at.IsBind() || at.code == Code::kFind || at.code == Code::kFindFact)
        step.is_new |= at.flags & Instruction::kNewRow;
      frames -= Min(frames, tallies[address + 1]);
      address += Instruction::kWords + at.count;
    }
    step.passed = frames;
  }
  return pass;
}

}  // namespace knaster::rules
