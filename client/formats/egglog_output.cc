#include "client/formats/egglog_output.h"

#include <cerrno>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "client/formats/text.h"

namespace knaster::formats {

absl::Status WriteProgramOutput(const Destinations& destinations, const client::ProgramOutput& output) {
  const auto found = destinations.find(output.file);
  if (found == destinations.end() || (output.replace && !found->second.may_replace)) {
    return absl::PermissionDeniedError(absl::StrCat("the daemon asked to ", output.replace ? "replace " : "write ",
                                                    Quoted(output.file), ", which the program does not"));
  }
  std::ofstream file(found->second.path, output.replace ? std::ios::trunc : std::ios::app);
  file << output.text;
  file.close();
  return file ? absl::OkStatus() : absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", found->second.path));
}

}  // namespace knaster::formats
