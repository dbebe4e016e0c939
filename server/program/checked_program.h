// A user's program that keeps every rule of docs/programs.md, and its translation for the back ends.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/program/ir.h"
#include "knaster/v1/programs.pb.h"

namespace knaster::server {

// Where an instruction came from.
struct Origin {
  uint32_t node = 0;
  // The innermost region around it.
  std::optional<uint32_t> region;
};

struct CheckedProgram {
  // As in `nodes[7] (OP_LOOP, in region "scan")`.
  std::string Describe(const Origin& origin) const;
  uint64_t size_bytes() const;

  v1::Program definition;
  program::Ir ir;
  // One for each instruction.
  std::vector<Origin> origins;
  // Of `ir`, so names, labels and the order of the table do not count.
  std::string digest;
};

// INVALID_ARGUMENT names the declaration or the node, and the rule that it breaks.
absl::StatusOr<CheckedProgram> CheckProgram(const v1::Program& definition);

// `type` is valid and set.
constexpr program::Type TypeOf(v1::ScalarType type) { return static_cast<program::Type>(type - v1::SCALAR_TYPE_U32); }

// "u32", "bool" and so on.
const char* NameOf(program::Type type);

struct Constant {
  program::Type type;
  uint64_t bits;
};

// Empty when no value is set.
std::optional<Constant> ConstantOf(const v1::Scalar& scalar);

program::Size3 SizeOf(const v1::Size3& size);

}  // namespace knaster::server
