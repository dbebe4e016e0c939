#include "server/program/checked_program.h"

#include <bit>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/program/uniformity.h"
#include "server/program/lowering.h"
#include "server/program/structure.h"
#include "server/text/digest.h"
#include "server/text/quote.h"

namespace knaster::server {

using program::Type;

std::string CheckedProgram::Describe(const Origin& origin) const {
  const auto& nodes = definition.nodes();
  const v1::Op op = nodes[static_cast<int>(origin.node)].op();
  std::string text = absl::StrCat("nodes[", origin.node, "] (", v1::Op_IsValid(op) ? v1::Op_Name(op) : "unknown");
  if (origin.region.has_value()) {
    absl::StrAppend(&text, ", in region ", Quote(nodes[static_cast<int>(*origin.region)].name()));
  }
  return text + ")";
}

uint64_t CheckedProgram::size_bytes() const {
  return definition.SpaceUsedLong() + ir.instructions.size() * (sizeof(program::Instruction) + sizeof(Origin));
}

absl::StatusOr<CheckedProgram> CheckProgram(const v1::Program& definition) {
  KNASTER_RETURN_IF_ERROR(CheckCounts(definition));
  CheckedProgram checked{.definition = definition};
  KNASTER_RETURN_IF_ERROR(CheckDeclarations(checked));
  KNASTER_RETURN_IF_ERROR(CheckNodeTable(checked));
  KNASTER_RETURN_IF_ERROR(Lowering(checked).Run());
  if (const std::optional<size_t> barrier = program::FindDivergentBarrier(checked.ir)) {
    return absl::InvalidArgumentError(absl::StrCat(
        checked.Describe(checked.origins[*barrier]),
        ": the barrier is in divergent control flow; a condition, loop bound or return that leads to it depends on an "
        "invocation id, a local id, an atomic or a buffer that is not read-only"));
  }
  KNASTER_ASSIGN_OR_RETURN(checked.digest, Digest({program::Encode(checked.ir)}));
  return checked;
}

const char* NameOf(Type type) { return std::array{"u32", "i32", "u64", "f32", "bool"}[static_cast<int>(type)]; }

std::optional<Constant> ConstantOf(const v1::Scalar& scalar) {
  if (scalar.has_u32()) return Constant{Type::kU32, scalar.u32()};
  if (scalar.has_i32()) return Constant{Type::kI32, static_cast<uint32_t>(scalar.i32())};
  if (scalar.has_u64()) return Constant{Type::kU64, scalar.u64()};
  if (scalar.has_f32()) return Constant{Type::kF32, std::bit_cast<uint32_t>(scalar.f32())};
  if (scalar.has_boolean()) return Constant{Type::kBool, scalar.boolean()};
  return std::nullopt;
}

program::Size3 SizeOf(const v1::Size3& size) {
  return {size.has_x() ? size.x() : 1, size.has_y() ? size.y() : 1, size.has_z() ? size.z() : 1};
}

}  // namespace knaster::server
