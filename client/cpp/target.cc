#include "client/cpp/target.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace knaster::client {
namespace {

std::string PercentEncoded(std::string_view path) {
  std::string encoded;
  for (const char byte : path) {
    if (absl::ascii_isalnum(byte) || absl::StrContains("/-._~", byte)) {
      encoded += byte;
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<uint8_t>(byte));
    }
  }
  return encoded;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Target>> Target::For(std::string_view address) {
  std::unique_ptr<Target> target(new Target);
  std::string_view path = address;
  if (!absl::ConsumePrefix(&path, "unix:")) {
    target->uri_ = address;
    return target;
  }
  // In a URI, two slashes would begin a host's name.
  while (path.starts_with("//")) path.remove_prefix(1);
  target->uri_ = "unix:";
  if (const size_t comma = path.rfind(','); comma != std::string_view::npos) {
    target->opened_path_ = path.substr(0, path.find('/', comma));
    path.remove_prefix(target->opened_path_.size());
    // It holds the number until the path exists.
    target->descriptor_ = open("/dev/null", O_PATH | O_CLOEXEC);
    if (target->descriptor_ < 0) return absl::ErrnoToStatus(errno, absl::StrCat("cannot connect to ", address));
    absl::StrAppend(&target->uri_, "/proc/self/fd/", target->descriptor_);
  }
  target->uri_ += PercentEncoded(path);
  return target;
}

Target::~Target() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Target::Refresh() const {
  if (descriptor_ < 0) return;
  const int opened = open(opened_path_.c_str(), O_PATH | O_CLOEXEC);
  // The call then fails as UNAVAILABLE.
  if (opened < 0) return;
  dup3(opened, descriptor_, O_CLOEXEC);
  close(opened);
}

}  // namespace knaster::client
