#include "client/formats/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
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

bool IsPacked(std::string_view bytes, const InputOptions& options) {
  return !options.verbatim && bytes.starts_with("\x1F\x8B");
}

// Not by gzread, which takes a member that is damaged near its start for the end of the file.
absl::StatusOr<std::string> Unpack(std::string_view packed, const std::string& name, const InputOptions& options) {
  constexpr int kOnlyGzip = 16;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kOnlyGzip) != Z_OK) return absl::ErrnoToStatus(ENOMEM, name);
  const absl::Cleanup end_stream = [&] { inflateEnd(&stream); };
  std::string bytes;
  std::vector<char> block(kBlockBytes);
  for (std::string_view rest = packed;;) {
    const auto offered = static_cast<uInt>(std::min<size_t>(rest.size(), kBlockBytes));
    stream.next_in = reinterpret_cast<const Bytef*>(rest.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = kBlockBytes;
    const int result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      return absl::InvalidArgumentError(
          absl::StrCat(name, ": the gzip data is ", result == Z_BUF_ERROR ? "truncated" : "corrupt"));
    }
    bytes.append(block.data(), kBlockBytes - stream.avail_out);
    rest.remove_prefix(offered - stream.avail_in);
    if (options.on_progress) options.on_progress(packed.size() - rest.size(), packed.size());
    if (result != Z_STREAM_END) continue;
    // Another member may follow, or the zeros that fill a tape's block.
    if (rest.find_first_not_of('\0') == std::string_view::npos) return bytes;
    inflateReset(&stream);
  }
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
    KNASTER_ASSIGN_OR_RETURN(bytes, Unpack(bytes, name, options));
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
