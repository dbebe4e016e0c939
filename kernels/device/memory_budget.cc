#include "kernels/device/memory_budget.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace knaster {
namespace {

thread_local std::shared_ptr<Payer> payer_of_this_thread;

}  // namespace

absl::Status MemoryBudget::Charge(uint64_t bytes) {
  while (!TryCharge(bytes)) {
    if (bytes > limit_ || !Reclaim()) return Refusal(bytes);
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

absl::Status MemoryBudget::Refusal(uint64_t bytes) const {
  return absl::ResourceExhaustedError(absl::StrCat("over the memory limit: ", bytes, " more bytes are needed, and ",
                                                   used(), " of ", limit_, " are in use; ", remedy_));
}

bool MemoryBudget::Reclaim() const {
  // An image that leaves a GPU takes host memory, which is not for the request that made it leave.
  const Payer::Scope for_nobody(nullptr);
  return reclaim_ && reclaim_();
}

bool MemoryBudget::ReclaimForThisThread() {
  Payer* payer = Payer::OfThisThread().get();
  return payer != nullptr ? payer->Reclaim(*this) : Reclaim();
}

Payer::Scope::Scope(std::shared_ptr<Payer> payer) : outer_(std::exchange(payer_of_this_thread, std::move(payer))) {}

Payer::Scope::~Scope() { payer_of_this_thread = std::move(outer_); }

const std::shared_ptr<Payer>& Payer::OfThisThread() { return payer_of_this_thread; }

void Reservation::ChangePayer(const std::shared_ptr<Payer>& payer) {
  if (payer_ == payer) return;
  if (payer_ != nullptr) payer_->Discharge(*budget_, payers_bytes_);
  payer_ = payer;
  payers_bytes_ = 0;
}

absl::Status Reservation::Add(uint64_t bytes) {
  ChangePayer(payer_of_this_thread);
  absl::Status status = payer_ != nullptr ? payer_->Charge(*budget_, bytes) : budget_->Charge(bytes);
  if (!status.ok()) return status;
  bytes_ += bytes;
  payers_bytes_ += bytes;
  return status;
}

void Reservation::Release(uint64_t bytes) {
  budget_->Refund(bytes);
  bytes_ -= bytes;
  const uint64_t payers_part = std::min(bytes, payers_bytes_);
  payers_bytes_ -= payers_part;
  if (payer_ != nullptr) payer_->Discharge(*budget_, payers_part);
}

void Reservation::Join(Reservation& other) {
  ChangePayer(other.payer_);
  bytes_ += std::exchange(other.bytes_, 0);
  payers_bytes_ += std::exchange(other.payers_bytes_, 0);
}

void Reservation::Swap(Reservation& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  payer_.swap(other.payer_);
  std::swap(payers_bytes_, other.payers_bytes_);
}

}  // namespace knaster
