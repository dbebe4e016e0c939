#include "kernels/device/memory_budget.h"

#include "absl/strings/str_cat.h"

namespace knaster {

absl::Status MemoryBudget::Charge(uint64_t bytes) {
  while (!TryCharge(bytes)) {
    if (bytes > limit_ || !reclaim_ || !reclaim_()) {
      return absl::ResourceExhaustedError(absl::StrCat("over the memory limit: ", bytes, " more bytes are needed, and ",
                                                       used(), " of ", limit_, " are in use; ", remedy_));
    }
  }
  return absl::OkStatus();
}

bool MemoryBudget::TryCharge(uint64_t bytes) {
  uint64_t before = used();
  do {
    if (bytes > limit_ - before) return false;
  } while (!used_.compare_exchange_weak(before, before + bytes, std::memory_order_relaxed));
  uint64_t highest = peak();
  while (highest < before + bytes && !peak_.compare_exchange_weak(highest, before + bytes, std::memory_order_relaxed));
  return true;
}

absl::Status Reservation::Add(uint64_t bytes) {
  absl::Status status = budget_->Charge(bytes);
  if (status.ok()) bytes_ += bytes;
  return status;
}

}  // namespace knaster
