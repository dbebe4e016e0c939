#include "server/storage/damaged_files.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "server/storage/format.h"

namespace knaster::storage {
namespace {

// No image changes once a microsecond, so the clock is ahead of every version that counted up from 1 or from the clock.
uint64_t LastVersionIn(const std::filesystem::path& path) {
  const absl::StatusOr<std::unique_ptr<File>> file = File::Open(path, O_RDONLY);
  const absl::StatusOr<Latest> latest = file.ok() ? ReadLatest(**file) : file.status();
  return latest.ok() ? latest->summary.image().version() : absl::ToUnixMicros(absl::Now());
}

}  // namespace

void DamagedFiles::Found(const std::filesystem::path& path) {
  const std::optional<uint64_t> version =
      path.extension() == ".image" ? std::optional(LastVersionIn(path)) : std::nullopt;
  const absl::MutexLock lock(mutex_);
  ++count_;
  if (version.has_value()) lost_[path.filename().string()] = *version;
}

std::filesystem::path DamagedFiles::Add(const std::filesystem::path& path, const std::string& name) {
  std::filesystem::path place = folder_ / name;
  Number(name).IgnoreError();
  // An empty file takes the place of one that is gone, so that the next start knows of the loss.
  const bool moved = Rename(path, place).ok();
  if (!moved) File::Open(place, O_WRONLY | O_CREAT).IgnoreError();
  Found(place);
  return moved ? place : path;
}

std::optional<uint64_t> DamagedFiles::VersionOfLost(const std::string& name) const {
  const absl::MutexLock lock(mutex_);
  const auto found = lost_.find(name);
  return found == lost_.end() ? std::nullopt : std::optional(found->second);
}

absl::Status DamagedFiles::Resolve(const std::string& name) {
  {
    const absl::MutexLock lock(mutex_);
    if (lost_.erase(name) == 0) return absl::OkStatus();
  }
  KNASTER_RETURN_IF_ERROR(Number(name));
  return SyncFolder(folder_);
}

absl::Status DamagedFiles::Number(const std::string& name) const {
  std::error_code unreadable;
  if (!std::filesystem::exists(folder_ / name, unreadable)) return absl::OkStatus();
  for (int number = 1;; ++number) {
    const std::filesystem::path place = folder_ / absl::StrCat(name, ".", number);
    if (!std::filesystem::exists(place, unreadable)) return Rename(folder_ / name, place);
  }
}

uint64_t DamagedFiles::count() const {
  const absl::MutexLock lock(mutex_);
  return count_;
}

bool DamagedFiles::any_lost() const {
  const absl::MutexLock lock(mutex_);
  return !lost_.empty();
}

}  // namespace knaster::storage
