#include "server/storage/medium.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "server/storage/section_io.h"

namespace knaster::storage {
namespace {

absl::Status CutShort(uint64_t size) { return Malformed("it is cut short, at ", size, " bytes"); }

}  // namespace

absl::Status SystemError(std::string_view doing, std::string_view folder) {
  const int error = errno;
  const std::string message =
      absl::StrCat("cannot ", doing, " in ", folder, ": ", std::generic_category().message(error));
  if (error != ENOSPC && error != EDQUOT && error != EFBIG) return absl::InternalError(message);
  return absl::ResourceExhaustedError(absl::StrCat("the disk is full: ", message));
}

absl::Status Rename(const std::filesystem::path& from, const std::filesystem::path& to) {
  return rename(from.c_str(), to.c_str()) == 0 ? absl::OkStatus() : SystemError("rename a file");
}

absl::Status SyncFolder(const std::filesystem::path& path) {
  KNASTER_ASSIGN_OR_RETURN(const auto folder, File::Open(path, O_RDONLY | O_DIRECTORY));
  return folder->Sync();
}

absl::StatusOr<std::unique_ptr<File>> File::Open(const std::filesystem::path& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  // A missing folder is a fault of the disk, which no client should take for a missing image.
  if (descriptor < 0 && errno == ENOENT && (flags & (O_CREAT | O_DIRECTORY)) == 0) {
    return absl::NotFoundError("a file of the data directory is gone");
  }
  if (descriptor < 0) return SystemError("open a file");
  std::unique_ptr<File> file(new File(descriptor));
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) return SystemError("open a file");
  file->size_ = status.st_size;
  return file;
}

absl::StatusOr<std::unique_ptr<File>> File::OpenUnnamed(const std::filesystem::path& folder) {
  const std::string_view noun = folder.empty() ? "the daemon's temporary folder (TMPDIR)" : kDataDirectory;
  std::error_code missing;
  const std::filesystem::path place = folder.empty() ? std::filesystem::temp_directory_path(missing) : folder;
  std::string path = place / "knaster-XXXXXX";
  errno = missing.value();
  const int descriptor = missing ? -1 : mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return SystemError("make a file", noun);
  unlink(path.c_str());
  std::unique_ptr<File> file(new File(descriptor));
  file->folder_ = noun;
  return file;
}

File::~File() { close(descriptor_); }

absl::Status File::Read(uint64_t offset, std::span<char> bytes) const {
  if (offset > size_) return CutShort(size_);
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) return SystemError("read", folder_);
    if (count == 0) return CutShort(offset);
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status File::Write(uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) return SystemError("write", folder_);
    bytes.remove_prefix(count);
    offset += count;
    size_ = std::max(size_, offset);
  }
  return absl::OkStatus();
}

absl::Status File::Truncate(uint64_t size) {
  if (size < size_ && ftruncate(descriptor_, static_cast<off_t>(size)) != 0) return SystemError("shorten a file");
  size_ = std::min(size_, size);
  return absl::OkStatus();
}

absl::Status File::Sync() const { return fsync(descriptor_) == 0 ? absl::OkStatus() : SystemError("sync"); }

absl::Status File::SyncData() const { return fdatasync(descriptor_) == 0 ? absl::OkStatus() : SystemError("sync"); }

absl::Status File::SyncFileSystem() const { return syncfs(descriptor_) == 0 ? absl::OkStatus() : SystemError("sync"); }

void File::DropFromCache() const { posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED); }

absl::StatusOr<bool> File::TryLock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  return SystemError("lock a file");
}

absl::Status HostMemory::Read(uint64_t offset, std::span<char> bytes) const {
  if (offset > size_ || bytes.size() > size_ - offset) return CutShort(size_);
  view().copy(bytes.data(), bytes.size(), offset);
  return absl::OkStatus();
}

absl::Status HostMemory::Write(uint64_t offset, std::string_view bytes) {
  const uint64_t end = offset + bytes.size();
  constexpr uint64_t kGrowthShare = 32;
  if (end > bytes_.size() && !bytes_.Extend(end + end / kGrowthShare) && !bytes_.Extend(end)) {
    const std::unique_ptr<AnyDevice> device = host_.NewDevice(nullptr);
    device->Grow(bytes_, size_, end);
    KNASTER_RETURN_IF_ERROR(device->Wait());
  }
  bytes.copy(reinterpret_cast<char*>(bytes_.data()) + offset, bytes.size());
  size_ = std::max(size_, end);
  return absl::OkStatus();
}

Buffer<uint8_t> HostMemory::Release() && {
  bytes_.Truncate(std::exchange(size_, 0));
  return std::move(bytes_);
}

}  // namespace knaster::storage
