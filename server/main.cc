#include <openssl/crypto.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "absl/log/initialize.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/heap.h"
#include "server/daemon.h"
#include "server/exit_status.h"

namespace {

// Calls in progress can then only report their errors.
constexpr absl::Duration kGraceAfterFault = absl::Seconds(1);
// gRPC closes a connection with its last call. A client that is still writing then sees a broken pipe, and never reads
// the error that names the fault.
constexpr absl::Duration kTimeToReadFault = absl::Milliseconds(250);

// In one write, so that no line of the log can land inside it.
void Say(std::string_view message) { std::cerr << absl::StrCat("knasterd: ", message, "\n"); }

// Blocks the signals that the daemon acts on, in every thread started later, and returns a descriptor that reports
// them.
int WatchSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // A limit on the size of files then fails one write, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

// Returns the grace that calls in progress get.
absl::Duration WaitForEnd(int signals, const knaster::server::Options& options, knaster::server::Daemon& daemon) {
  std::array<pollfd, 2> watched = {{{signals, POLLIN, 0}, {options.exit_with_stdin ? STDIN_FILENO : -1, POLLIN, 0}}};
  while (true) {
    if (poll(watched.data(), watched.size(), -1) <= 0) continue;
    if (signalfd_siginfo signal{}; watched[0].revents != 0) {
      if (read(signals, &signal, sizeof signal) <= 0 || signal.ssi_signo != SIGHUP) return options.drain_time;
      daemon.Reread();
      continue;
    }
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
  knaster::FixHeapThresholdsForStreams();
  // gRPC's threads outlive main, and would race with OpenSSL's clean-up. Its configuration would come from the folder
  // that it was built in, which on this host may be anybody's.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  // The driver would keep what it compiles for one workspace, and give it to another.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has begun.
  if (!options->exit_with_stdin) setenv("CUDA_CACHE_DISABLE", "1", /*replace=*/1);
  const int signals = WatchSignals();

  auto daemon = knaster::server::Daemon::Start(*options, [] { kill(getpid(), SIGTERM); });
  if (!daemon.ok()) {
    Say(daemon.status().message());
    return knaster::server::kCannotStart;
  }
  for (const std::string& line : (*daemon)->report()) Say(line);
  std::cout << "listening on " << (*daemon)->address() << '\n' << std::flush;
  const absl::Duration grace = WaitForEnd(signals, *options, **daemon);
  if (!(*daemon)->fault().ok()) absl::SleepFor(kTimeToReadFault);
  (*daemon)->Shutdown((*daemon)->fault().ok() ? grace : std::min(grace, kGraceAfterFault));
  const absl::Status fault = (*daemon)->fault();
  daemon->reset();
  if (fault.ok()) return 0;
  // Otherwise the log has said it, or tried to, and standard error may be full.
  if (options->log_level == knaster::server::LogLevel::kOff) {
    Say(absl::StrCat("the GPU has failed, and only a new process can use it again: ", fault.message()));
  }
  return knaster::server::kDeviceFault;
}
