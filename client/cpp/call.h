// What every call takes: where it goes, how long it may run, and how to watch or stop it.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace knaster::client {

// Paths of PEM files, which are read once.
struct TlsOptions {
  // The authorities that may vouch for the daemon. Empty for the system's: those of SSL_CERT_FILE and SSL_CERT_DIR, or
  // without either the bundle of the Linux distribution.
  std::string ca_file;
  // For a daemon that requires a client certificate.
  std::string certificate_file;
  std::string key_file;
  // The name that the daemon's certificate must have, if that is not the host of the address.
  std::string server_name;
};

struct ConnectOptions {
  // From KNASTER_SERVER, KNASTER_TOKEN and the other variables that the `knaster` command obeys. Nothing else in the
  // library reads them.
  static ConnectOptions FromEnvironment();

  // `HOST:PORT`, or `unix:PATH` with the path as it is, not escaped. Empty for the daemon's default address.
  std::string address;
  // Printable ASCII. Empty for the daemon's default workspace.
  std::string workspace;
  // Without it, the connection is plaintext.
  std::optional<TlsOptions> tls;
  // A bearer token, or a file that holds only one and is read once. The file comes first.
  std::string token;
  std::string token_file;
  // Allows a token to travel in plaintext beyond loopback.
  bool insecure = false;
  // Where calls run: `cpu`, `cuda:N`, or `cuda` for any GPU. Empty for where their images are.
  std::string device;
  // How often a call is tried, where that is safe. With 1, changes get no request id but the caller's.
  uint32_t attempts = 5;
};

// The message of DEADLINE_EXCEEDED when a call's own timeout ran out, whichever end noticed first.
inline constexpr char kTimedOutMessage[] = "the call's deadline was exceeded";

// Of a failed call: its id in the daemon's log. Empty if the daemon never answered.
std::string RequestIdOf(const absl::Status& status);
// Of a call that the daemon refused for overload, and so never began: how long to wait before trying again.
std::optional<absl::Duration> RetryDelayOf(const absl::Status& status);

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

  // Not inline: a mutex has another destructor without NDEBUG, which the prebuilt Abseil lacks.
  Cancellation();
  ~Cancellation();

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
  // Covers sending, waiting, computing and receiving, in all attempts. The daemon stops the work when it runs out.
  absl::Duration timeout = absl::InfiniteDuration();
  Cancellation* cancellation = nullptr;
  // Runs on the calling thread after each part of a message that does not travel whole.
  std::function<void(const Progress&)> on_progress;
};

}  // namespace knaster::client
