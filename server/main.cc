#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <iostream>

#include "absl/log/initialize.h"
#include "server/daemon.h"

namespace {

// How long calls in progress get to end after SIGTERM or SIGINT.
constexpr absl::Duration kGrace = absl::Seconds(5);

// Blocks the signals that end the daemon, in every thread started later, and returns a descriptor that reports them.
int WatchSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

// Returns the grace that calls in progress get.
absl::Duration WaitForEnd(int signals, bool watch_stdin) {
  std::array<pollfd, 2> watched = {{{signals, POLLIN, 0}, {watch_stdin ? STDIN_FILENO : -1, POLLIN, 0}}};
  while (true) {
    if (poll(watched.data(), watched.size(), -1) <= 0) continue;
    if (watched[0].revents != 0) return kGrace;
    if (std::array<char, 256> ignored; read(STDIN_FILENO, ignored.data(), ignored.size()) <= 0)
      return absl::ZeroDuration();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const auto parsed = knaster::server::ParseOptions(argc, argv);
  const auto* options = std::get_if<knaster::server::Options>(&parsed);
  if (options == nullptr) return *std::get_if<int>(&parsed);
  absl::InitializeLog();
  const int signals = WatchSignals();

  const auto daemon = knaster::server::Daemon::Start(*options);
  if (!daemon.ok()) {
    std::cerr << "knasterd: " << daemon.status().message() << '\n';
    return 1;
  }
  std::cerr << "knasterd: " << (*daemon)->device_report() << '\n';
  std::cout << "listening on " << (*daemon)->address() << '\n' << std::flush;
  (*daemon)->Shutdown(WaitForEnd(signals, options->exit_with_stdin));
  return 0;
}
