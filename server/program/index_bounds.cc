#include "server/program/index_bounds.h"

#include <algorithm>
#include <cmath>

namespace knaster::server {
namespace {

bool IsLiteral(const IndexBound& value) { return value.tight && !value.follows_id; }

IndexBound Scaled(const IndexBound& value, double factor) {
  if (factor <= 0 || factor > program::kNoIndex) return {value.follows_id};
  return {value.follows_id, value.slope * factor, value.offset * factor, value.tight};
}

IndexBound BoundOfProduct(const IndexBound& a, const IndexBound& b) {
  if (IsLiteral(a) || IsLiteral(b)) return IsLiteral(b) ? Scaled(a, b.offset) : Scaled(b, a.offset);
  if (a.follows_id == b.follows_id) return {a.follows_id};
  return {true, std::max(a.slope, b.slope)};
}

// For an op with two operands.
IndexBound BoundOfFunction(program::Op op, const IndexBound& a, const IndexBound& b) {
  using enum program::Op;
  const bool follows_id = a.follows_id || b.follows_id;
  if (op == kAdd) return {follows_id, a.slope + b.slope, a.offset + b.offset, a.tight && b.tight};
  if (op == kMultiply) return BoundOfProduct(a, b);
  if (!IsLiteral(b)) return {follows_id};
  if (op == kSubtract) return {follows_id, a.slope, a.offset - b.offset, a.tight};
  if (op == kShiftLeft) return Scaled(a, std::exp2(b.offset));
  if (op == kDivide || op == kShiftRight) {
    const double divisor = op == kDivide ? b.offset : std::exp2(b.offset);
    if (divisor >= 1) return {follows_id, a.slope / divisor, std::floor(a.offset / divisor), a.tight};
  }
  // These two also stand in every index that is no u32.
  if ((op == kMin && b.offset >= program::kNoIndex) || (op == kMax && follows_id)) return a;
  return {follows_id};
}

IndexBound BoundOfLiteral(program::Type type, uint64_t bits) {
  if (type == program::Type::kF32) return {};
  // To add a u32 near its top is to subtract.
  return {.offset = type == program::Type::kU64 ? static_cast<double>(bits) : static_cast<int32_t>(bits),
          .tight = true};
}

}  // namespace

IdUse FindIdUse(const program::Ir& ir) {
  using enum program::Op;
  std::vector<bool> is_assigned(ir.registers.size());
  for (const program::Instruction& instruction : ir.instructions) {
    if (instruction.op == kAssign) is_assigned[instruction.target] = true;
  }
  IdUse use;
  std::vector<IndexBound> bounds(ir.registers.size());
  for (const auto& [op, target, operands, immediate] : ir.instructions) {
    const auto operand = [&](program::Register in) { return in == program::kNoRegister ? IndexBound{} : bounds[in]; };
    const IndexBound a = operand(operands[0]);
    const IndexBound b = operand(operands[1]);
    IndexBound result;
    if (op == kLiteral) {
      result = BoundOfLiteral(ir.registers[target], immediate);
    } else if (op == kInvocationId || op == kWorkgroupId) {
      (immediate == 0 ? use.along_x : use.along_y_or_z) = true;
      if (immediate == 0) result = {true, op == kInvocationId ? static_cast<double>(ir.workgroup_size[0]) : 1, 0, true};
    } else if (op == kLoad || op == kStore || IsAtomic(op)) {
      if (ir.buffers[immediate].access != program::Access::kShared) {
        use.accesses.push_back({static_cast<uint32_t>(immediate), op != kStore, op != kLoad, a});
      }
    } else if (BeginsLoop(op)) {
      // A counter only rises.
      bounds[operands[0]].tight = false;
    } else if (op == kCopy || op == kToU32 || op == kToI32 || op == kToU64) {
      result = a;
    } else if (op == kAssign) {
      result.follows_id = a.follows_id || bounds[target].follows_id;
    } else if (op == kSelect) {
      result.follows_id = b.follows_id || operand(operands[2]).follows_id;
    } else if (IsFunction(op)) {
      use.tests_bounds |= (op == kLess || op == kLessEqual) && a.follows_id != b.follows_id;
      result = BoundOfFunction(op, a, b);
    }
    if (target != program::kNoRegister) bounds[target] = is_assigned[target] ? IndexBound{result.follows_id} : result;
  }
  return use;
}

}  // namespace knaster::server
