// Checks the shape of commands. It knows no declarations, and leaves terms to the lowering.
#pragma once

#include "absl/status/statusor.h"
#include "server/egglog/syntax/commands.h"

namespace knaster::egglog {

inline constexpr uint32_t kDeepestSchedule = 200;

absl::StatusOr<Command> ParseCommand(const Tree& tree);

}  // namespace knaster::egglog
