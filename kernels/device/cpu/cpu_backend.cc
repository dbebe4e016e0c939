#include <malloc.h>
#include <unistd.h>

#include <fstream>

#include "absl/strings/str_cat.h"
#include "kernels/device/backend.h"
#include "kernels/device/cpu/cpu_device.h"
#include "kernels/device/cpu/page_pool.h"

namespace knaster {
namespace {

// A block takes some tens of microseconds, which pays for handing it to another thread, and a wave some tens of
// milliseconds.
constexpr uint32_t kDefaultBlockSize = 2048;
constexpr uint32_t kDefaultBlocksPerWave = 1024;

// Four fifths of the machine's memory, or of the container's.
uint64_t DefaultMemoryLimit() {
  uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  if (uint64_t allowed = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> allowed) bytes = std::min(bytes, allowed);
  return bytes / 5 * 4;
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(const BackendTraits& traits, uint64_t memory_limit)
      : Backend(traits, memory_limit), threads_(traits.processors) {}

  std::unique_ptr<AnyDevice> NewDevice(StopCheck stop_check) override {
    return std::make_unique<CpuDevice>(*this, threads_, std::move(stop_check));
  }

  void Trim() override {
    pages_.Trim();
    malloc_trim(0);
  }

 private:
  absl::StatusOr<void*> Allocate(size_t bytes) override {
    if (void* data = pages_.Allocate(bytes)) return data;
    return absl::ResourceExhaustedError(absl::StrCat("the system refused ", bytes, " bytes of memory"));
  }

  void Free(void* data, size_t bytes) override { pages_.Free(data, bytes); }

  void* Extend(void* data, size_t bytes, size_t more_bytes) override { return pages_.Extend(data, bytes, more_bytes); }

  cpu::Threads threads_;
  cpu::PagePool pages_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> NewCpuBackend(const BackendOptions& options) {
  if (absl::Status status = CheckBackendOptions(options); !status.ok()) return status;
  const uint32_t threads = options.threads.value_or(cpu::Threads::Available());
  const uint32_t block_size = options.block_size.value_or(kDefaultBlockSize);
  const BackendTraits traits{.kind = BackendKind::kCpu,
                             .name = "CPU",
                             .processors = threads,
                             .block_size = block_size,
                             .blocks_per_wave = options.blocks_per_wave.value_or(kDefaultBlocksPerWave),
                             .narrow_limit = uint64_t{block_size} * 8,
                             .serial_limit = uint64_t{block_size} * 16,
                             .speedup = threads};
  return std::make_unique<CpuBackend>(traits, options.memory_limit.value_or(DefaultMemoryLimit()));
}

}  // namespace knaster
