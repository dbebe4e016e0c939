// What names had before their images went, so that a version is never given out twice and a request is never applied
// twice. Thread-safe.
//
// Only so many names are remembered. The oldest are folded into one record for their workspace, whose version then
// holds for every name there.
#pragma once

#include <list>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "knaster/stored/v1/records.pb.h"
#include "server/storage/medium.h"

namespace knaster::storage {

using stored::v1::Retired;

class RetiredNames {
 public:
  static constexpr size_t kMostNames = size_t{1} << 16;
  static constexpr size_t kMostRequestIds = size_t{1} << 20;

  // What a record must outlast.
  enum class Survives : uint8_t { kKill, kLossOfPower };

  // Until Open, records last as long as this object.
  RetiredNames() = default;

  // Reads the file, if there is one, and keeps it up from then on.
  absl::Status Open(const std::filesystem::path& path);

  // At version 0 for a name that has had no image.
  Retired Find(const std::string& workspace, const std::string& name) const;

  void ForEach(absl::FunctionRef<void(const Retired&)> visit) const;

  // Takes the place of the name's record. After an error it holds in memory, and the next Add writes it too.
  absl::Status Add(const Retired& record, Survives survives);

 private:
  using Key = std::pair<std::string, std::string>;

  void Remember(const Retired& record);
  absl::Status Append(const Retired& record, Survives survives) ABSL_EXCLUSIVE_LOCKS_REQUIRED(writing_);
  absl::Status Rewrite() ABSL_EXCLUSIVE_LOCKS_REQUIRED(writing_);

  // Comes before `mutex_`, which is never held while the disk works.
  absl::Mutex writing_;
  std::filesystem::path path_ ABSL_GUARDED_BY(writing_);
  // Null while the file lacks a record that is in memory.
  std::unique_ptr<File> file_ ABSL_GUARDED_BY(writing_);
  uint64_t rewritten_bytes_ ABSL_GUARDED_BY(writing_) = 0;

  mutable absl::Mutex mutex_;
  std::list<Retired> by_age_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Key, std::list<Retired>::iterator> by_name_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, uint64_t> folded_versions_ ABSL_GUARDED_BY(mutex_);
  size_t request_ids_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace knaster::storage
