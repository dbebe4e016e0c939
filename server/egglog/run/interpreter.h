// Runs a program, command by command.
#pragma once

#include "server/egglog/run/runtime.h"

namespace knaster::egglog {

// Nothing runs unless all of it parses. After a limit, the outcome says which command met it.
absl::Status RunProgram(Runtime& runtime, const Program& program);

}  // namespace knaster::egglog
