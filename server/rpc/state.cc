#include "server/rpc/state.h"

namespace knaster::server {

State::State(std::vector<Processor> processors, uint64_t gpu_from_bytes, Catalog::Settings settings,
             std::vector<storage::DataDirectory::Found> found)
    : processors(std::move(processors)),
      gpu_from_bytes(gpu_from_bytes),
      host(settings.host),
      exploded(this->processors.front().backend.budget().limit() / 4),
      catalog_(Complete(std::move(settings)), std::move(found)) {
  for (const Processor& processor : this->processors) {
    Backend& backend = processor.backend;
    backend.budget().SetReclaimer(
        [this, &backend] { return exploded.EvictOne() || ledger.DropOldestResult() || catalog_.MakeRoom(backend); });
  }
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
