// Counts bytes against a limit, and against whoever asked for them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"

namespace knaster {

// Thread-safe. Bytes are taken from it through a Reservation.
class MemoryBudget {
 public:
  // `remedy` ends the message of a refusal.
  MemoryBudget(uint64_t limit, std::string remedy) : limit_(limit), remedy_(std::move(remedy)) {}

  // RESOURCE_EXHAUSTED when the bytes do not fit, even after the reclaimer has given up all that it can.
  absl::Status Charge(uint64_t bytes);
  // Takes only what is free.
  bool TryCharge(uint64_t bytes);
  void Refund(uint64_t bytes) { used_.fetch_sub(bytes, std::memory_order_relaxed); }
  // The error for bytes that do not fit.
  absl::Status Refusal(uint64_t bytes) const;

  // `reclaim` frees something that can be had again, or returns false. Set it before the budget is shared.
  void SetReclaimer(std::function<bool()> reclaim) { reclaim_ = std::move(reclaim); }
  bool Reclaim() const;
  // Only what this thread's payer, if it has one, is entitled to.
  bool ReclaimForThisThread();

  uint64_t used() const { return used_.load(std::memory_order_relaxed); }
  uint64_t peak() const { return peak_.load(std::memory_order_relaxed); }
  uint64_t limit() const { return limit_; }

 private:
  const uint64_t limit_;
  const std::string remedy_;
  std::function<bool()> reclaim_;
  std::atomic<uint64_t> used_ = 0;
  std::atomic<uint64_t> peak_ = 0;
};

// Whoever a thread's memory is for, such as a request. It charges the budget in the thread's place, and so decides what
// happens when memory is short. Thread-safe.
class Payer {
 public:
  // While this lives, the thread's memory is for `payer`, or with null for nobody in particular.
  class Scope {
   public:
    explicit Scope(std::shared_ptr<Payer> payer);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    std::shared_ptr<Payer> outer_;
  };

  static const std::shared_ptr<Payer>& OfThisThread();

  virtual ~Payer() = default;

  virtual absl::Status Charge(MemoryBudget& budget, uint64_t bytes) = 0;
  // The bytes are no longer this payer's. They have been freed, or stay as part of something that outlives it.
  virtual void Discharge(const MemoryBudget& budget, uint64_t bytes) = 0;
  // Like MemoryBudget::Reclaim, within the payer's rights.
  virtual bool Reclaim(MemoryBudget& budget) = 0;
};

// Bytes of a budget, held until destruction.
class Reservation {
 public:
  // Of no budget, so nothing can be added.
  Reservation() = default;
  explicit Reservation(MemoryBudget& budget) : budget_(&budget) {}
  Reservation(Reservation&& other) noexcept : budget_(other.budget_) { Swap(other); }
  Reservation& operator=(Reservation&&) = delete;
  ~Reservation() {
    if (bytes_ > 0) Release(bytes_);
  }

  absl::Status Add(uint64_t bytes);
  void Release(uint64_t bytes);
  // Takes over the bytes of `other`, which is of the same budget.
  void Join(Reservation& other);
  void Swap(Reservation& other) noexcept;

  uint64_t bytes() const { return bytes_; }
  MemoryBudget& budget() const { return *budget_; }

 private:
  void ChangePayer(const std::shared_ptr<Payer>& payer);

  MemoryBudget* budget_ = nullptr;
  uint64_t bytes_ = 0;
  // Whoever added bytes last, and how many of them are theirs. An image grows through many requests.
  std::shared_ptr<Payer> payer_;
  uint64_t payers_bytes_ = 0;
};

}  // namespace knaster
