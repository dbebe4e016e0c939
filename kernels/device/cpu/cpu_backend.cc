#include <malloc.h>
#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "kernels/device/backend.h"
#include "kernels/device/cpu/cpu_device.h"
#include "kernels/device/cpu/page_pool.h"
#include "kernels/device/defaults.h"

namespace knaster {
namespace {

uint64_t PhysicalMemory() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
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
  const uint32_t block_size = options.block_size.value_or(kCpuDefaults.block_size);
  const BackendTraits traits{.kind = BackendKind::kCpu,
                             .name = "CPU",
                             .processors = threads,
                             .block_size = block_size,
                             .blocks_per_wave = options.blocks_per_wave.value_or(kCpuDefaults.blocks_per_wave),
                             .narrow_limit = uint64_t{block_size} * 8,
                             .serial_limit = uint64_t{block_size} * 16,
                             .speedup = threads};
  return std::make_unique<CpuBackend>(traits, options.memory_limit.value_or(PhysicalMemory()));
}

}  // namespace knaster
