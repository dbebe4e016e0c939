#include "kernels/device/device.h"

#include "absl/strings/str_cat.h"

namespace knaster {

absl::Status CheckBackendOptions(const BackendOptions& options) {
  if (options.threads == 0U) return absl::InvalidArgumentError("the number of threads must not be zero");
  if (options.memory_limit == 0U) return absl::InvalidArgumentError("the memory limit must not be zero");
  if (options.block_size == 0U) return absl::InvalidArgumentError("the block size must not be zero");
  if (options.blocks_per_wave == 0U) return absl::InvalidArgumentError("the blocks per wave must not be zero");
  return absl::OkStatus();
}

absl::StatusOr<Allocation> Allocation::Create(Backend& backend, size_t bytes) {
  MemoryBudget& budget = backend.budget();
  Reservation memory(budget);
  if (absl::Status charged = memory.Add(bytes); !charged.ok()) return charged;
  absl::StatusOr<void*> data = backend.Allocate(bytes);
  // Other processes may have taken memory that the limit counted on.
  while (absl::IsResourceExhausted(data.status()) && budget.ReclaimForThisThread()) {
    backend.Trim();
    data = backend.Allocate(bytes);
  }
  if (!data.ok()) return data.status();
  Allocation allocation;
  allocation.backend_ = &backend;
  allocation.data_ = *data;
  allocation.memory_.Swap(memory);
  return allocation;
}

bool Allocation::Extend(size_t bytes) {
  const size_t before = memory_.bytes();
  if (backend_ == nullptr || bytes <= before || !memory_.Add(bytes - before).ok()) return false;
  void* data = backend_->Extend(data_, before, bytes);
  if (data == nullptr) {
    memory_.Release(bytes - before);
    return false;
  }
  data_ = data;
  return true;
}

Allocation::~Allocation() {
  if (backend_ != nullptr) backend_->Free(data_, memory_.bytes());
}

absl::Status AnyDevice::Wait() {
  Synchronize();
  return status_;
}

bool AnyDevice::KeepGoing() {
  if (ok()) Fail(PollStop());
  return ok();
}

Allocation AnyDevice::AllocateItems(size_t size, size_t item_bytes) {
  if (size == 0 || !KeepGoing()) return {};
  size_t bytes = 0;
  if (__builtin_mul_overflow(size, item_bytes, &bytes)) {
    Fail(absl::ResourceExhaustedError(absl::StrCat(size, " items of ", item_bytes, " bytes fit in no memory")));
    return {};
  }
  absl::StatusOr<Allocation> allocation = Allocation::Create(backend_, bytes);
  Fail(allocation.status());
  return ok() ? *std::move(allocation) : Allocation();
}

}  // namespace knaster
