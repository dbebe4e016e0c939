// Compiled programs in a folder, one file for each digest. Thread-safe.
// A file is the digest of its name and its payload, and then the payload. Any of them may be deleted at any time: one
// that is missing or damaged is only a miss.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/program/lru.h"

namespace knaster::server {

class DiskCache {
 public:
  // Makes the folder if need be, and fails unless it can be written.
  static absl::StatusOr<std::unique_ptr<DiskCache>> Open(const std::filesystem::path& folder, uint64_t most_files,
                                                         uint64_t most_bytes);

  std::optional<std::string> Read(const std::string& digest);
  // No two threads may write one digest at once.
  absl::Status Write(const std::string& digest, const std::string& payload);

  v1::CacheInfo info() const;

 private:
  DiskCache(std::filesystem::path folder, uint64_t most_files, uint64_t most_bytes)
      : folder_(std::move(folder)), files_("programs on disk", most_files, most_bytes) {}

  std::optional<std::string> ReadIfWhole(const std::string& digest) const;
  void Register(const std::string& digest, uint64_t bytes);

  const std::filesystem::path folder_;
  mutable absl::Mutex mutex_;
  Lru<std::monostate> files_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace knaster::server
