// Lays out a batch, and joins a plan with what cannot be stored: the addresses of functions.
#include <algorithm>

#include "kernels/device/portable.h"
#include "kernels/program/cpu/interpreter.h"

namespace knaster::program::cpu {
namespace {

// Enough that an instruction's overhead is small, and few enough that a dozen registers stay in L1.
constexpr uint32_t kLanesPerBatch = 512;
constexpr uint64_t kSharedBytesPerBatch = 128 << 10;

Type TypeOf(const Ir& ir, const Instruction& at) {
  if (at.op == Op::kLoad || at.op == Op::kStore || IsAtomic(at.op)) return ir.buffers[at.immediate].type;
  for (const Register candidate : {at.operands[2], at.operands[1], at.operands[0], at.target}) {
    if (candidate != kNoRegister) return ir.registers[candidate];
  }
  return Type::kU32;
}

uint32_t WorkgroupsPerBatch(const Ir& ir) {
  uint64_t shared_bytes = 1;
  for (const BufferSlot& buffer : ir.buffers) shared_bytes += uint64_t{buffer.shared_length} * BytesOf(buffer.type);
  return std::max<uint64_t>(
      1, std::min<uint64_t>(kLanesPerBatch / ir.invocations_per_workgroup(), kSharedBytesPerBatch / shared_bytes));
}

}  // namespace

Code::Code(const Ir& ir, std::span<const PlannedInstruction> plan)
    : buffers(ir.buffers),
      workgroup_size(ir.workgroup_size),
      workgroup_lanes(ir.invocations_per_workgroup()),
      workgroups_per_batch(WorkgroupsPerBatch(ir)),
      has_loops(std::ranges::any_of(ir.instructions, BeginsLoop, &Instruction::op)) {
  uint32_t depth = 0;
  for (size_t i = 0; i < plan.size(); ++i) {
    const Instruction& at = ir.instructions[i];
    const Type type = TypeOf(ir, at);
    operations.push_back({plan[i], at.op, type, at.immediate, FunctionOf(BeginsLoop(at.op) ? Op::kLess : at.op, type)});
    slots = std::max(slots, plan[i].target + 1);
    if (at.op == Op::kIf || BeginsLoop(at.op)) deepest_block = std::max(deepest_block, ++depth);
    if (at.op == Op::kEndIf || at.op == Op::kEndLoop) --depth;
  }
  for (const BufferSlot& buffer : buffers) {
    shared_offsets.push_back(shared_bytes);
    const uint64_t bytes = uint64_t{workgroups_per_batch} * buffer.shared_length * BytesOf(buffer.type);
    shared_bytes += DivideUp(bytes, kLineBytes) * kLineBytes;
  }
  for (uint32_t lane = 0; lane < padded_lanes(); ++lane) {
    const uint32_t local = lane % workgroup_lanes;
    local_id[0].push_back(local % workgroup_size[0]);
    local_id[1].push_back(local / workgroup_size[0] % workgroup_size[1]);
    local_id[2].push_back(local / workgroup_size[0] / workgroup_size[1]);
    workgroup_of.push_back(lane / workgroup_lanes);
    lane_number.push_back(lane);
  }
}

}  // namespace knaster::program::cpu
