// A private daemon on the back end that KNASTER_TEST_BACKEND names, and a client of it.
#pragma once

#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>

#include "client/cpp/client.h"
#include "client/cpp/local_daemon.h"
#include "tests/client/checks.h"

namespace knaster::test {

inline std::string Setting(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): no test sets one.
  return value == nullptr ? otherwise : value;
}

inline std::string TestBackend() { return Setting("KNASTER_TEST_BACKEND", "cpu"); }

// It is left for Stop to reap.
inline bool HasExited(const client::LocalDaemon& daemon) {
  siginfo_t ended{};
  return waitid(P_PID, daemon.pid(), &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0;
}

struct TestDaemon {
  explicit TestDaemon(client::LocalDaemonOptions options = {})
      : process(Must(client::LocalDaemon::Start(OnTestBackend(std::move(options))))),
        client(Must(client::Client::Connect({.address = process->address(), .attempts = 1}))) {
    CHECK_EQ(client::BackendName(Must(client.GetInfo()).devices.at(0).backend), TestBackend());
  }

  static client::LocalDaemonOptions OnTestBackend(client::LocalDaemonOptions options) {
    options.path = Setting("KNASTER_TEST_DAEMON", "");
    if (std::ranges::count(options.flags, "--backend") > 0) return options;
    options.flags.insert(options.flags.end(), {"--backend", TestBackend()});
    return options;
  }

  std::unique_ptr<client::LocalDaemon> process;
  client::Client client;
};

}  // namespace knaster::test
