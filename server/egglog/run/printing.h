// Runs the commands that print, with egglog's formats.
#pragma once

#include "server/egglog/run/runtime.h"

namespace knaster::egglog {

absl::Status Print(Runtime& runtime, const Tree& tree, const Extract& extract);
absl::Status Print(Runtime& runtime, const Tree& tree, const WriteOutput& output);
absl::Status Print(Runtime& runtime, const Tree& tree, const PrintFunction& print);
absl::Status Print(Runtime& runtime, const Tree& tree, const PrintSize& print);
absl::Status Print(Runtime& runtime, const Tree& tree, const PrintStats& print);

// Whether an `extract` or an `output` would add a term. A command that is wrong would not.
bool WouldAddTerm(Runtime& runtime, const Tree& tree, const Command& command);

// An error at run time, as in egglog, if there is none.
absl::StatusOr<const Table*> TableNamed(const Scope& scope, const Tree& tree, ItemId name);

}  // namespace knaster::egglog
