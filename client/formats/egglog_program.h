// An egglog program with everything that it includes and reads, as the daemon takes it.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/cpp/rules.h"

namespace knaster::formats {

// A file counts each time that it is included. A few files that each include the next twice would never end.
inline constexpr uint64_t kMostIncludes = 100'000;
inline constexpr uint64_t kMostProgramBytes = uint64_t{1} << 30;

// A file that a program may write.
struct Destination {
  std::string path;
  // `:file` names it. `output` only appends.
  bool may_replace = false;
};

// By the name that the program spells.
using Destinations = std::map<std::string, Destination>;

struct LoadedProgram {
  client::EgglogProgram program;
  Destinations destinations;
};

// Reads the files as one program, where `-` is standard input. As in egglog, the paths within are relative to the
// working directory, and those of `input` and `output` to `fact_directory` if there is one.
absl::StatusOr<LoadedProgram> ReadEgglogProgram(absl::Span<const std::string> paths,
                                                const std::string& fact_directory = "");

}  // namespace knaster::formats
