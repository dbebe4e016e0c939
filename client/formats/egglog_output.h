// Writes what a running egglog program gives to files.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "client/cpp/rules.h"
#include "client/formats/csv.h"
#include "client/formats/egglog_program.h"

namespace knaster::formats {

class ProgramFiles {
 public:
  explicit ProgramFiles(Destinations destinations) : destinations_(std::move(destinations)) {}

  // The text is in the file when this returns, except that a .csv is written by whole lines, with its formulas escaped.
  // The daemon chooses `output.file`, so a file that the program does not name is refused with PERMISSION_DENIED.
  absl::Status Write(const client::ProgramOutput& output);
  // Writes any last line that has no ending.
  absl::Status Finish();

 private:
  Destinations destinations_;
  // By path.
  std::map<std::string, FormulaEscaper> escapers_;
};

}  // namespace knaster::formats
