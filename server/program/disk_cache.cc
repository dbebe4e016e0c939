#include "server/program/disk_cache.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/text/digest.h"

namespace knaster::server {

namespace fs = std::filesystem;

absl::StatusOr<std::unique_ptr<DiskCache>> DiskCache::Open(const fs::path& folder, uint64_t most_files,
                                                           uint64_t most_bytes) {
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (error || access(folder.c_str(), R_OK | W_OK | X_OK) != 0) {
    return absl::ErrnoToStatus(error ? error.value() : errno, absl::StrCat("cannot use the folder ", folder.string()));
  }
  std::vector<std::tuple<fs::file_time_type, std::string, uint64_t>> files;
  for (fs::directory_iterator file(folder, error); !error && file != fs::directory_iterator(); file.increment(error)) {
    const std::string name = file->path().filename();
    if (name.size() != kDigestCharacters || !std::ranges::all_of(name, absl::ascii_isxdigit)) continue;
    std::error_code gone;
    if (const uint64_t bytes = file->file_size(gone); !gone)
      files.emplace_back(file->last_write_time(gone), name, bytes);
  }
  std::ranges::sort(files);
  std::unique_ptr<DiskCache> cache(new DiskCache(folder, most_files, most_bytes));
  for (const auto& [time, name, bytes] : files) cache->Register(name, bytes);
  return cache;
}

std::optional<std::string> DiskCache::Read(const std::string& digest) {
  std::optional<std::string> payload = ReadIfWhole(digest);
  if (payload.has_value()) {
    // So that the order of use outlasts the process.
    std::error_code ignored;
    fs::last_write_time(folder_ / digest, fs::file_time_type::clock::now(), ignored);
  }
  const absl::MutexLock lock(mutex_);
  files_.Use(digest);
  payload.has_value() ? files_.CountHit() : files_.CountMiss();
  return payload;
}

std::optional<std::string> DiskCache::ReadIfWhole(const std::string& digest) const {
  std::ostringstream bytes;
  bytes << std::ifstream(folder_ / digest, std::ios::binary).rdbuf();
  if (bytes.view().size() < kDigestCharacters) return std::nullopt;
  const std::string_view payload = bytes.view().substr(kDigestCharacters);
  if (Digest({digest, payload}).value_or("") != bytes.view().substr(0, kDigestCharacters)) return std::nullopt;
  return std::string(payload);
}

// The checksum stands in for a rename and a sync: a file that was cut short is a miss, and is then written again.
absl::Status DiskCache::Write(const std::string& digest, const std::string& payload) {
  KNASTER_ASSIGN_OR_RETURN(const std::string checksum, Digest({digest, payload}));
  Register(digest, checksum.size() + payload.size());
  std::ofstream file(folder_ / digest, std::ios::binary);
  if (file << checksum << payload << std::flush) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot write to ", folder_.string()));
}

void DiskCache::Register(const std::string& digest, uint64_t bytes) {
  const absl::MutexLock lock(mutex_);
  for (const auto& evicted : files_.Insert(digest, {}, bytes)) {
    std::error_code ignored;
    fs::remove(folder_ / evicted.key, ignored);
  }
}

v1::CacheInfo DiskCache::info() const {
  const absl::MutexLock lock(mutex_);
  return files_.info();
}

}  // namespace knaster::server
