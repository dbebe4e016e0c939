// A processor and its memory, shared by all requests. Thread-safe. It must outlive its devices and buffers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kernels/device/memory_budget.h"

namespace knaster {

class AnyDevice;

enum class BackendKind : uint8_t { kCpu, kCuda };

// What is not set is chosen for the machine. Zero is refused.
struct BackendOptions {
  std::optional<uint32_t> threads;  // CPU only.
  std::optional<uint64_t> memory_limit;
  // Items in a block of work. On CUDA, a multiple of 32 up to 512.
  std::optional<uint32_t> block_size;
  // A launch is cut into waves of this many blocks, and may be stopped between them.
  std::optional<uint32_t> blocks_per_wave;
};

struct BackendTraits {
  BackendKind kind;
  std::string name;
  uint32_t processors;
  uint32_t block_size;
  uint32_t blocks_per_wave;
  // Work of at most this many items runs sooner in a Loop than in launches.
  uint64_t narrow_limit;
  // The most items that one thread should walk while a launch waits for it.
  uint64_t serial_limit;
  // About how many times faster a launch is than one thread.
  uint64_t speedup;
};

// Polled between waves. Work stops with the first status that is not OK.
using StopCheck = std::function<absl::Status()>;

class Backend {
 public:
  virtual ~Backend() = default;

  // The device belongs to the calling thread.
  virtual std::unique_ptr<AnyDevice> NewDevice(StopCheck stop_check) = 0;

  // Hands memory that is pooled but unused back to the system.
  virtual void Trim() = 0;

  const BackendTraits& traits() const { return traits_; }
  MemoryBudget& budget() { return budget_; }

 protected:
  Backend(BackendTraits traits, uint64_t memory_limit)
      : traits_(std::move(traits)), budget_(memory_limit, "delete images, or raise the daemon's --memory-limit") {}

 private:
  friend class Allocation;

  virtual absl::StatusOr<void*> Allocate(size_t bytes) = 0;
  virtual void Free(void* data, size_t bytes) = 0;
  // The new address of a block that has grown without a copy, or null if it cannot.
  virtual void* Extend(void* /*data*/, size_t /*bytes*/, size_t /*more_bytes*/) { return nullptr; }

  const BackendTraits traits_;
  MemoryBudget budget_;
};

// INVALID_ARGUMENT when an option is zero.
absl::Status CheckBackendOptions(const BackendOptions& options);

absl::StatusOr<std::unique_ptr<Backend>> NewCpuBackend(const BackendOptions& options);

// Calls `work(i)` for each i below `count`, on the threads of a CPU back end. It is for code that runs only on the
// host.
void ForEachOnHost(Backend& cpu, uint64_t count, absl::FunctionRef<void(uint64_t)> work);

// UNAVAILABLE, with the reason, when there is no usable GPU or the program was built without CUDA.
absl::StatusOr<std::unique_ptr<Backend>> NewCudaBackend(const BackendOptions& options);

}  // namespace knaster
