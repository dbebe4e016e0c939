#include "server/scheduler/memory_arbiter.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace knaster::server {
namespace {

// A call waits this long with its memory for others to give theirs back. It may hold a lock that they need to do so.
constexpr absl::Duration kPatience = absl::Seconds(2);
constexpr absl::Duration kPatienceWithoutRestart = absl::Minutes(1);
constexpr int kMostLooks = 8;
// A call with less than one part in this many of what another expects to need was not what stood in its way.
constexpr uint64_t kNegligibleShare = 64;

uint64_t Excess(uint64_t amount, uint64_t bound) { return amount - std::min(amount, bound); }

}  // namespace

// One look, under the arbiter's mutex, at who holds a pool's memory while an account asks for more.
class MemoryArbiter::Contest {
 public:
  Contest(MemoryArbiter& arbiter, Account& asker, size_t pool, uint64_t bytes)
      : arbiter_(arbiter), asker_(asker), pool_(pool), bytes_(bytes) {
    for (const Account* account : arbiter.accounts_) {
      scratch_[account->workspace_] += account->Scratch(pool, account == &asker ? bytes : 0);
    }
  }

  bool Borrows(const std::string& workspace) const {
    return scratch_.at(workspace) > arbiter_.ShareOf(workspace, pool_);
  }

  // A job that has had its turn recalls only from younger ones, so that large jobs of many workspaces still go by age.
  bool Recalls(const Account& lender, const Account& borrower) const {
    return lender.workspace_ != borrower.workspace_ && Borrows(borrower.workspace_) && !Borrows(lender.workspace_) &&
           borrower.Scratch(pool_, &borrower == &asker_ ? bytes_ : 0) > 0 &&
           (!lender.has_had_turn_ || lender.number_ < borrower.number_);
  }

  // How far the asker's workspace would be past all that it may borrow.
  uint64_t Overdraft() const {
    if (asker_.bringing_ > 0) return 0;
    return Excess(scratch_.at(asker_.workspace_), MostScratch());
  }

  // A workspace that owes the asker as much as it lacks, or null.
  const std::string* Debtor() const {
    for (const Account* rival : arbiter_.accounts_) {
      const std::string& workspace = rival->workspace_;
      if (Recalls(asker_, *rival) &&
          Excess(scratch_.at(workspace), arbiter_.ShareOf(workspace, pool_)) >= Shortfall()) {
        return &workspace;
      }
    }
    return nullptr;
  }

  // Tells as many others to yield as it takes, if that is the asker's right. With a `workspace`, only calls of that.
  Verdict Decide(absl::Duration waited, const std::string* workspace) {
    const uint64_t overdraft = Overdraft();
    const uint64_t needed = overdraft > 0 ? overdraft : Shortfall();
    if (needed == 0) return Verdict::kTryAgain;
    if (overdraft > 0) workspace = &asker_.workspace_;
    uint64_t held = 0;
    uint64_t coming = 0;
    bool outranked_by_waiter = false;
    bool recalled = false;
    std::vector<Account*> juniors;
    for (Account* rival : arbiter_.accounts_ | std::views::reverse) {
      if (rival == &asker_ || Releasable(*rival) == 0 || (workspace != nullptr && rival->workspace_ != *workspace)) {
        continue;
      }
      held += Releasable(*rival);
      if (rival->phase_ != Account::Phase::kWorking) {
        coming += Releasable(*rival);
      } else if (!Outranks(asker_, *rival)) {
        outranked_by_waiter |= rival->waiting();
        recalled |= Recalls(*rival, asker_);
      } else if (rival->restartable_ || Recalls(asker_, *rival)) {
        juniors.push_back(rival);
      }
    }
    if (held < needed) return Verdict::kRefuse;

    std::ranges::stable_partition(juniors, [&](const Account* junior) { return Recalls(asker_, *junior); });
    size_t count = 0;
    for (; count < juniors.size() && coming < needed; ++count) coming += Releasable(*juniors[count]);
    if (coming >= needed && waited < kPatience) {
      for (Account* junior : std::span(juniors).first(count)) MakeYield(*junior, 0, Recalls(asker_, *junior));
      return Verdict::kWait;
    }
    if (!asker_.restartable_ || asker_.phase_ == Account::Phase::kFinishing) {
      for (Account* junior : juniors) MakeYield(*junior, 0, Recalls(asker_, *junior));
      return outranked_by_waiter || waited > kPatienceWithoutRestart ? Verdict::kRefuse : Verdict::kWait;
    }
    MakeYield(asker_, bytes_, recalled);
    return Verdict::kYield;
  }

  absl::Status Refusal() const {
    const MemoryBudget& budget = *arbiter_.pools_[pool_].budget;
    if (Overdraft() > 0) {
      return absl::ResourceExhaustedError(
          absl::StrCat("over the memory limit of one workspace: the calls of ", asker_.workspace_, " may take ",
                       MostScratch(), " bytes of scratch; bound the work, or raise the daemon's --scratch-share"));
    }
    absl::Status refusal = budget.Refusal(bytes_);
    if (!Borrows(asker_.workspace_)) return refusal;
    return {refusal.code(), absl::StrCat(refusal.message(), ". ", PastShare(asker_))};
  }

 private:
  uint64_t Shortfall() const {
    const MemoryBudget& budget = *arbiter_.pools_[pool_].budget;
    return Excess(bytes_, budget.limit() - budget.used());
  }

  uint64_t MostScratch() const {
    return std::max(arbiter_.pools_[pool_].most_scratch, arbiter_.ShareOf(asker_.workspace_, pool_));
  }

  uint64_t Releasable(const Account& account) const {
    if (account.phase_ == Account::Phase::kAwaitingRestart) return 0;
    const Account::Use& use = account.uses_[pool_];
    return use.held + (arbiter_.pools_[pool_].evicts ? use.images.load() : 0);
  }

  bool Outranks(const Account& one, const Account& other) const {
    if (Recalls(one, other) || Recalls(other, one)) return Recalls(one, other);
    return std::pair(one.restartable_, one.number_) < std::pair(other.restartable_, other.number_);
  }

  std::string PastShare(const Account& account) const {
    return absl::StrCat("Workspace ", account.workspace_, " is past its --scratch-share of ",
                        arbiter_.ShareOf(account.workspace_, pool_), " bytes, so it takes no memory from others");
  }

  // `wanted` is what it asks for beside what it holds.
  void MakeYield(Account& account, uint64_t wanted, bool recalled) const {
    if (account.phase_ != Account::Phase::kWorking) return;
    const MemoryBudget& budget = *arbiter_.pools_[pool_].budget;
    // It will probably need more than it has come to. Asking for more each time also keeps the attempts few.
    const uint64_t reached = account.uses_[pool_].held + wanted;
    uint64_t& expected = account.uses_[pool_].expected;
    expected = std::max(reached, std::min(2 * std::max(reached, expected), budget.limit() / 4 * 3));
    account.phase_ = Account::Phase::kYielding;
    account.last_rival_ = arbiter_.opened_;
    account.has_had_turn_ |= account.bringing_ == 0;
    account.recalls_ += recalled ? 1 : 0;
    account.shortage_ = absl::ResourceExhaustedError(absl::StrCat(
        "over the memory limit: other calls needed the memory of this one", recalled ? ". " + PastShare(account) : ""));
    account.stop_.Yield();
  }

  MemoryArbiter& arbiter_;
  Account& asker_;
  const size_t pool_;
  const uint64_t bytes_;
  absl::flat_hash_map<std::string_view, uint64_t> scratch_;
};

std::shared_ptr<Account> MemoryArbiter::Open(const std::string& workspace, Stop& stop) {
  auto account = std::make_shared<Account>(*this, workspace, stop);
  const absl::MutexLock lock(mutex_);
  account->number_ = ++opened_;
  account->place_ = accounts_.insert(accounts_.end(), account.get());
  return account;
}

size_t MemoryArbiter::PoolOf(const MemoryBudget& budget) const {
  return std::ranges::find(pools_, &budget, &Pool::budget) - pools_.begin();
}

uint64_t MemoryArbiter::ShareOf(const std::string& workspace, size_t pool) const {
  auto found = shares_.find(workspace);
  if (found == shares_.end()) found = shares_.find("");
  return found != shares_.end() ? found->second : pools_[pool].budget->limit() / 100 * kDefaultSharePercent;
}

absl::StatusOr<bool> MemoryArbiter::Reclaim(size_t pool, const std::string* workspace) const {
  const Payer::Scope for_nobody(nullptr);
  return pools_[pool].reclaim(workspace);
}

bool MemoryArbiter::ReclaimFor(Account& asker, size_t pool) {
  bool borrows = false;
  {
    const absl::MutexLock lock(mutex_);
    borrows = Contest(*this, asker, pool, 0).Borrows(asker.workspace_) && asker.bringing_ == 0;
  }
  return Reclaim(pool, borrows ? &asker.workspace_ : nullptr).value_or(false);
}

absl::Status MemoryArbiter::Negotiate(Account& asker, size_t pool, uint64_t bytes) {
  if (bytes > pools_[pool].budget->limit()) return pools_[pool].budget->Refusal(bytes);
  std::atomic<uint64_t>& wanted = asker.uses_[pool].wanted;
  wanted += bytes;
  const absl::Cleanup settled = [&] { wanted -= bytes; };
  const absl::Time start = absl::Now();
  // Why no image could leave. They are not tried again until another call has left.
  absl::Status obstacle;
  uint64_t departures = 0;
  for (int refusals = 0;;) {
    bool overdrawn = false;
    // Whose idle images must go, if not anybody's.
    std::optional<std::string> payer;
    bool recalling = false;
    {
      const absl::MutexLock lock(mutex_);
      const Contest contest(*this, asker, pool, bytes);
      overdrawn = contest.Overdraft() > 0;
      if (!overdrawn && asker.TryCharge(pool, bytes)) return absl::OkStatus();
      if (contest.Borrows(asker.workspace_) && asker.bringing_ == 0) {
        payer = asker.workspace_;
      } else if (const std::string* debtor = contest.Debtor()) {
        payer = *debtor;
        recalling = absl::Now() - start < kPatience;
        if (!recalling) payer.reset();
      }
      if (std::exchange(departures, departures_) != departures_) obstacle = absl::OkStatus();
    }
    if (!overdrawn && obstacle.ok()) {
      const absl::StatusOr<bool> freed = Reclaim(pool, payer ? &*payer : nullptr);
      if (freed.value_or(false)) {
        refusals = 0;
        continue;
      }
      obstacle = freed.status();
    }

    const absl::MutexLock lock(mutex_);
    KNASTER_RETURN_IF_ERROR(asker.stop_.Check());
    Contest contest(*this, asker, pool, bytes);
    const Verdict verdict = contest.Decide(absl::Now() - start, recalling ? &*payer : nullptr);
    if (verdict == Verdict::kYield) return asker.shortage_;
    // Others change their memory while they are counted, and leave images idle as they end, so it looks again.
    if (verdict == Verdict::kRefuse && !recalling && ++refusals >= (departures == departures_ ? 2 : kMostLooks)) {
      absl::Status refusal = contest.Refusal();
      if (obstacle.ok()) return refusal;
      return {refusal.code(), absl::StrCat("no image can leave memory, since ", obstacle.message(), "; so the call is ",
                                           refusal.message())};
    }
    if (verdict == Verdict::kTryAgain || (verdict == Verdict::kRefuse && !recalling)) continue;
    const auto one_has_left = [&] { return departures_ != departures; };
    ++asker.waits_;
    mutex_.AwaitWithTimeout(absl::Condition(&one_has_left), Stop::kPollInterval);
    --asker.waits_;
  }
}

bool MemoryArbiter::HasRoomFor(const Account& account) const {
  for (size_t pool = 0; pool < pools_.size(); ++pool) {
    const uint64_t expected = account.uses_[pool].expected;
    if (expected == 0) continue;
    uint64_t promised = 0;
    uint64_t own_scratch = 0;
    for (const Account* other : accounts_) {
      if (other->phase_ == Account::Phase::kAwaitingRestart) continue;
      const Account::Use& use = other->uses_[pool];
      const uint64_t due = std::max(Excess(use.expected, use.held), use.wanted.load());
      promised += due;
      if (other->workspace_ == account.workspace_) own_scratch += other->Scratch(pool, due);
    }
    const MemoryBudget& budget = *pools_[pool].budget;
    if (budget.used() + promised + expected > budget.limit() ||
        own_scratch + expected > std::max(pools_[pool].most_scratch, ShareOf(account.workspace_, pool))) {
      return false;
    }
  }
  return true;
}

// A call that still has its turn waits neither for borrowers, which it can recall, nor behind jobs that have had
// theirs.
bool MemoryArbiter::RivalsHaveLeft(Account& account) {
  for (size_t pool = 0; pool < pools_.size(); ++pool) {
    const uint64_t expected = account.uses_[pool].expected;
    if (expected == 0) continue;
    // Every waiting call comes here at each departure, and only the few with a turn need to know who borrows.
    std::optional<Contest> contest;
    if (!account.has_had_turn_) contest.emplace(*this, account, pool, 0);
    const auto is_in_the_way = [&](const Account* other) {
      if (other == &account || other->number_ > account.last_rival_) return false;
      if (other->phase_ == Account::Phase::kAwaitingRestart) {
        return other->number_ < account.number_ && (account.has_had_turn_ || !other->has_had_turn_);
      }
      if (contest.has_value() && contest->Recalls(account, *other)) return false;
      const Account::Use& use = other->uses_[pool];
      return std::max(use.expected, use.held + use.wanted + use.images) > expected / kNegligibleShare;
    };
    if (std::ranges::any_of(accounts_, is_in_the_way)) return false;
  }
  return true;
}

}  // namespace knaster::server
