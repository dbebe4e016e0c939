#include "kernels/program/ir.h"

#include <algorithm>

namespace knaster::program {
namespace {

template <typename... Values>
void Append(std::string& bytes, const Values&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

}  // namespace

bool Ir::has_loops() const { return std::ranges::any_of(instructions, BeginsLoop, &Instruction::op); }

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
