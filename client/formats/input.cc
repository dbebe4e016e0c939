#include "client/formats/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/resize_and_overwrite.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/huge_pages.h"
#include "base/status_macros.h"
#include "client/formats/compression.h"
#include "client/formats/text.h"
#include "client/formats/threads.h"

namespace knaster::formats {
namespace {

constexpr unsigned kBlockBytes = 1 << 18;

// A large file is read by all threads, in rounds between which the progress is shown.
constexpr uint64_t kLeastParallelBytes = 8 << 20;
constexpr uint64_t kBytesPerRound = 128 << 20;

// False unless it reads them all.
bool ReadAt(int descriptor, char* bytes, uint64_t begin, uint64_t end) {
  while (begin < end) {
    const ssize_t count = pread(descriptor, bytes + begin, end - begin, static_cast<off_t>(begin));
    if (count <= 0) return false;
    begin += count;
  }
  return true;
}

// Leaves the descriptor after the bytes that it says it has read. After a failure those are none.
uint64_t ReadInParallel(int descriptor, char* bytes, uint64_t size, const InputOptions& options) {
  std::atomic<bool> ok = true;
  for (uint64_t done = 0; done < size && ok; done += kBytesPerRound) {
    if (options.on_progress) options.on_progress(done, size);
    InRanges(std::min(kBytesPerRound, size - done), [&](size_t begin, size_t end) {
      if (!ReadAt(descriptor, bytes, done + begin, done + end)) ok = false;
    });
  }
  return ok && lseek(descriptor, static_cast<off_t>(size), SEEK_SET) >= 0 ? size : 0;
}

absl::StatusOr<std::string> ReadBytes(int descriptor, const std::string& name, const InputOptions& options) {
  struct stat status{};
  const uint64_t size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  std::string bytes;
  ReserveHugePages(bytes, size + Input::kPaddingBytes);
  if (size >= kLeastParallelBytes && lseek(descriptor, 0, SEEK_CUR) == 0) {
    absl::StringResizeAndOverwrite(bytes, size,
                                   [&](char* room, size_t) { return ReadInParallel(descriptor, room, size, options); });
  }
  const auto block = std::make_unique_for_overwrite<char[]>(kBlockBytes);
  while (const ssize_t count = read(descriptor, block.get(), kBlockBytes)) {
    if (count < 0) return absl::ErrnoToStatus(errno, name);
    bytes.append(block.get(), count);
  }
  return bytes;
}

bool IsTar(std::string_view bytes) {
  constexpr size_t kMagicOffset = 257;
  return bytes.size() > kMagicOffset && bytes[kMagicOffset - 1] == '\0' &&
         bytes.substr(kMagicOffset).starts_with("ustar");
}

}  // namespace

absl::StatusOr<Input> Input::Read(const std::string& path, const InputOptions& options) {
  std::string name = path == "-" ? "standard input" : path;
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, name);
  const absl::Cleanup close_file = [descriptor] { close(descriptor); };
  KNASTER_ASSIGN_OR_RETURN(std::string bytes, ReadBytes(descriptor, name, options));
  if (options.verbatim) return Input(std::move(name), std::move(bytes));

  KNASTER_ASSIGN_OR_RETURN(std::optional<Unpacked> unpacked, Unpack(bytes, name, options));
  Input input(std::move(name), std::move(unpacked.has_value() ? unpacked->bytes : bytes));
  if (unpacked.has_value() && !unpacked->member.empty()) input.extension_ = Extension(unpacked->member);
  if (!IsTar(input.bytes())) return input;
  return absl::InvalidArgumentError(
      absl::StrCat(input.name(), ": this is a tar archive; unpack the file that is meant"));
}

Input::Input(std::string name, std::string bytes)
    : name_(std::move(name)), extension_(Extension(name_)), padded_(std::move(bytes)) {
  padded_.append(kPaddingBytes, ' ');
}

std::string_view Input::text() const { return absl::StripPrefix(bytes(), "\xEF\xBB\xBF"); }

std::string Input::MessageAt(const char* position, std::string_view message) const {
  // The end of the text belongs to its last line.
  const std::string_view before = text().substr(0, std::min<size_t>(position - text().begin(), text().size() - 1));
  return absl::StrCat(name_, ":", CountLines(before), ": ", message);
}

absl::Status Input::ErrorAt(const char* position, std::string_view cause) const {
  return absl::InvalidArgumentError(MessageAt(position, cause));
}

absl::Status Input::ErrorAtEnd(std::string_view cause) const {
  return ErrorAt(absl::StripTrailingAsciiWhitespace(text()).end(), cause);
}

absl::Status Input::CheckText(std::string_view part, const char* position) const {
  return IsText(part) ? absl::OkStatus() : ErrorAt(position, kNotText);
}

}  // namespace knaster::formats
