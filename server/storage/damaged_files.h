// The folder of files that were set aside. Thread-safe.
//
// A file that keeps its name there stands for an image that is lost. Once that image has been deleted or replaced, the
// file gets a number after its name, and is only evidence.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace knaster::storage {

class DamagedFiles {
 public:
  explicit DamagedFiles(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Takes note of a file that is in the folder already.
  void Found(const std::filesystem::path& path);

  // Moves the file, if it is still there, into the folder under `name`. Returns where it now is.
  std::filesystem::path Add(const std::filesystem::path& path, const std::string& name);

  // If the image of that file is lost, the version that it had or, where the file does not tell, one above any that it
  // can have had.
  std::optional<uint64_t> VersionOfLost(const std::string& name) const;

  // The image is lost no longer. After an error it is lost again at the next start, unless it then has a file.
  absl::Status Resolve(const std::string& name);

  const std::filesystem::path& folder() const { return folder_; }
  uint64_t count() const;
  bool any_lost() const;

 private:
  absl::Status Number(const std::string& name) const;

  const std::filesystem::path folder_;
  mutable absl::Mutex mutex_;
  uint64_t count_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<std::string, uint64_t> lost_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace knaster::storage
