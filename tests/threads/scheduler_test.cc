// Counters here are relaxed, so that they order nothing that the code under test should.
#include "server/scheduler/scheduler.h"

#include <atomic>
#include <mutex>

#include "gtest/gtest.h"
#include "server/scheduler/keyed_lock.h"
#include "server/scheduler/turns.h"
#include "server/scheduler/workers.h"
#include "tests/threads/stress.h"

namespace knaster::test {
namespace {

using server::Hold;
using server::Job;
using server::Scheduler;
using server::Stop;

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr absl::Duration kNever = absl::InfiniteDuration();

// Fails the test if more than `most` threads are inside at once.
class Room {
 public:
  explicit Room(uint32_t most) : most_(most) {}

  void Visit() {
    EXPECT_LT(inside_.fetch_add(1, kRelaxed), most_);
    std::this_thread::yield();
    inside_.fetch_sub(1, kRelaxed);
    visits_.fetch_add(1, kRelaxed);
  }

  uint32_t visits() const { return visits_; }

 private:
  const uint32_t most_;
  std::atomic<uint32_t> inside_ = 0;
  std::atomic<uint32_t> visits_ = 0;
};

// One in four passes very soon.
absl::Time SomeDeadline(Dice& dice) {
  return dice.Below(4) == 0 ? absl::Now() + absl::Microseconds(dice.Below(500)) : absl::InfiniteFuture();
}

void AwaitLoad(const Scheduler& scheduler, uint32_t running, uint32_t queued) {
  for (auto load = scheduler.load(); load.running != running || load.queued != queued; load = scheduler.load()) {
    absl::SleepFor(absl::Milliseconds(1));
  }
}

TEST(TurnsTest, BoundThoseThatRun) {
  server::Turns turns(3);
  Room room(3);
  Stress(8, 100, [&](Dice& dice) {
    const Stop stop(SomeDeadline(dice));
    if (const absl::StatusOr<Hold> turn = turns.Take(stop); turn.ok()) room.Visit();
  });
  EXPECT_GT(room.visits(), 400);
  EXPECT_EQ(turns.load().running + turns.load().queued, 0);
}

TEST(KeyedLockTest, ExcludesOthersWithTheKey) {
  server::KeyedLock lock;
  std::array<uint32_t, 3> guarded = {};
  std::atomic<uint32_t> taken = 0;
  Stress(8, 100, [&](Dice& dice) {
    const uint32_t key = dice.Below(guarded.size());
    const Stop stop(SomeDeadline(dice));
    const absl::StatusOr<Hold> hold = lock.Take(std::to_string(key), stop);
    if (!hold.ok()) return;
    const uint32_t before = guarded[key];
    std::this_thread::yield();
    guarded[key] = before + 1;
    taken.fetch_add(1, kRelaxed);
  });
  EXPECT_GT(taken, 400);
  EXPECT_EQ(guarded[0] + guarded[1] + guarded[2], taken);
}

TEST(WorkersTest, RunEachTaskThatTheyAcceptOnce) {
  Room room(4);
  std::atomic<uint32_t> accepted = 0;
  {
    server::Workers workers(4);
    Stress(4, 200, [&](Dice& /*dice*/) {
      const absl::Status status = workers.Start([visited = std::make_unique<Room*>(&room)] { (*visited)->Visit(); });
      EXPECT_TRUE(status.ok() || absl::IsResourceExhausted(status)) << status;
      accepted.fetch_add(status.ok(), kRelaxed);
      std::this_thread::yield();
    });
  }
  EXPECT_GE(accepted, 4);
  EXPECT_EQ(room.visits(), accepted);
}

TEST(SchedulerTest, BoundsTheFreshAndTheLongJobsThatCompute) {
  Scheduler scheduler({.fresh_turns = 2, .long_turns = 1, .slice = absl::ZeroDuration(), .patience = kNever});
  Room fresh(2), old(1);
  Stress(8, 40, [&](Dice& dice) {
    const Stop stop(SomeDeadline(dice));
    Job job(stop);
    const absl::StatusOr<Hold> turn = job.TakeTurn(scheduler);
    if (!turn.ok()) return;
    fresh.Visit();
    for (uint32_t waves = dice.Below(5); waves > 0 && job.Poll().ok(); --waves) old.Visit();
  });
  EXPECT_GT(old.visits(), 200);
  EXPECT_EQ(scheduler.load().running + scheduler.load().queued, 0);
}

TEST(SchedulerTest, JobsThatPauseWithALockAllEnd) {
  Scheduler scheduler(
      {.fresh_turns = 1, .long_turns = 1, .slice = absl::ZeroDuration(), .patience = absl::Milliseconds(5)});
  std::mutex mutex;
  uint32_t guarded = 0;
  Stress(4, 4, [&](Dice& dice) {
    const Stop stop;
    Job job(stop);
    const absl::StatusOr<Hold> turn = job.TakeTurn(scheduler);
    for (uint32_t waves = dice.Below(3); waves > 0; --waves) EXPECT_TRUE(job.Poll().ok());
    const std::lock_guard lock(mutex);
    // Another job has to queue meanwhile.
    absl::SleepFor(absl::Milliseconds(2));
    EXPECT_TRUE(job.Poll().ok());
    ++guarded;
  });
  EXPECT_EQ(guarded, 16);
  EXPECT_EQ(scheduler.load().running + scheduler.load().queued, 0);
}

TEST(SchedulerTest, ShortAndLongJobsEndBesideEndlessOnes) {
  Scheduler scheduler({.fresh_turns = 1, .long_turns = 1, .slice = absl::Milliseconds(1), .patience = kNever});
  Stop endless;
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Job job(endless);
      const absl::StatusOr<Hold> turn = job.TakeTurn(scheduler);
      while (turn.ok() && job.Poll().ok()) std::this_thread::yield();
    });
  }
  AwaitLoad(scheduler, 1, 2);
  {
    const Stop stop;
    Job job(stop);
    const absl::StatusOr<Hold> turn = job.TakeTurn(scheduler);
    EXPECT_TRUE(turn.ok());
    for (int slice = 0; slice < 3; ++slice) {
      absl::SleepFor(absl::Milliseconds(2));
      EXPECT_TRUE(job.Poll().ok());
    }
    EXPECT_GT(job.paused(), absl::ZeroDuration());
  }
  endless.Cancel();
  AwaitLoad(scheduler, 0, 0);
}

TEST(SchedulerTest, WaitsCanBeCancelledAndOtherThreadsNeverPause) {
  Scheduler scheduler({.fresh_turns = 1, .long_turns = 1, .slice = absl::ZeroDuration(), .patience = kNever});
  Stop running, waiting;
  Job first(running);
  const absl::StatusOr<Hold> long_turn = first.TakeTurn(scheduler);
  ASSERT_TRUE(first.Poll().ok());
  std::jthread paused([&] {
    Job job(waiting);
    const absl::StatusOr<Hold> turn = job.TakeTurn(scheduler);
    std::jthread([&] { EXPECT_TRUE(job.Poll().ok()); }).join();
    EXPECT_TRUE(absl::IsCancelled(job.Poll()));
  });
  AwaitLoad(scheduler, 1, 1);
  Job second(running);
  const absl::StatusOr<Hold> fresh_turn = second.TakeTurn(scheduler);
  std::jthread queued([&] { EXPECT_TRUE(absl::IsCancelled(Job(waiting).TakeTurn(scheduler).status())); });
  AwaitLoad(scheduler, 2, 2);
  waiting.Cancel();
  AwaitLoad(scheduler, 2, 0);
}

}  // namespace
}  // namespace knaster::test
