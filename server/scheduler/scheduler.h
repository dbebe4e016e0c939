// Shares one device among jobs, so that long ones starve neither short ones nor each other. Thread-safe.
//
// A job begins with a fresh turn. One that outlasts a slice of time is long from then on: it gives that turn up, and
// goes round the long turns with the other long jobs, a slice at a time. It changes turns only when it polls.
//
// So a job may pause while it holds a lock, and those that then block on the lock have turns and do not poll. They
// cannot deadlock, because a job that sleeps loses its turn to one that waits, and queues again when it next polls.
#pragma once

#include <cstdint>
#include <ctime>
#include <list>
#include <thread>

#include "absl/status/statusor.h"
#include "server/scheduler/hold.h"
#include "server/scheduler/stop.h"

namespace knaster::server {

class Job;

class Scheduler {
 public:
  struct Limits {
    uint32_t fresh_turns;
    uint32_t long_turns;
    absl::Duration slice = absl::Milliseconds(50);
    // A job sleeps if its thread has had next to no processor time for this long. Longer than a slice.
    absl::Duration patience = absl::Milliseconds(100);
  };

  struct Load {
    uint32_t running;
    // Those that have not begun, and those that are paused.
    uint32_t queued;
  };

  explicit Scheduler(const Limits& limits)
      : limits_(limits), fresh_{.turns = limits.fresh_turns}, long_{.turns = limits.long_turns} {}

  Load load() const;

 private:
  friend class Job;

  struct Lane {
    const uint32_t turns;
    std::list<Job*> running;
    std::list<Job*> waiting;
  };

  absl::Status Begin(Job& job);
  absl::Status Continue(Job& job);
  void End(Job& job);

  absl::Status WaitIn(Lane& lane, Job& job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void GiveUpTurn(Job& job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Admit(Lane& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void TakeTurnsOfSleepers(Lane& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Limits limits_;
  mutable absl::Mutex mutex_;
  Lane fresh_ ABSL_GUARDED_BY(mutex_);
  Lane long_ ABSL_GUARDED_BY(mutex_);
  uint32_t jobs_ ABSL_GUARDED_BY(mutex_) = 0;
};

// One request's computing. It belongs to the thread that made it, and must outlive its turn.
class Job {
 public:
  explicit Job(const Stop& stop);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // Waits for a fresh turn. The job has at most one such hold at a time, and takes its leases first.
  absl::StatusOr<Hold> TakeTurn(Scheduler& scheduler);

  // The stop check of the job's device. On the job's own thread, and during its turn, it may pause for other jobs.
  absl::Status Poll();

  // How long Poll has paused.
  absl::Duration paused() const { return paused_; }

 private:
  friend class Scheduler;

  absl::Duration ProcessorTime() const;

  const Stop& stop_;
  const std::thread::id thread_ = std::this_thread::get_id();
  clockid_t processor_clock_ = {};
  Scheduler* scheduler_ = nullptr;
  absl::Time slice_end_;
  absl::Duration paused_;

  // The rest is guarded by the scheduler's mutex. Null without a turn.
  Scheduler::Lane* lane_ = nullptr;
  // Since when the job is watched for sleep, and its processor time then.
  absl::Time watched_since_;
  absl::Duration time_when_watched_;
};

}  // namespace knaster::server
