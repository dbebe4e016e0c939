// Everything that outlives a call. Thread-safe.
#pragma once

#include <vector>

#include "kernels/device/backend.h"
#include "server/catalog/catalog.h"
#include "server/catalog/graph_cache.h"
#include "server/program/program_cache.h"
#include "server/runtime/call_table.h"
#include "server/runtime/ledger.h"
#include "server/runtime/rule_cache.h"
#include "server/scheduler/keyed_lock.h"
#include "server/scheduler/memory_arbiter.h"
#include "server/scheduler/scheduler.h"

namespace knaster::server {

// A GPU, or the CPU.
struct Processor {
  // `cuda:N` or `cpu`.
  std::string id;
  Backend& backend;
  ProgramCache& programs;
  std::unique_ptr<Scheduler> scheduler;
  // As in MemoryArbiter::Pool.
  uint64_t most_scratch = UINT64_MAX;
};

class State {
 public:
  // `processors` are the GPUs and then the CPU. The catalog's devices are filled in from them.
  State(std::vector<Processor> processors, uint64_t gpu_from_bytes, Catalog::Settings settings,
        std::vector<storage::DataDirectory::Found> found);

  // Gives back all that is still held for an image that is gone.
  void Forget(const ImageKey& key);

  const Catalog& catalog() const { return catalog_; }
  void Renew(const ImageKey& key) { catalog_.Renew(key); }

  const std::vector<Processor> processors;
  // Smaller data goes to the CPU, although there is a GPU.
  const uint64_t gpu_from_bytes;
  // The CPU's. It also holds names, and input that may not need a GPU.
  Backend& host;
  // For files without a name: in the data directory or, if empty, the system's temporary one.
  const std::filesystem::path spool_folder;
  // Before all that may hold memory of a call's.
  MemoryArbiter memory;
  CallTable calls;
  GraphCache exploded;
  KeyedLock digests_in_progress;
  RuleCache rules;
  Ledger ledger;
  KeyedLock request_ids_in_progress;

 private:
  // A name is claimed only through a Call, which checks that its caller may write.
  friend class Call;

  Catalog::Settings Complete(Catalog::Settings settings);
  std::vector<MemoryArbiter::Pool> Pools(bool can_store);
  absl::StatusOr<bool> Reclaim(Backend& backend, const std::string* workspace);

  // Last, since its thread uses the rest.
  Catalog catalog_;
};

}  // namespace knaster::server
