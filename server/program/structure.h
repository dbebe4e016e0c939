// The checks of a program that need no types or scopes. They run in this order, and bound the work of those that do.
#pragma once

#include "server/program/checked_program.h"

namespace knaster::server {

// For the table, and for the tree that has a copy of a node for each reference to it.
inline constexpr uint64_t kMostNodes = 65536;
inline constexpr uint32_t kDeepestNode = 4096;
// Branches, loops and regions within each other.
inline constexpr size_t kDeepestBlock = 64;

absl::Status CheckCounts(const v1::Program& definition);

// Also enters the buffers, the parameters and the workgroup size into the IR.
absl::Status CheckDeclarations(CheckedProgram& checked);

// Each node has the fields that its op reads and no others, and references form a small enough tree.
absl::Status CheckNodeTable(const CheckedProgram& checked);

constexpr bool IsAtomic(v1::Op op) { return op >= v1::OP_ATOMIC_ADD && op <= v1::OP_ATOMIC_COMPARE_EXCHANGE; }
constexpr bool IsStatement(v1::Op op) { return op >= v1::OP_LET; }

constexpr program::Type RegisterTypeOf(program::Type type) {
  return type == program::Type::kBool ? program::Type::kU32 : type;
}

}  // namespace knaster::server
