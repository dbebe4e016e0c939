// What the crews of both back ends share.
#pragma once

#include <atomic>
#include <span>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernels/device/crew/crew.h"

namespace knaster::crew {

// Hands out the jobs, and lets the members' devices follow the lead's pauses and its failure. Thread-safe.
class Roster {
 public:
  Roster(AnyDevice& lead, uint64_t jobs) : lead_(lead), jobs_(jobs) {}

  // For the lead. The threads may be fewer than `count`, and with none the lead fails.
  std::vector<std::jthread> Start(uint64_t count, const std::function<void()>& member);
  // For the lead, whose poll may be a pause. The members stand still meanwhile.
  void Poll();

  std::optional<uint64_t> TakeJob();
  // The stop check of a member's device.
  absl::Status Check() const;

 private:
  enum class Signal : uint8_t { kGo, kWait, kStop };

  AnyDevice& lead_;
  const uint64_t jobs_;
  std::atomic<uint64_t> next_job_ = 0;
  std::atomic<Signal> signal_ = Signal::kGo;
  // Set before the signal is kStop.
  absl::Status reason_;
};

// One member's memory. Its jobs ask for the same few sizes again and again, so it keeps what they free, and seldom
// meets the other members at the real back end's locks.
class Recycler : public Backend {
 public:
  // Small blocks come from `slab` for as long as it lasts.
  Recycler(Backend& source, BackendTraits traits, uint64_t members, std::span<std::byte> slab = {});

  std::unique_ptr<AnyDevice> NewDevice(StopCheck stop_check) override {
    return source_.NewDevice(std::move(stop_check));
  }

  // Gives the idle blocks back once they are too many. No work that is still queued may use them.
  void Trim() override;

 protected:
  absl::StatusOr<void*> Allocate(size_t bytes) override;
  void Free(void* data, size_t bytes) override;

  virtual absl::StatusOr<Allocation> TakeFromSource(size_t bytes) { return Allocation::Create(source_, bytes); }

 private:
  Backend& source_;
  const uint64_t most_idle_bytes_;
  std::span<std::byte> slab_;
  absl::flat_hash_map<void*, Allocation> blocks_;
  // By size.
  absl::flat_hash_map<size_t, std::vector<void*>> idle_;
  uint64_t idle_bytes_ = 0;
};

uint64_t RunOnCpu(AnyDevice& lead, uint64_t jobs, CrewWork work);
void RunOnCuda(AnyDevice& lead, uint64_t jobs, CrewWork work);

}  // namespace knaster::crew
