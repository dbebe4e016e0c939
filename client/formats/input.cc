#include "client/formats/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/huge_pages.h"
#include "base/status_macros.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

constexpr unsigned kBlockBytes = 1 << 18;

// zlib reports a truncation beside the last bytes that it could unpack, and forgets it on the next read.
absl::Status CheckRead(gzFile file, ssize_t count, const std::string& name) {
  int error = Z_OK;
  gzerror(file, &error);
  if (error == Z_BUF_ERROR) return absl::InvalidArgumentError(absl::StrCat(name, ": the gzip data is truncated"));
  if (error == Z_DATA_ERROR) return absl::InvalidArgumentError(absl::StrCat(name, ": the gzip data is corrupt"));
  return count < 0 ? absl::ErrnoToStatus(errno, name) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Input> Input::Read(const std::string& path, const InputOptions& options) {
  std::string name = path == "-" ? "standard input" : path;
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, name);
  // zlib passes on as it is whatever is not gzip. It owns the descriptor from here on.
  gzFile file = gzdopen(descriptor, "rb");
  if (file == nullptr) return absl::ErrnoToStatus(ENOMEM, name);
  const absl::Cleanup close_file = [file] { gzclose(file); };
  gzbuffer(file, kBlockBytes / 2);

  struct stat status{};
  const uint64_t size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  std::string bytes;
  ReserveHugePages(bytes, size + kPaddingBytes);
  std::vector<char> block(kBlockBytes);
  while (true) {
    const ssize_t count =
        options.verbatim ? read(descriptor, block.data(), kBlockBytes) : gzread(file, block.data(), kBlockBytes);
    KNASTER_RETURN_IF_ERROR(CheckRead(file, count, name));
    if (count == 0) break;
    bytes.append(block.data(), count);
    if (options.on_progress && size > 0) options.on_progress(lseek(descriptor, 0, SEEK_CUR), size);
  }
  return Input(std::move(name), std::move(bytes));
}

Input::Input(std::string name, std::string bytes) : name_(std::move(name)), padded_(std::move(bytes)) {
  padded_.append(kPaddingBytes, ' ');
}

std::string_view Input::text() const { return absl::StripPrefix(bytes(), "\xEF\xBB\xBF"); }

std::string Input::MessageAt(const char* position, std::string_view message) const {
  uint64_t number = 1;
  Lines lines(text());
  lines.Next();
  for (auto line = lines.Next(); line.has_value() && line->data() <= position; line = lines.Next()) ++number;
  return absl::StrCat(name_, ":", number, ": ", message);
}

absl::Status Input::ErrorAt(const char* position, std::string_view cause) const {
  return absl::InvalidArgumentError(MessageAt(position, cause));
}

absl::Status Input::ErrorAtEnd(std::string_view cause) const {
  return ErrorAt(absl::StripTrailingAsciiWhitespace(text()).end(), cause);
}

absl::Status Input::CheckText(std::string_view part, const char* position) const {
  if (IsUtf8(part) && part.find('\0') == std::string_view::npos) return absl::OkStatus();
  return ErrorAt(position, "this is not UTF-8 text; save the file as UTF-8");
}

}  // namespace knaster::formats
