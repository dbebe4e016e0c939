#include "client/formats/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/huge_pages.h"
#include "base/status_macros.h"
#include "client/formats/gunzip.h"
#include "client/formats/text.h"

namespace knaster::formats {
namespace {

constexpr unsigned kBlockBytes = 1 << 18;

bool IsPacked(std::string_view bytes, const InputOptions& options) {
  return !options.verbatim && bytes.starts_with("\x1F\x8B");
}

}  // namespace

absl::StatusOr<Input> Input::Read(const std::string& path, const InputOptions& options) {
  std::string name = path == "-" ? "standard input" : path;
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, name);
  const absl::Cleanup close_file = [descriptor] { close(descriptor); };

  struct stat status{};
  const uint64_t size = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  std::string bytes;
  ReserveHugePages(bytes, size + kPaddingBytes);
  std::vector<char> block(kBlockBytes);
  while (const ssize_t count = read(descriptor, block.data(), kBlockBytes)) {
    if (count < 0) return absl::ErrnoToStatus(errno, name);
    bytes.append(block.data(), count);
    if (options.on_progress && size > 0 && !IsPacked(bytes, options)) options.on_progress(bytes.size(), size);
  }
  if (IsPacked(bytes, options)) {
    KNASTER_ASSIGN_OR_RETURN(bytes, Gunzip(bytes, name, options));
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
