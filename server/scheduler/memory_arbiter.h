// Decides which calls get memory when there is not enough for all. Thread-safe.
//
// Nobody knows beforehand what a call will need, so calls take what is free, and conflicts are settled as in a
// database's wound-wait scheme: the older call wins. It waits while younger ones yield, which means that they stop,
// give everything back, and begin again later. So the oldest call always gets whatever it would get alone.
//
// Workspaces come before age. Each has a share of the memory for its calls' scratch. One that is past its share
// borrows: it evicts only its own images, and its calls yield to those of workspaces that are within theirs.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/device/memory_budget.h"
#include "server/scheduler/hold.h"
#include "server/scheduler/stop.h"

namespace knaster::server {

class Account;

class MemoryArbiter {
 public:
  static constexpr uint64_t kDefaultSharePercent = 25;

  // The memory of one device.
  struct Pool {
    MemoryBudget* budget;
    // Frees something idle there, of that workspace or with null of any. An error says why nothing could go.
    std::function<absl::StatusOr<bool>(const std::string* workspace)> reclaim;
    // Whether an image that nobody uses can leave.
    bool evicts = false;
    // What a workspace may borrow up to, even while more is free.
    uint64_t most_scratch = UINT64_MAX;
  };

  // `shares` are by workspace, and that of the empty name is for each other one.
  MemoryArbiter(std::vector<Pool> pools, std::map<std::string, uint64_t> shares)
      : pools_(std::move(pools)), shares_(std::move(shares)) {}

  // For a call, which must close it before `stop` goes.
  std::shared_ptr<Account> Open(const std::string& workspace, Stop& stop);

 private:
  friend class Account;
  class Contest;

  enum class Verdict : uint8_t { kTryAgain, kWait, kYield, kRefuse };

  // The size of `pools_` for a budget that is none of theirs.
  size_t PoolOf(const MemoryBudget& budget) const;
  uint64_t ShareOf(const std::string& workspace, size_t pool) const;

  // Charges bytes that were not simply free.
  absl::Status Negotiate(Account& asker, size_t pool, uint64_t bytes);
  absl::StatusOr<bool> Reclaim(size_t pool, const std::string* workspace) const;
  bool ReclaimFor(Account& asker, size_t pool);
  // Either of these makes it worth beginning again: there is room for what the account is expected to need, or the
  // calls that stood in its way no longer do.
  bool HasRoomFor(const Account& account) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  bool RivalsHaveLeft(Account& account) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::vector<Pool> pools_;
  const std::map<std::string, uint64_t> shares_;
  mutable absl::Mutex mutex_;
  // Oldest first.
  std::list<Account*> accounts_ ABSL_GUARDED_BY(mutex_);
  uint64_t opened_ ABSL_GUARDED_BY(mutex_) = 0;
  // How often an account has closed or has given everything back.
  uint64_t departures_ ABSL_GUARDED_BY(mutex_) = 0;
};

// The memory of one call. What it still has when it closes belongs to images and caches from then on.
class Account final : public Payer {
 public:
  Account(MemoryArbiter& arbiter, std::string workspace, Stop& stop);

  absl::Status Charge(MemoryBudget& budget, uint64_t bytes) override;
  void Discharge(const MemoryBudget& budget, uint64_t bytes) override;
  bool Reclaim(MemoryBudget& budget) override;

  // While the hold lasts, all that the call takes is an image's and no scratch, as in an upload.
  Hold BringImage();
  // The call reads an image of that size, which so cannot leave. Scratch in proportion to it counts against no share.
  void UseImage(const MemoryBudget& budget, uint64_t bytes);

  // From now on the call cannot begin again, so others yield to it. False if it has been told to yield already.
  bool ForbidRestart();
  // The same for a call that would rather not keep its large request, if it is then unlikely to meet another such call
  // at the limit. One of the two would have to fail.
  bool ForbidRestartIfSafe(uint64_t request_bytes);
  // The call needs no more memory to speak of, and will soon give back what it has. It is no longer told to yield.
  void Finish();

  // After an attempt has failed with `cause` and given everything back: waits until it is worth beginning again.
  // Returns the error with which the call ends instead, which is `cause` unless the call had yielded.
  absl::Status AwaitRestart(const absl::Status& cause);

  void Close();

  uint64_t bytes() const;
  bool waiting() const { return waits_ > 0; }

 private:
  friend class MemoryArbiter;

  enum class Phase : uint8_t { kWorking, kYielding, kAwaitingRestart, kFinishing };

  struct Use {
    std::atomic<uint64_t> held = 0;
    std::atomic<uint64_t> images = 0;
    // What it is negotiating for. A call that has yielded must not begin again in it.
    std::atomic<uint64_t> wanted = 0;
    // What must be free for a restart, and is then kept free of other restarts. Guarded by the arbiter's mutex.
    uint64_t expected = 0;
  };

  bool TryCharge(size_t pool, uint64_t bytes);
  // With `more` bytes than it holds.
  uint64_t Scratch(size_t pool, uint64_t more) const;

  MemoryArbiter& arbiter_;
  const std::string workspace_;
  Stop& stop_;
  std::vector<Use> uses_;
  std::atomic<uint32_t> bringing_ = 0;
  std::atomic<uint32_t> waits_ = 0;

  // The rest is guarded by the arbiter's mutex.
  std::list<Account*>::iterator place_;
  uint64_t number_ = 0;
  Phase phase_ = Phase::kWorking;
  bool restartable_ = true;
  uint64_t forgotten_request_bytes_ = 0;
  // A new call may recall borrowed memory even from older calls. That is its turn, which ends when it first yields,
  // unless it was bringing an image then. So an upload keeps its turn.
  bool has_had_turn_ = false;
  // The pause before it begins again without room grows with these.
  uint32_t restarts_ = 0;
  // How often it had to yield because its workspace borrowed.
  uint32_t recalls_ = 0;
  // The youngest account when it last yielded, and what it ends with if it does not begin again.
  uint64_t last_rival_ = 0;
  absl::Status shortage_;
};

}  // namespace knaster::server
