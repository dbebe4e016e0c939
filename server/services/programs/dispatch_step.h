// One step of a dispatch: its program, and how the request's buffers and values fill that program's declarations.
#pragma once

#include "kernels/program/dispatch.h"
#include "server/services/programs/dispatch_buffers.h"

namespace knaster::server {

// Messages begin with `field`.
absl::StatusOr<std::shared_ptr<const CheckedProgram>> ProgramOf(Call& call, const v1::ProgramSource& source,
                                                                const std::string& field);

class DispatchStep {
 public:
  // Checks all that does not depend on the buffers' contents, and notes in `buffers` how they are used.
  static absl::StatusOr<DispatchStep> Bind(Call& call, const v1::DispatchStep& message, std::string field,
                                           DispatchBuffers& buffers);

  absl::Status Compile(Call& call);

  // Checks the buffers' sizes and types, and the grid. The result points at the buffers as they are now.
  absl::StatusOr<program::Step> Prepare(uint32_t loop_budget) const;

  absl::Status Exhausted(uint32_t instruction, uint32_t loop_budget) const;

 private:
  absl::Status BindBuffers(DispatchBuffers& buffers);
  absl::Status BindParameters();
  absl::StatusOr<program::Size3> Grid(const program::Arguments& arguments) const;

  template <typename... Pieces>
  absl::Status Refuse(const Pieces&... rule) const {
    return absl::InvalidArgumentError(absl::StrCat(field_, ": ", rule...));
  }

  const v1::DispatchStep* message_ = nullptr;
  std::string field_;
  std::shared_ptr<const CheckedProgram> checked_;
  std::shared_ptr<const CompiledProgram> compiled_;
  // For each buffer that the program declares. Null for a shared one.
  std::vector<const DispatchBuffers::Entry*> bound_;
  std::vector<uint64_t> parameters_;
};

}  // namespace knaster::server
