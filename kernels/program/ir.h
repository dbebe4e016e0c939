// A checked program as both back ends compile it: a list of instructions over numbered registers, with no names.
//
// A register has one type, and is written by one instruction and then by any kAssign. An instruction reads only
// registers that were written earlier in its own block or in one around it. A truth value is a kU32 of 0 or 1.
// An index is a kU32, and kNoIndex is past the end of every buffer.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace knaster::program {

// kBool is the type of a buffer's bytes, and never of a register.
enum class Type : uint8_t { kU32, kI32, kU64, kF32, kBool };

constexpr uint32_t BytesOf(Type type) {
  if (type == Type::kBool) return 1;
  return type == Type::kU64 ? 8 : 4;
}

enum class Access : uint8_t { kReadOnly, kWriteOnly, kReadWrite, kShared };

enum class Op : uint8_t {
  // `immediate` is the bits, a parameter, a buffer or an axis.
  kLiteral,
  kParameter,
  kLength,
  kInvocationId,
  kWorkgroupId,
  kLocalId,
  // The functions of scalar.h, with one operand and then with two of one type.
  kPopCount,
  kToU32,
  kToI32,
  kToU64,
  kToF32,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kRemainder,
  kMin,
  kMax,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kSelect,
  // To a new register, and to one that exists.
  kCopy,
  kAssign,
  // `immediate` is a buffer, and the first operand an index.
  kLoad,
  kStore,
  kAtomicAdd,
  kAtomicAnd,
  kAtomicOr,
  kAtomicXor,
  kAtomicMin,
  kAtomicMax,
  kAtomicExchange,
  kAtomicCompareExchange,
  // Every kIf has a kElse.
  kIf,
  kElse,
  kEndIf,
  // The operands of all three are the counter, which they raise, and its end. `immediate` is what a turn costs. A kLoop
  // pays for all its turns at the start. A kLeavableLoop has a kReturn inside, and pays turn by turn.
  kLoop,
  kLeavableLoop,
  kEndLoop,
  kReturn,
  kBarrier,
};

constexpr bool IsFunction(Op op) { return op >= Op::kPopCount && op <= Op::kLessEqual; }
constexpr bool IsAtomic(Op op) { return op >= Op::kAtomicAdd && op <= Op::kAtomicCompareExchange; }
constexpr bool BeginsLoop(Op op) { return op == Op::kLoop || op == Op::kLeavableLoop; }

using Register = uint32_t;
inline constexpr Register kNoRegister = UINT32_MAX;
inline constexpr uint32_t kNoIndex = UINT32_MAX;

struct Instruction {
  Op op;
  Register target = kNoRegister;
  std::array<Register, 3> operands = {kNoRegister, kNoRegister, kNoRegister};
  uint64_t immediate = 0;
};

struct BufferSlot {
  Type type;
  Access access;
  // In elements.
  uint32_t shared_length = 0;
};

using Size3 = std::array<uint32_t, 3>;

struct Ir {
  uint32_t invocations_per_workgroup() const { return workgroup_size[0] * workgroup_size[1] * workgroup_size[2]; }
  // The most of its loop budget that an invocation can spend. It is infinite unless all loops have literal bounds.
  double MostLoopCost() const;

  Size3 workgroup_size = {1, 1, 1};
  std::vector<BufferSlot> buffers;
  std::vector<Type> parameters;
  std::vector<Type> registers;
  std::vector<Instruction> instructions;
};

// Equal for two programs exactly when all their fields are.
std::string Encode(const Ir& ir);

}  // namespace knaster::program
