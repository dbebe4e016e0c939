#include "client/cli/interrupts.h"

#include <pthread.h>

namespace knaster::cli {
namespace {

constexpr timespec kCleanupTime = {.tv_sec = 10};

// Tells the watcher to stop. Nothing else here uses it.
constexpr int kStopSignal = SIGUSR2;

void DieOf(int signal) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
}

}  // namespace

Interrupts::Interrupts(client::Cancellation& cancellation) {
  sigemptyset(&signals_);
  sigaddset(&signals_, kStopSignal);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // What the parent has us ignore, as nohup does, stays ignored.
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&signals_, signal);
  }
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  watcher_ = std::thread([this, &cancellation] { Watch(cancellation); });
}

Interrupts::~Interrupts() {
  pthread_kill(watcher_.native_handle(), kStopSignal);
  watcher_.join();
  if (received_ != 0) DieOf(received_);
  pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
}

void Interrupts::Watch(client::Cancellation& cancellation) {
  int signal = 0;
  if (sigwait(&signals_, &signal) != 0 || signal == kStopSignal) return;
  received_ = signal;
  cancellation.Cancel();
  if (sigtimedwait(&signals_, nullptr, &kCleanupTime) != kStopSignal) DieOf(signal);
}

}  // namespace knaster::cli
