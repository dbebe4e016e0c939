#include "kernels/program/ir.h"

#include <algorithm>
#include <cmath>

namespace knaster::program {
namespace {

template <typename... Values>
void Append(std::string& bytes, const Values&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

}  // namespace

double Ir::MostLoopCost() const {
  std::vector<double> literals(registers.size(), NAN);
  for (const Instruction& at : instructions) {
    if (at.op == Op::kAssign) literals[at.target] = NAN;
    if (at.op != Op::kLiteral) continue;
    if (registers[at.target] == Type::kU32) literals[at.target] = static_cast<uint32_t>(at.immediate);
    if (registers[at.target] == Type::kI32) literals[at.target] = static_cast<int32_t>(at.immediate);
  }
  double cost = 0;
  // The turns of each open loop, over all turns of those around it.
  std::vector<double> turns = {1};
  for (const Instruction& at : instructions) {
    if (at.op == Op::kEndLoop) turns.pop_back();
    if (!BeginsLoop(at.op)) continue;
    const double length = literals[at.operands[1]] - literals[at.operands[0]];
    turns.push_back(turns.back() * std::max(length, 0.0));
    cost += turns.back() * static_cast<double>(at.immediate);
    if (!std::isfinite(cost)) return HUGE_VAL;
  }
  return cost;
}

// Field by field, since padding holds garbage.
std::string Encode(const Ir& ir) {
  std::string bytes;
  Append(bytes, ir.workgroup_size, ir.buffers.size(), ir.parameters.size(), ir.registers.size());
  for (const BufferSlot& buffer : ir.buffers) Append(bytes, buffer.type, buffer.access, buffer.shared_length);
  for (const Type type : ir.parameters) Append(bytes, type);
  for (const Type type : ir.registers) Append(bytes, type);
  for (const Instruction& at : ir.instructions) Append(bytes, at.op, at.target, at.operands, at.immediate);
  return bytes;
}

}  // namespace knaster::program
