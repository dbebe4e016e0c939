#include <semaphore>

#include "kernels/device/cpu/cpu_device.h"
#include "kernels/device/crew/members.h"

namespace knaster::crew {
namespace {

constexpr std::chrono::milliseconds kPollInterval(5);

class HostMemory final : public Recycler {
 public:
  using Recycler::Recycler;

 private:
  // No work is ever queued.
  void Free(void* data, size_t bytes) override {
    Recycler::Free(data, bytes);
    Trim();
  }
};

}  // namespace

uint64_t RunOnCpu(AnyDevice& lead, uint64_t jobs, CrewWork work) {
  Backend& backend = lead.backend();
  const uint64_t members = std::min<uint64_t>(jobs, lead.traits().processors);
  // Jobs that are too few to keep the threads busy spread their launches over them, as calls do.
  const bool spreads = members < lead.traits().processors;
  BackendTraits serial = lead.traits();
  serial.processors = 1;
  serial.speedup = 1;

  Roster roster(lead, jobs);
  std::atomic<uint64_t> launches = 0;
  std::counting_semaphore<> ended(0);
  const std::vector<std::jthread> threads = roster.Start(members, [&] {
    HostMemory memory(backend, serial, members);
    cpu::Threads this_thread(1);
    const StopCheck check = [&] { return roster.Check(); };
    while (const std::optional<uint64_t> job = roster.TakeJob()) {
      const std::unique_ptr<AnyDevice> device =
          spreads ? backend.NewDevice(check) : std::make_unique<CpuDevice>(memory, this_thread, check);
      work(*device, *job);
      launches += device->counters().launches;
    }
    ended.release();
  });
  for (size_t left = threads.size(); left > 0; left -= ended.try_acquire_for(kPollInterval)) roster.Poll();
  return launches;
}

}  // namespace knaster::crew
