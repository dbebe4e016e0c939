// Concurrent clients that make random calls on a daemon which is killed again and again, and their histories.
#pragma once

#include <atomic>
#include <deque>
#include <random>

#include "absl/synchronization/mutex.h"
#include "client/cpp/client.h"
#include "client/cpp/local_daemon.h"
#include "tests/faults/history.h"

namespace knaster::faults {

// The seed fixes each client's random numbers, but not how the threads and the kills interleave.
class Workload {
 public:
  Workload(uint32_t seed, const std::string& data_dir);

  // Starts the daemon, and kills it while the clients are busy.
  void RunUntilKilled();
  // False if the daemon was ready before the kill.
  bool KillWhileStarting();
  // Starts the daemon, reads every image, and kills it.
  void Audit();

  const std::array<History, kKinds.size()>& histories() const { return histories_; }
  uint64_t evictions() const { return evictions_; }
  uint64_t damaged_files() const { return damaged_files_; }

 private:
  struct Worker {
    std::mt19937 random;
    // The last change, and whether it is to be sent again.
    Kind kind = Kind::kBuffer;
    Request request;
    bool retries = false;
  };

  // What the clients know of a pair of images.
  struct Knowledge {
    // The last version that one saw of each, or 0 if it was gone.
    std::array<uint64_t, 2> versions{};
    // The last version that one saw of each before it went.
    std::array<uint64_t, 2> stale_versions{};
    // The latest changes, which alone are retried or have their ids reused.
    std::deque<Request> recent;
  };

  client::Client Start();
  void Kill();
  void ReadAll(const client::Client& client);
  void Work(const client::Client& client, Worker& worker);
  Request Choose(Worker& worker, Kind kind);
  Request Invent(std::mt19937& random, Kind kind) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Reply Record(const client::Client& client, Kind kind, const Request& request, const client::CallOptions& call = {});

  std::mt19937 random_;
  client::LocalDaemonOptions options_;
  std::unique_ptr<client::LocalDaemon> daemon_;
  absl::Duration start_time_ = absl::Milliseconds(20);
  std::vector<Worker> workers_;
  std::atomic<uint64_t> clock_ = 0;
  std::atomic<bool> killed_ = false;
  uint64_t evictions_ = 0;
  uint64_t damaged_files_ = 0;
  // A dispatch in place that runs out of memory leaves its buffer invalid, which the model has no state for.
  absl::Mutex squeezing_;
  // Guards the histories while the clients run.
  absl::Mutex mutex_;
  std::array<History, kKinds.size()> histories_;
  std::array<Knowledge, kKinds.size()> knowledge_ ABSL_GUARDED_BY(mutex_);
  uint32_t last_token_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace knaster::faults
