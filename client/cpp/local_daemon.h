// A private knasterd on a Unix socket in a temporary folder that only this user can enter.
//
// The daemon reads a pipe from its owner and shuts down when that closes, so it ends with the owner, even one that is
// killed. A child that the owner forks without exec shares the pipe. Not thread-safe.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace knaster::client {

struct LocalDaemonOptions {
  // The program. When empty, it is looked for beside the running program, in Bazel's runfiles, and then on PATH.
  std::string path;
  // Such as {"--backend", "cpu"}.
  std::vector<std::string> flags;
  // Names and values, set on top of the owner's environment.
  std::vector<std::pair<std::string, std::string>> environment;
  // A file for the daemon's standard error. When empty, it shares the owner's.
  std::string stderr_path;
  absl::Duration start_timeout = absl::Minutes(2);
};

class LocalDaemon {
 public:
  // Returns when the daemon is ready for calls.
  static absl::StatusOr<std::unique_ptr<LocalDaemon>> Start(const LocalDaemonOptions& options = {});

  LocalDaemon(const LocalDaemon&) = delete;
  LocalDaemon& operator=(const LocalDaemon&) = delete;
  ~LocalDaemon();

  // For ConnectOptions.
  const std::string& address() const { return address_; }
  pid_t pid() const { return pid_; }

  // Shuts the daemon down, and kills it after `grace`. OK when it exited with status 0, now or earlier.
  absl::Status Stop(absl::Duration grace = absl::Seconds(10));

 private:
  LocalDaemon() = default;

  absl::Status Spawn(const LocalDaemonOptions& options);
  absl::Status AwaitReady(const LocalDaemonOptions& options);

  std::string folder_;
  std::string address_;
  pid_t pid_ = -1;
  bool running_ = false;
  absl::Status exit_status_;
  // Our ends of the daemon's standard input and output.
  int input_ = -1;
  int output_ = -1;
};

}  // namespace knaster::client
