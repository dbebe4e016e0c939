// Writes what a running egglog program gives to files.
#pragma once

#include "absl/status/status.h"
#include "client/cpp/rules.h"
#include "client/formats/egglog_program.h"

namespace knaster::formats {

// The daemon chooses `output.file`, so a file that the program does not name is refused with PERMISSION_DENIED.
absl::Status WriteProgramOutput(const Destinations& destinations, const client::ProgramOutput& output);

}  // namespace knaster::formats
