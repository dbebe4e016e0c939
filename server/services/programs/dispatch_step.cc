#include "server/services/programs/dispatch_step.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "server/program/default_grid.h"
#include "server/text/quote.h"

namespace knaster::server {
namespace {

using program::Access;

// Ids and lengths are u32.
constexpr uint64_t kMostAlongAxis = uint64_t{1} << 32;
constexpr uint64_t kMostElements = UINT32_MAX;
constexpr uint64_t kMostInvocations = uint64_t{1} << 36;

bool Writes(const program::BufferSlot& slot) {
  return slot.access == Access::kWriteOnly || slot.access == Access::kReadWrite;
}

template <typename Declarations>
bool Declares(const Declarations& declarations, const std::string& name) {
  return std::ranges::any_of(declarations, [&](const auto& declared) { return declared.name() == name; });
}

}  // namespace

absl::StatusOr<std::shared_ptr<const CheckedProgram>> ProgramOf(Call& call, const v1::ProgramSource& source,
                                                                const std::string& field) {
  if (source.has_definition() == !source.image().empty()) {
    return absl::InvalidArgumentError(absl::StrCat(field, " must set exactly one of definition and image"));
  }
  if (!source.has_definition()) {
    KNASTER_ASSIGN_OR_RETURN(const auto image, call.Read<ProgramImage>(source.image()));
    return image.program;
  }
  absl::StatusOr<CheckedProgram> checked = CheckProgram(source.definition());
  if (checked.ok()) return std::make_shared<const CheckedProgram>(*std::move(checked));
  return absl::Status(checked.status().code(), absl::StrCat(field, ": ", checked.status().message()));
}

absl::StatusOr<DispatchStep> DispatchStep::Bind(Call& call, const v1::DispatchStep& message, std::string field,
                                                DispatchBuffers& buffers) {
  DispatchStep step;
  step.message_ = &message;
  step.field_ = std::move(field);
  KNASTER_ASSIGN_OR_RETURN(step.checked_, ProgramOf(call, message.program(), step.field_ + ".program"));
  KNASTER_RETURN_IF_ERROR(step.BindBuffers(buffers));
  KNASTER_RETURN_IF_ERROR(step.BindParameters());
  return step;
}

absl::Status DispatchStep::BindBuffers(DispatchBuffers& buffers) {
  const auto& declarations = checked_->definition.buffers();
  const std::vector<program::BufferSlot>& slots = checked_->ir.buffers;
  for (const auto& [name, unused] : message_->bindings()) {
    if (!Declares(declarations, name))
      return Refuse("bindings names ", Quote(name), ", which the program does not declare");
  }
  for (const v1::BufferDeclaration& declared : declarations) {
    const program::BufferSlot& slot = slots[bound_.size()];
    const auto binding = message_->bindings().find(declared.name());
    const bool renamed = binding != message_->bindings().end();
    if (slot.access == Access::kShared) {
      if (renamed) return Refuse("bindings names ", Quote(declared.name()), ", which is shared memory");
      bound_.push_back(nullptr);
      continue;
    }
    const std::string& name = renamed ? binding->second : declared.name();
    DispatchBuffers::Entry* entry = buffers.Find(name);
    if (entry == nullptr) {
      return Refuse("the program's buffer ", Quote(declared.name()), " is not bound: the request has no buffer ",
                    Quote(name));
    }
    if (Writes(slot) && entry->message->has_column()) {
      return Refuse("the program writes to ", Quote(declared.name()), ", but a column of an image is read-only");
    }
    for (size_t earlier = 0; earlier < bound_.size(); ++earlier) {
      if (bound_[earlier] != entry || (!Writes(slot) && !Writes(slots[earlier]))) continue;
      return Refuse("buffer ", Quote(name), " is bound twice, which only read-only buffers may be");
    }
    if (!std::exchange(entry->bound, true)) entry->starts_as_zeros = slot.access == Access::kWriteOnly;
    entry->written |= Writes(slot);
    bound_.push_back(entry);
  }
  return absl::OkStatus();
}

absl::Status DispatchStep::BindParameters() {
  const auto& declarations = checked_->definition.parameters();
  for (const auto& [name, unused] : message_->parameters()) {
    if (!Declares(declarations, name)) return Refuse("the program has no parameter ", Quote(name));
  }
  for (const v1::ParameterDeclaration& declared : declarations) {
    const auto given = message_->parameters().find(declared.name());
    const std::optional<Constant> value =
        given == message_->parameters().end() ? std::nullopt : ConstantOf(given->second);
    if (!value.has_value()) return Refuse("parameter ", Quote(declared.name()), " has no value");
    if (value->type != TypeOf(declared.type())) {
      return Refuse("parameter ", Quote(declared.name()), " is ", NameOf(TypeOf(declared.type())),
                    ", but its value is ", NameOf(value->type));
    }
    parameters_.push_back(value->bits);
  }
  return absl::OkStatus();
}

absl::Status DispatchStep::Compile(Call& call) {
  KNASTER_ASSIGN_OR_RETURN(compiled_, call.Compile(*checked_));
  return absl::OkStatus();
}

absl::StatusOr<program::Step> DispatchStep::Prepare(uint32_t loop_budget) const {
  program::Step step{compiled_->executable.get(), {.parameters = parameters_, .loop_budget = loop_budget}, {}};
  for (size_t i = 0; i < bound_.size(); ++i) {
    program::BoundBuffer& buffer = step.arguments.buffers.emplace_back();
    if (bound_[i] == nullptr) continue;
    const program::BufferSlot& slot = checked_->ir.buffers[i];
    const std::span<uint8_t> bytes = bound_[i]->bytes();
    const auto refuse = [&](const auto&... rule) {
      return Refuse("buffer ", Quote(bound_[i]->message->name()), rule...);
    };
    if (const std::optional<TypedColumn>& column = bound_[i]->column; column.has_value() && column->type != slot.type) {
      return refuse(" is a column of ", NameOf(column->type), ", but the program declares ", NameOf(slot.type));
    }
    const uint64_t length = bytes.size() / BytesOf(slot.type);
    if (bytes.size() % BytesOf(slot.type) != 0) {
      return refuse(" has ", bytes.size(), " bytes, which is not a whole number of ", NameOf(slot.type));
    }
    if (length > kMostElements) return refuse(" has ", length, " elements, but the limit is ", kMostElements);
    buffer = {bytes.data(), static_cast<uint32_t>(length)};
    if (slot.access == Access::kWriteOnly) step.cleared.push_back(bytes);
  }
  KNASTER_ASSIGN_OR_RETURN(step.arguments.grid, Grid(step.arguments));
  return step;
}

absl::StatusOr<program::Size3> DispatchStep::Grid(const program::Arguments& arguments) const {
  const program::Ir& ir = checked_->ir;
  program::Size3 grid = SizeOf(message_->grid());
  if (!message_->has_grid()) {
    std::vector<uint32_t> lengths;
    lengths.reserve(arguments.buffers.size());
    for (const program::BoundBuffer& buffer : arguments.buffers) lengths.push_back(buffer.length);
    const absl::StatusOr<program::Size3> by_default = DefaultGrid(*checked_, lengths);
    if (!by_default.ok()) return Refuse(by_default.status().message());
    grid = *by_default;
  }
  __uint128_t invocations = ir.invocations_per_workgroup();
  bool ids_fit = true;
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    invocations *= grid[axis];
    ids_fit &= uint64_t{grid[axis]} * ir.workgroup_size[axis] <= kMostAlongAxis;
  }
  if (ids_fit && invocations <= kMostInvocations) return grid;
  return Refuse("a grid of ", absl::StrJoin(grid, " x "), " workgroups is past the limit of ", kMostAlongAxis,
                " invocations along an axis, or of ", kMostInvocations, " in all");
}

absl::Status DispatchStep::Exhausted(uint32_t instruction, uint32_t loop_budget) const {
  return absl::ResourceExhaustedError(
      absl::StrCat(field_, ": an invocation exhausted its loop budget of ", loop_budget, " at ",
                   checked_->Describe(checked_->origins[instruction]),
                   "; spread the work over more invocations, or raise the budget, up to ", program::kMostLoopBudget));
}

}  // namespace knaster::server
