// What every call takes: where it goes, how long it may run, and how to watch or stop it.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace knaster::client {

struct ConnectOptions {
  // `HOST:PORT` or `unix:PATH`. Empty for the daemon's default address.
  std::string address;
  // Printable ASCII. Empty for the daemon's default workspace.
  std::string workspace;
};

// Stops the calls that were given it, running and future ones alike. Thread-safe. It must outlive those calls.
class Cancellation {
 public:
  // Runs `action` on cancellation, or at once if that has happened, for as long as the subscription lives.
  class Subscription {
   public:
    Subscription(Cancellation& cancellation, std::function<void()> action);
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription();

   private:
    Cancellation& cancellation_;
    std::list<std::function<void()>>::iterator action_;
  };

  void Cancel();
  bool cancelled() const;

 private:
  mutable absl::Mutex mutex_;
  bool cancelled_ ABSL_GUARDED_BY(mutex_) = false;
  std::list<std::function<void()>> actions_ ABSL_GUARDED_BY(mutex_);
};

struct Progress {
  enum class Direction : uint8_t { kSending, kReceiving };

  Direction direction = Direction::kSending;
  uint64_t bytes_done = 0;
  // 0 when unknown. Never less than `bytes_done` otherwise.
  uint64_t bytes_total = 0;
};

struct CallOptions {
  // Covers sending, waiting, computing and receiving. The daemon stops the work when it runs out.
  absl::Duration timeout = absl::InfiniteDuration();
  Cancellation* cancellation = nullptr;
  // Runs on the calling thread after each part of a message that does not travel whole.
  std::function<void(const Progress&)> on_progress;
};

}  // namespace knaster::client
