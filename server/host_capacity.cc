#include "server/host_capacity.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"

namespace knaster::server {
namespace {

// `group` is the process's path within the hierarchy that is mounted at `mount`.
uint64_t LimitOfGroup(const std::filesystem::path& mount, std::string_view group, const char* file) {
  const std::vector<std::string_view> names = absl::StrSplit(group, '/', absl::SkipEmpty());
  // A container without a cgroup namespace mounts only its own part, so the path's first names are left out there.
  std::filesystem::path folder;
  std::error_code missing;
  for (auto first = names.begin();; ++first) {
    folder = mount;
    for (auto name = first; name != names.end(); ++name) folder /= *name;
    if (first == names.end() || std::filesystem::exists(folder, missing)) break;
  }
  uint64_t least = UINT64_MAX;
  for (;; folder = folder.parent_path()) {
    // A group without a limit has no such file, or the word `max` in it.
    if (uint64_t limit = 0; std::ifstream(folder / file) >> limit) least = std::min(least, limit);
    if (folder == mount) return least;
  }
}

}  // namespace

HostCapacity HostCapacity::Read(const std::filesystem::path& root) {
  HostCapacity memory;
  memory.total = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const std::filesystem::path groups = root / "sys/fs/cgroup";
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // Each line is NUMBER:CONTROLLERS:PATH, and version 2 names no controller.
    const std::vector<std::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    const std::vector<std::string_view> controllers = absl::StrSplit(fields[1], ',', absl::SkipEmpty());
    if (controllers.empty()) {
      memory.total = std::min(memory.total, LimitOfGroup(groups, fields[2], "memory.max"));
    } else if (std::ranges::count(controllers, "memory") > 0) {
      memory.total = std::min(memory.total, LimitOfGroup(groups / fields[1], fields[2], "memory.limit_in_bytes"));
    }
  }
  memory.available = memory.total;
  std::ifstream figures(root / "proc/meminfo");
  for (std::string word; figures >> word;) {
    if (uint64_t kibibytes = 0; word == "MemAvailable:" && figures >> kibibytes) {
      memory.available = std::min(memory.total, kibibytes << 10);
    }
  }
  return memory;
}

}  // namespace knaster::server
