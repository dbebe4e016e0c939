#include "server/storage/spool.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace knaster::storage {

absl::Status Spool::Expect(uint64_t bytes) {
  if (bytes > limits_.in_all) {
    return absl::ResourceExhaustedError(absl::StrCat("over the memory limit: no image that fits has a file of ", bytes,
                                                     " bytes; raise the daemon's --memory-limit"));
  }
  if (in_file_ || bytes <= limits_.in_memory) return absl::OkStatus();
  KNASTER_ASSIGN_OR_RETURN(std::unique_ptr<File> file, File::OpenUnnamed(folder_));
  KNASTER_RETURN_IF_ERROR(file->Write(0, static_cast<const HostMemory&>(*medium_).view()));
  medium_ = std::move(file);
  in_file_ = true;
  return absl::OkStatus();
}

absl::Status Spool::Write(uint64_t offset, std::string_view bytes) {
  KNASTER_RETURN_IF_ERROR(Expect(offset + bytes.size()));
  return medium_->Write(offset, bytes);
}

}  // namespace knaster::storage
