#include "server/runtime/state.h"

namespace knaster::server {

State::State(std::vector<Processor> processors, uint64_t gpu_from_bytes, Catalog::Settings settings,
             std::vector<storage::DataDirectory::Found> found)
    : processors(std::move(processors)),
      gpu_from_bytes(gpu_from_bytes),
      host(settings.host),
      spool_folder(settings.directory != nullptr ? settings.directory->spool_folder() : ""),
      memory(Pools(settings.directory != nullptr), settings.quotas.scratch_shares),
      exploded(this->processors.front().backend.budget().limit() / 4),
      catalog_(Complete(std::move(settings)), std::move(found)) {
  for (const Processor& processor : this->processors) {
    Backend& backend = processor.backend;
    backend.budget().SetReclaimer([this, &backend] { return Reclaim(backend, nullptr).value_or(false); });
  }
}

std::vector<MemoryArbiter::Pool> State::Pools(bool can_store) {
  std::vector<MemoryArbiter::Pool> pools;
  for (const Processor& processor : processors) {
    Backend& backend = processor.backend;
    pools.push_back({.budget = &backend.budget(),
                     .reclaim = [this, &backend](const std::string* workspace) { return Reclaim(backend, workspace); },
                     .evicts = can_store || &backend != &host,
                     .most_scratch = processor.most_scratch});
  }
  return pools;
}

absl::StatusOr<bool> State::Reclaim(Backend& backend, const std::string* workspace) {
  if (exploded.EvictOne() || ledger.DropOldestResult()) return true;
  return catalog_.MakeRoom(backend, workspace);
}

Catalog::Settings State::Complete(Catalog::Settings settings) {
  for (const Processor& processor : processors) settings.devices.emplace(&processor.backend, processor.id);
  settings.on_expiry = [this, report = settings.on_expiry](const ImageKey& key) {
    Forget(key);
    report(key);
  };
  return settings;
}

void State::Forget(const ImageKey& key) {
  ledger.DropResultsOf(key);
  for (const Processor& processor : processors) processor.backend.Trim();
}

}  // namespace knaster::server
