#include "server/scheduler/memory_arbiter.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "tests/client/checks.h"
#include "tests/threads/stress.h"

namespace knaster::test {
namespace {

using server::Account;
using server::MemoryArbiter;

constexpr uint64_t kStep = 1 << 20;
constexpr uint64_t kSteps = 40;

class MemoryArbiterTest : public ::testing::Test {
 protected:
  void Open(uint64_t most_scratch = UINT64_MAX) {
    const auto nothing_is_idle = [](const std::string*) { return false; };
    arbiter_ = std::make_unique<MemoryArbiter>(
        std::vector<MemoryArbiter::Pool>{{&budget_, nothing_is_idle, false, most_scratch}},
        std::map<std::string, uint64_t>());
  }

  // A call that takes memory a step at a time, as the daemon runs it.
  absl::Status Run(const std::string& workspace, uint64_t steps) {
    server::Stop stop;
    const std::shared_ptr<Account> account = arbiter_->Open(workspace, stop);
    const Payer::Scope paying(account);
    absl::Status status;
    do {
      Reservation memory(budget_);
      for (uint64_t step = 0; step < steps && status.ok(); ++step) {
        status = stop.Check();
        if (status.ok()) status = memory.Add(kStep);
        std::this_thread::yield();
      }
    } while (!status.ok() && (status = account->AwaitRestart(status)).ok() && ++restarts_ > 0);
    account->Close();
    return status;
  }

  // A call whose moves the test makes one by one. Where it would wait for ever, it ends at its deadline.
  class ScriptedCall {
   public:
    ScriptedCall(MemoryArbiterTest& test, const std::string& workspace)
        : account_(test.arbiter_->Open(workspace, stop_)), memory_(test.budget_) {}
    ~ScriptedCall() {
      memory_.Release(memory_.bytes());
      account_->Close();
    }

    absl::Status Take(uint64_t bytes) {
      const Payer::Scope paying(account_);
      return memory_.Add(bytes);
    }

    absl::Status Upload(uint64_t bytes) {
      const auto attempt = [&] {
        const server::Hold no_scratch = account_->BringImage();
        return Take(bytes);
      };
      for (absl::Status status = attempt(); !status.ok(); status = attempt()) {
        KNASTER_RETURN_IF_ERROR(account_->AwaitRestart(status));
        ++restarts_;
      }
      return absl::OkStatus();
    }

    // Gives everything back once it is told to. False if it never is.
    bool Yield() {
      while (stop_.Check().ok()) std::this_thread::yield();
      memory_.Release(memory_.bytes());
      return !absl::IsDeadlineExceeded(stop_.Check());
    }

    Account& account() { return *account_; }
    uint64_t restarts() const { return restarts_; }

   private:
    server::Stop stop_{absl::Now() + absl::Seconds(20)};
    const std::shared_ptr<Account> account_;
    Reservation memory_;
    std::atomic<uint64_t> restarts_ = 0;
  };

  MemoryBudget budget_{kSteps * kStep, "ask for less"};
  std::unique_ptr<MemoryArbiter> arbiter_;
  std::atomic<uint64_t> restarts_ = 0;
};

TEST_F(MemoryArbiterTest, EveryCallThatFitsAloneSucceedsAndEveryOtherIsRefused) {
  Open();
  do {
    Stress(12, 30, [&](Dice& dice) {
      const uint64_t steps = 1 + dice.Below(kSteps + 5);
      const absl::Status status = Run("w", steps);
      EXPECT_EQ(status.code(), steps <= kSteps ? absl::StatusCode::kOk : absl::StatusCode::kResourceExhausted)
          << status;
    });
  } while (restarts_ == 0 && !HasFailure());
  EXPECT_EQ(budget_.used(), 0);
}

TEST_F(MemoryArbiterTest, RunawaysFailNoCallOfAWorkspaceWithinItsShare) {
  Open();
  std::atomic<int> next_workspace = 0;
  Stress(8, 30, [&](Dice& dice) {
    if (dice.Below(3) == 0) {
      EXPECT_THAT(Run("greedy", 2 * kSteps), FailsWith(absl::StatusCode::kResourceExhausted, "memory limit"));
    } else {
      EXPECT_EQ(Run(absl::StrCat(next_workspace++), 1 + dice.Below(kSteps / 4 - 1)), absl::OkStatus());
    }
  });
  EXPECT_EQ(budget_.used(), 0);
}

TEST_F(MemoryArbiterTest, ARecalledCallDoesNotBeginAgainInTheMemoryThatItGaveUp) {
  Open();
  ScriptedCall borrower(*this, "greedy");
  ASSERT_EQ(borrower.Take(kSteps / 2 * kStep), absl::OkStatus());
  std::atomic<bool> uploaded = false;
  const std::jthread lender([&] {
    ScriptedCall upload(*this, "w");
    EXPECT_EQ(upload.Upload(kSteps * kStep), absl::OkStatus());
    uploaded = true;
  });
  ASSERT_TRUE(borrower.Yield());
  EXPECT_EQ(borrower.account().AwaitRestart(absl::CancelledError()), absl::OkStatus());
  EXPECT_TRUE(uploaded);
}

TEST_F(MemoryArbiterTest, AnUploadThatHadToWaitStillRecallsWhatIsBorrowedLater) {
  Open();
  ScriptedCall older(*this, "greedy");
  ASSERT_EQ(older.Take(kSteps / 8 * kStep), absl::OkStatus());
  ScriptedCall upload(*this, "w");
  const std::jthread lender([&] { EXPECT_EQ(upload.Upload(kSteps * kStep), absl::OkStatus()); });
  while (!upload.account().waiting()) std::this_thread::yield();
  EXPECT_EQ(older.Take(kSteps / 4 * kStep), absl::OkStatus());
  EXPECT_TRUE(older.Yield());
}

TEST_F(MemoryArbiterTest, ACallThatKeepsMeetingASmallOneBeginsAgainEverLessOften) {
  Open();
  auto small = std::make_unique<ScriptedCall>(*this, "small");
  ASSERT_EQ(small->Take(1), absl::OkStatus());
  ScriptedCall upload(*this, "w");
  const absl::Time start = absl::Now();
  const std::jthread uploading([&] { EXPECT_EQ(upload.Upload(kSteps * kStep), absl::OkStatus()); });
  while (upload.restarts() < 5 && !HasFailure()) std::this_thread::yield();
  EXPECT_GE(absl::Now() - start, (1 + 2 + 3 + 4) * server::Stop::kPollInterval);
  small.reset();
}

TEST_F(MemoryArbiterTest, AWorkspaceBorrowsNoMoreThanTheMostScratch) {
  Open(kSteps / 2 * kStep);
  EXPECT_THAT(Run("w", kSteps), FailsWith(absl::StatusCode::kResourceExhausted, "--scratch-share"));
  EXPECT_EQ(budget_.peak(), kSteps / 2 * kStep);
  Stress(8, 10, [&](Dice& dice) { EXPECT_EQ(Run("w", 1 + dice.Below(kSteps / 2)), absl::OkStatus()); });
}

}  // namespace
}  // namespace knaster::test
