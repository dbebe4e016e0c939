#include <bit>

#include "base/status_macros.h"
#include "server/program/lowering.h"
#include "server/program/structure.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using program::Access;

// Where the API and the IR list a run of ops in the same order.
program::Op Alike(v1::Op op, v1::Op first, program::Op first_in_ir) {
  return static_cast<program::Op>(static_cast<int>(first_in_ir) + op - first);
}

uint64_t AllOnes(program::Type type) { return type == program::Type::kU64 ? UINT64_MAX : UINT32_MAX; }

}  // namespace

absl::StatusOr<Lowering::Value> Lowering::Expression(const v1::Node& node, Operands operands) {
  const v1::Op op = node.op();
  if (op == v1::OP_LOAD || IsAtomic(op)) return AccessBuffer(node, operands);
  if (op == v1::OP_CAST) return Cast(operands[0], TypeOf(node.type()));
  if (op < v1::OP_ADD) return Leaf(node);
  if (op < v1::OP_BIT_AND) return Arithmetic(op, operands);
  return op < v1::OP_EQUAL ? Bitwise(op, operands) : Logic(op, operands);
}

absl::StatusOr<Lowering::Value> Lowering::Leaf(const v1::Node& node) {
  switch (node.op()) {
    case v1::OP_LITERAL: {
      const Constant constant = ConstantOf(node.value()).value_or(Constant{});
      return Literal(constant.type, constant.bits);
    }
    case v1::OP_VARIABLE: {
      KNASTER_ASSIGN_OR_RETURN(const Variable variable, FindVariable(node.name()));
      return variable.value;
    }
    case v1::OP_PARAMETER: {
      const auto found = parameters_.find(node.name());
      if (found == parameters_.end()) return Refuse("no parameter ", Quote(node.name()), " is declared");
      return Emit(Op::kParameter, TypeOf(checked_.definition.parameters(found->second).type()), {}, found->second);
    }
    case v1::OP_LENGTH: {
      KNASTER_ASSIGN_OR_RETURN(const uint32_t buffer, FindBuffer(node.name()));
      return Emit(Op::kLength, Type::kU32, {}, buffer);
    }
    default:
      return Emit(Alike(node.op(), v1::OP_INVOCATION_ID, Op::kInvocationId), Type::kU32, {}, node.axis());
  }
}

absl::StatusOr<Lowering::Value> Lowering::Arithmetic(v1::Op op, Operands operands) {
  KNASTER_RETURN_IF_ERROR(RequireOneType(operands));
  const Type type = operands[0].type;
  if (type == Type::kBool) return Refuse("an operand is bool, but must be a number");
  if (op != v1::OP_NEGATE) return Emit(Alike(op, v1::OP_ADD, Op::kAdd), type, {operands[0], operands[1]});
  const Value minus_one = Literal(type, type == Type::kF32 ? std::bit_cast<uint32_t>(-1.0F) : AllOnes(type));
  return Emit(Op::kMultiply, type, {operands[0], minus_one});
}

absl::StatusOr<Lowering::Value> Lowering::Bitwise(v1::Op op, Operands operands) {
  for (const Value& operand : operands) KNASTER_RETURN_IF_ERROR(RequireInteger("an operand", operand.type));
  const Value a = operands[0];
  if (op == v1::OP_POPCOUNT) return Emit(Op::kPopCount, Type::kU32, {a});
  if (op == v1::OP_BIT_NOT) return Emit(Op::kXor, a.type, {a, Literal(a.type, AllOnes(a.type))});
  if (op == v1::OP_SHIFT_LEFT || op == v1::OP_SHIFT_RIGHT) {
    return Emit(Alike(op, v1::OP_SHIFT_LEFT, Op::kShiftLeft), a.type, {a, Cast(operands[1], a.type)});
  }
  KNASTER_RETURN_IF_ERROR(RequireOneType(operands));
  return Emit(Alike(op, v1::OP_BIT_AND, Op::kAnd), a.type, {a, operands[1]});
}

absl::StatusOr<Lowering::Value> Lowering::Logic(v1::Op op, Operands operands) {
  const Value a = operands[0];
  if (op == v1::OP_SELECT) {
    KNASTER_RETURN_IF_ERROR(RequireBool("the condition", a.type));
    KNASTER_RETURN_IF_ERROR(RequireOneType(operands.subspan(1)));
    return Emit(Op::kSelect, operands[1].type, {a, operands[1], operands[2]});
  }
  if (op >= v1::OP_AND) {
    for (const Value& operand : operands) KNASTER_RETURN_IF_ERROR(RequireBool("an operand", operand.type));
    if (op == v1::OP_NOT) return Emit(Op::kXor, Type::kBool, {a, Literal(Type::kBool, 1)});
    return Emit(Alike(op, v1::OP_AND, Op::kAnd), Type::kBool, {a, operands[1]});
  }
  KNASTER_RETURN_IF_ERROR(RequireOneType(operands));
  if (op >= v1::OP_LESS && a.type == Type::kBool) return Refuse("an operand is bool, but must be a number");
  if (op >= v1::OP_GREATER) return Emit(Alike(op, v1::OP_GREATER, Op::kLess), Type::kBool, {operands[1], a});
  return Emit(Alike(op, v1::OP_EQUAL, Op::kEqual), Type::kBool, {a, operands[1]});
}

absl::StatusOr<Lowering::Value> Lowering::AccessBuffer(const v1::Node& node, Operands operands) {
  KNASTER_ASSIGN_OR_RETURN(const uint32_t buffer, FindBuffer(node.name()));
  const auto [type, access, unused] = ir_.buffers[buffer];
  const v1::Op op = node.op();
  if (op != v1::OP_LOAD && access == Access::kReadOnly) return Refuse("buffer ", Quote(node.name()), " is read-only");
  if (op != v1::OP_STORE && access == Access::kWriteOnly)
    return Refuse("buffer ", Quote(node.name()), " is write-only");
  if (IsAtomic(op)) KNASTER_RETURN_IF_ERROR(RequireInteger("an element of the buffer", type));
  KNASTER_ASSIGN_OR_RETURN(const Value index, IndexOf(operands[0]));
  for (const Value& value : operands.subspan(1)) {
    if (value.type == type) continue;
    return Refuse("the value is ", NameOf(value.type), ", but buffer ", Quote(node.name()), " holds ", NameOf(type));
  }
  if (op == v1::OP_LOAD) return Emit(Op::kLoad, type, {index}, buffer);
  if (op == v1::OP_STORE) {
    EmitEffect(Op::kStore, {index, operands[1]}, buffer);
    return operands[1];
  }
  const Op atomic = Alike(op, v1::OP_ATOMIC_ADD, Op::kAtomicAdd);
  if (atomic == Op::kAtomicCompareExchange) return Emit(atomic, type, {index, operands[1], operands[2]}, buffer);
  return Emit(atomic, type, {index, operands[1]}, buffer);
}

// An index that no u32 holds becomes kNoIndex.
absl::StatusOr<Lowering::Value> Lowering::IndexOf(Value value) {
  KNASTER_RETURN_IF_ERROR(RequireInteger("the index", value.type));
  if (value.type == Type::kU32) return value;
  const Op clamp = value.type == Type::kU64 ? Op::kMin : Op::kMax;
  return Cast(Emit(clamp, value.type, {value, Literal(value.type, program::kNoIndex)}), Type::kU32);
}

Lowering::Value Lowering::Cast(Value value, Type type) {
  if (value.type == type) return value;
  if (type == Type::kBool) return Emit(Op::kNotEqual, type, {value, Literal(value.type, 0)});
  return Emit(static_cast<Op>(static_cast<int>(Op::kToU32) + static_cast<int>(type)), type, {value});
}

Lowering::Value Lowering::Literal(Type type, uint64_t bits) { return Emit(Op::kLiteral, type, {}, bits); }

absl::StatusOr<uint32_t> Lowering::FindBuffer(const std::string& name) const {
  const auto found = buffers_.find(name);
  if (found == buffers_.end()) return Refuse("no buffer ", Quote(name), " is declared");
  return found->second;
}

absl::Status Lowering::RequireOneType(Operands operands) const {
  if (operands.front().type == operands.back().type) return absl::OkStatus();
  return Refuse("the operands are ", NameOf(operands.front().type), " and ", NameOf(operands.back().type),
                ", but must have one type; cast one of them");
}

absl::Status Lowering::RequireInteger(const char* what, Type type) const {
  if (type != Type::kF32 && type != Type::kBool) return absl::OkStatus();
  return Refuse(what, " is ", NameOf(type), ", but must be an integer");
}

absl::Status Lowering::RequireBool(const char* what, Type type) const {
  return type == Type::kBool ? absl::OkStatus() : Refuse(what, " is ", NameOf(type), ", but must be bool");
}

}  // namespace knaster::server
