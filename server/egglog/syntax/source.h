// Program text, and what is wrong with it.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"

namespace knaster::egglog {

// Both count from 1, and a column counts characters. Line 0 is no place in any text.
struct Location {
  std::string file;
  uint32_t line = 1;
  uint32_t column = 1;
};

// Whole commands. An `include` is replaced by the sources of its file before a program gets here.
struct Source {
  Location start;
  std::string text;
};

struct Diagnostic {
  // INVALID_ARGUMENT for syntax and types, UNIMPLEMENTED for a part of the language that is refused, and
  // FAILED_PRECONDITION for what fails at run time.
  absl::StatusCode code = absl::StatusCode::kInvalidArgument;
  std::string message;
  Location location;
  // The offending text, on one line and cut short.
  std::string text;

  // "FILE:LINE:COLUMN: MESSAGE: TEXT".
  absl::Status ToStatus() const;
};

}  // namespace knaster::egglog
