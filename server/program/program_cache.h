// Compiled programs by digest, in memory and, with a data folder, on disk. Thread-safe.
// Each workspace has its own entries. Simultaneous requests for one program compile it once.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/program/executable.h"
#include "server/program/cache_options.h"
#include "server/program/checked_program.h"
#include "server/program/disk_cache.h"
#include "server/scheduler/keyed_lock.h"
#include "server/scheduler/turns.h"

namespace knaster::server {

struct CompiledProgram {
  std::string digest;
  // What the back end's compiler gave.
  std::string code;
  std::unique_ptr<program::Executable> executable;
};

class ProgramCache {
 public:
  struct Found {
    // It stays usable after it has left the cache.
    std::shared_ptr<const CompiledProgram> program;
    // Nothing was compiled.
    bool hit = false;
  };

  static absl::StatusOr<std::unique_ptr<ProgramCache>> Open(BackendKind backend, const ProgramCacheOptions& options);

  // These may wait for other compiles, so the caller must not hold a turn on the device.
  absl::StatusOr<Found> Get(const std::string& workspace, const CheckedProgram& checked, const Stop& stop);
  // For a back end that does not run PTX, and so does not keep it.
  absl::StatusOr<std::string> CompileToPtx(const CheckedProgram& checked, const Stop& stop);

  std::vector<v1::CacheInfo> info() const;

 private:
  ProgramCache(BackendKind backend, const ProgramCacheOptions& options, std::unique_ptr<DiskCache> disk);

  std::shared_ptr<const CompiledProgram> FindInMemory(const std::string& key);
  absl::StatusOr<Found> Build(const std::string& file, const std::string& digest, const program::Ir& ir,
                              const Stop& stop);

  const program::Compiler& compiler_;
  const std::unique_ptr<DiskCache> disk_;
  const std::function<void(const absl::Status&)> on_failed_write_;
  Turns compiles_;
  KeyedLock keys_in_progress_;
  mutable absl::Mutex mutex_;
  Lru<std::shared_ptr<const CompiledProgram>> memory_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace knaster::server
