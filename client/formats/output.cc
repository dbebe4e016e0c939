#include "client/formats/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <utility>

#include "client/formats/compression.h"

namespace knaster::formats {

absl::StatusOr<std::unique_ptr<Output>> Output::Open(const std::string& path) {
  std::unique_ptr<Output> output(new Output);
  output->name_ = path == "-" ? "standard output" : path;
  output->descriptor_ = output->OpenDescriptor(path);
  if (output->descriptor_ >= 0) {
    if (WithoutCompressionSuffix(path) == path) return output;
    output->packer_ = Packer::Open(output->descriptor_, path);
    if (output->packer_ != nullptr) return output;
  }
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", output->name_));
}

Output::Output() = default;

Output::~Output() {
  packer_.reset();
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

int Output::OpenDescriptor(const std::string& path) {
  if (path == "-" || path == "/dev/stdout") return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) return open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (exists && access(path.c_str(), W_OK) != 0) return -1;

  // A symbolic link stays, and the file that it names is replaced.
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::canonical(path, error);
  final_path_ = error ? path : resolved.string();
  const std::string temporary =
      std::filesystem::path(final_path_).replace_filename(absl::StrCat(".knaster-", absl::Hex(std::random_device()())));
  const int descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return -1;
  temporary_path_ = temporary;
  if (exists) fchmod(descriptor, existing.st_mode & ACCESSPERMS);
  return descriptor;
}

void Output::NoteFailure() {
  status_.Update(errno == EPIPE ? absl::CancelledError(absl::StrCat(name_, " was closed"))
                                : absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", name_)));
}

bool Output::Send(std::string_view bytes) {
  if (packer_ != nullptr) return packer_->Write(bytes);
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

void Output::Flush() { WriteLong(""); }

void Output::WriteLong(std::string_view text) {
  for (const std::string_view bytes : {std::string_view(buffer_), text}) {
    if (status_.ok() && !Send(bytes)) NoteFailure();
  }
  buffer_.clear();
}

absl::Status Output::WriteNow(std::string_view text) {
  WriteLong(text);
  return status_;
}

absl::Status Output::Commit() {
  Flush();
  if (!status_.ok()) return status_;
  const bool replaces = !temporary_path_.empty();
  if ((packer_ != nullptr && !packer_->Finish()) || (replaces && fsync(descriptor_) != 0)) NoteFailure();
  packer_.reset();
  if (close(std::exchange(descriptor_, -1)) != 0) NoteFailure();
  if (!status_.ok() || !replaces) return status_;
  if (std::rename(temporary_path_.c_str(), final_path_.c_str()) == 0) {
    temporary_path_.clear();
  } else {
    NoteFailure();
  }
  return status_;
}

}  // namespace knaster::formats
