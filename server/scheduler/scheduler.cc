#include "server/scheduler/scheduler.h"

#include <pthread.h>

#include "absl/log/check.h"

namespace knaster::server {
namespace {

constexpr absl::Duration kWatchInterval = absl::Milliseconds(20);
// A thread that wakes only to look at a clock or a flag uses less than one part in this many of a processor.
constexpr int kSleeperShare = 50;

}  // namespace

Scheduler::Load Scheduler::load() const {
  const absl::MutexLock lock(mutex_);
  const auto queued = static_cast<uint32_t>(fresh_.waiting.size() + long_.waiting.size());
  return {jobs_ - queued, queued};
}

absl::Status Scheduler::Begin(Job& job) {
  const absl::MutexLock lock(mutex_);
  ++jobs_;
  absl::Status status = WaitIn(fresh_, job);
  if (!status.ok()) --jobs_;
  return status;
}

absl::Status Scheduler::Continue(Job& job) {
  const absl::MutexLock lock(mutex_);
  GiveUpTurn(job);
  return WaitIn(long_, job);
}

void Scheduler::End(Job& job) {
  const absl::MutexLock lock(mutex_);
  GiveUpTurn(job);
  --jobs_;
}

absl::Status Scheduler::WaitIn(Lane& lane, Job& job) {
  lane.waiting.push_back(&job);
  Admit(lane);
  const auto admitted = [&] { return job.lane_ != nullptr; };
  while (!mutex_.AwaitWithTimeout(absl::Condition(&admitted), kWatchInterval)) {
    if (absl::Status status = job.stop_.Check(); !status.ok()) {
      lane.waiting.remove(&job);
      return status;
    }
    TakeTurnsOfSleepers(lane);
    job.stop_.DoChore(mutex_);
  }
  job.slice_end_ = absl::Now() + limits_.slice;
  job.watched_since_ = absl::InfinitePast();
  return absl::OkStatus();
}

void Scheduler::GiveUpTurn(Job& job) {
  Lane* lane = std::exchange(job.lane_, nullptr);
  if (lane == nullptr) return;
  lane->running.remove(&job);
  Admit(*lane);
}

void Scheduler::Admit(Lane& lane) {
  while (!lane.waiting.empty() && lane.running.size() < lane.turns) {
    Job& job = *lane.waiting.front();
    job.lane_ = &lane;
    // It is not watched before it has woken.
    job.watched_since_ = absl::InfiniteFuture();
    lane.running.splice(lane.running.end(), lane.waiting, lane.waiting.begin());
  }
}

void Scheduler::TakeTurnsOfSleepers(Lane& lane) {
  const absl::Time now = absl::Now();
  for (auto next = lane.running.begin(); next != lane.running.end();) {
    Job& job = **next++;
    const absl::Duration watched = now - job.watched_since_;
    if (watched < limits_.patience) continue;
    const absl::Duration time = job.ProcessorTime();
    const bool sleeps =
        watched != absl::InfiniteDuration() && time - job.time_when_watched_ < limits_.patience / kSleeperShare;
    job.watched_since_ = now;
    job.time_when_watched_ = time;
    if (sleeps) GiveUpTurn(job);
  }
}

Job::Job(const Stop& stop) : stop_(stop) { CHECK_EQ(pthread_getcpuclockid(pthread_self(), &processor_clock_), 0); }

absl::StatusOr<Hold> Job::TakeTurn(Scheduler& scheduler) {
  CHECK(scheduler_ == nullptr);
  if (absl::Status status = scheduler.Begin(*this); !status.ok()) return status;
  scheduler_ = &scheduler;
  return Hold([this] { std::exchange(scheduler_, nullptr)->End(*this); });
}

absl::Status Job::Poll() {
  if (absl::Status status = stop_.Check(); !status.ok()) return status;
  // The other threads of a launch are shared with other jobs.
  if (std::this_thread::get_id() != thread_ || scheduler_ == nullptr) return absl::OkStatus();
  stop_.DoChore();
  const absl::Time now = absl::Now();
  if (now < slice_end_) return absl::OkStatus();
  absl::Status status = scheduler_->Continue(*this);
  paused_ += absl::Now() - now;
  return status;
}

absl::Duration Job::ProcessorTime() const {
  timespec time{};
  clock_gettime(processor_clock_, &time);
  return absl::DurationFromTimespec(time);
}

}  // namespace knaster::server
