// A call's side of the MemoryArbiter.
#include <algorithm>

#include "server/scheduler/memory_arbiter.h"

namespace knaster::server {
namespace {

// The arbiter looks at a workspace's total whenever a call has taken another step of this size.
constexpr uint64_t kStepBytes = uint64_t{1} << 20;
// An image that was loaded, a working copy of it, and as much again.
constexpr uint64_t kFreeScratchPerImageByte = 3;
// Hardly any job needs more than this many times its request.
constexpr uint64_t kMostBytesPerRequestByte = 64;
// Work that keeps outgrowing its workspace's share, and keeps others waiting each time, is refused in the end.
constexpr uint32_t kMostRecalls = 4;
constexpr absl::Duration kLongestPause = absl::Seconds(1);

}  // namespace

Account::Account(MemoryArbiter& arbiter, std::string workspace, Stop& stop)
    : arbiter_(arbiter), workspace_(std::move(workspace)), stop_(stop), uses_(arbiter.pools_.size()) {}

absl::Status Account::Charge(MemoryBudget& budget, uint64_t bytes) {
  const size_t pool = arbiter_.PoolOf(budget);
  if (pool == uses_.size()) return budget.Charge(bytes);
  const bool may_overdraw =
      bytes >= kStepBytes - uses_[pool].held % kStepBytes && budget.used() + bytes > arbiter_.pools_[pool].most_scratch;
  if (!may_overdraw && TryCharge(pool, bytes)) return absl::OkStatus();
  return arbiter_.Negotiate(*this, pool, bytes);
}

bool Account::TryCharge(size_t pool, uint64_t bytes) {
  if (!arbiter_.pools_[pool].budget->TryCharge(bytes)) return false;
  uses_[pool].held.fetch_add(bytes, std::memory_order_relaxed);
  return true;
}

void Account::Discharge(const MemoryBudget& budget, uint64_t bytes) {
  const size_t pool = arbiter_.PoolOf(budget);
  if (pool < uses_.size()) uses_[pool].held.fetch_sub(bytes, std::memory_order_relaxed);
}

bool Account::Reclaim(MemoryBudget& budget) {
  const size_t pool = arbiter_.PoolOf(budget);
  return pool < uses_.size() && arbiter_.ReclaimFor(*this, pool);
}

uint64_t Account::Scratch(size_t pool, uint64_t more) const {
  const uint64_t bytes = uses_[pool].held + more;
  return bringing_ > 0 ? 0 : bytes - std::min(bytes, kFreeScratchPerImageByte * uses_[pool].images);
}

Hold Account::BringImage() {
  ++bringing_;
  return Hold([this] { --bringing_; });
}

void Account::UseImage(const MemoryBudget& budget, uint64_t bytes) { uses_[arbiter_.PoolOf(budget)].images += bytes; }

bool Account::ForbidRestart() {
  const absl::MutexLock lock(arbiter_.mutex_);
  if (phase_ == Phase::kYielding) return false;
  restartable_ = false;
  return true;
}

bool Account::ForbidRestartIfSafe(uint64_t request_bytes) {
  const absl::MutexLock lock(arbiter_.mutex_);
  uint64_t others = 0;
  for (const Account* other : arbiter_.accounts_) others += other->forgotten_request_bytes_;
  const uint64_t bound = arbiter_.pools_.front().budget->limit() / kMostBytesPerRequestByte;
  if (phase_ == Phase::kYielding || (others > 0 && (request_bytes > bound || others > bound - request_bytes))) {
    return false;
  }
  restartable_ = false;
  forgotten_request_bytes_ = std::min(request_bytes, bound + 1);
  return true;
}

void Account::Finish() {
  const absl::MutexLock lock(arbiter_.mutex_);
  phase_ = Phase::kFinishing;
  stop_.EndYield();
}

absl::Status Account::AwaitRestart(const absl::Status& cause) {
  const absl::MutexLock lock(arbiter_.mutex_);
  if (phase_ != Phase::kYielding) return cause;
  stop_.EndYield();
  if (!restartable_ || recalls_ > kMostRecalls) return shortage_;
  phase_ = Phase::kAwaitingRestart;
  for (Use& use : uses_) use.images = 0;
  ++arbiter_.departures_;
  ++waits_;
  absl::Status status;
  // Without room it may well yield again, to a call that seemed too small to matter, so it tries ever less often.
  const absl::Time next_try = absl::Now() + std::min(kLongestPause, restarts_++ * Stop::kPollInterval);
  // Memory is also freed without the mutex, so this polls.
  while (status.ok() && !arbiter_.HasRoomFor(*this) && (absl::Now() < next_try || !arbiter_.RivalsHaveLeft(*this))) {
    const auto one_has_left = [&, seen = arbiter_.departures_] { return arbiter_.departures_ != seen; };
    arbiter_.mutex_.AwaitWithTimeout(absl::Condition(&one_has_left), Stop::kPollInterval);
    status = stop_.Check();
  }
  --waits_;
  phase_ = Phase::kWorking;
  return status;
}

void Account::Close() {
  const absl::MutexLock lock(arbiter_.mutex_);
  arbiter_.accounts_.erase(place_);
  ++arbiter_.departures_;
}

uint64_t Account::bytes() const {
  uint64_t total = 0;
  for (const Use& use : uses_) total += use.held;
  return total;
}

}  // namespace knaster::server
