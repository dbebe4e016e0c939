#include "client/formats/egglog_output.h"

#include <cerrno>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

absl::Status WriteAndClose(const std::string& path, std::string_view text, bool replace) {
  std::ofstream file(path, replace ? std::ios::trunc : std::ios::app);
  file << text;
  file.close();
  return file ? absl::OkStatus() : absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", path));
}

}  // namespace

absl::Status ProgramFiles::Write(const client::ProgramOutput& output) {
  const auto found = destinations_.find(output.file);
  if (found == destinations_.end() || (output.replace && !found->second.may_replace)) {
    return absl::PermissionDeniedError(absl::StrCat("the daemon asked to ", output.replace ? "replace " : "write ",
                                                    Quoted(output.file), ", which the program does not"));
  }
  const std::string& path = found->second.path;
  if (!IsCsvPath(path)) return WriteAndClose(path, output.text, output.replace);
  if (output.replace) escapers_.erase(path);
  return WriteAndClose(path, escapers_[path].Add(output.text), output.replace);
}

absl::Status ProgramFiles::Finish() {
  for (auto& [path, escaper] : escapers_) {
    const std::string rest = escaper.Finish();
    if (!rest.empty()) KNASTER_RETURN_IF_ERROR(WriteAndClose(path, rest, /*replace=*/false));
  }
  return absl::OkStatus();
}

}  // namespace knaster::formats
