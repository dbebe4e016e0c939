// Counts bytes against a limit. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "absl/status/status.h"

namespace knaster {

class MemoryBudget {
 public:
  // `remedy` ends the message of a refusal.
  MemoryBudget(uint64_t limit, std::string remedy) : limit_(limit), remedy_(std::move(remedy)) {}

  // RESOURCE_EXHAUSTED when the bytes do not fit, even after the reclaimer has given up all that it can.
  absl::Status Charge(uint64_t bytes);
  void Refund(uint64_t bytes) { used_.fetch_sub(bytes, std::memory_order_relaxed); }

  // `reclaim` drops something that is only cached, or returns false. Set it before the budget is shared.
  void SetReclaimer(std::function<bool()> reclaim) { reclaim_ = std::move(reclaim); }

  uint64_t used() const { return used_.load(std::memory_order_relaxed); }
  uint64_t peak() const { return peak_.load(std::memory_order_relaxed); }
  uint64_t limit() const { return limit_; }

 private:
  bool TryCharge(uint64_t bytes);

  const uint64_t limit_;
  const std::string remedy_;
  std::function<bool()> reclaim_;
  std::atomic<uint64_t> used_ = 0;
  std::atomic<uint64_t> peak_ = 0;
};

// Bytes of a budget, held until destruction, for memory that is not a Buffer.
class Reservation {
 public:
  explicit Reservation(MemoryBudget& budget) : budget_(&budget) {}
  Reservation(Reservation&& other) noexcept : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
  Reservation& operator=(Reservation&&) = delete;
  ~Reservation() { budget_->Refund(bytes_); }

  absl::Status Add(uint64_t bytes);
  void Release(uint64_t bytes) {
    budget_->Refund(bytes);
    bytes_ -= bytes;
  }

  uint64_t bytes() const { return bytes_; }
  MemoryBudget& budget() const { return *budget_; }

 private:
  MemoryBudget* budget_;
  uint64_t bytes_ = 0;
};

}  // namespace knaster
