// Turns Ctrl-C, SIGTERM and SIGHUP into a cancellation, so that a command can clean up before it dies of the signal.
// A second signal, or a cleanup that takes too long, ends the process at once.
#pragma once

#include <csignal>
#include <thread>

#include "client/cpp/call.h"

namespace knaster::cli {

class Interrupts {
 public:
  // Must come before any other thread is started, since threads inherit their mask of signals.
  explicit Interrupts(client::Cancellation& cancellation);
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  // Does not return if a signal came.
  ~Interrupts();

 private:
  void Watch(client::Cancellation& cancellation);

  sigset_t signals_{};
  int received_ = 0;
  std::thread watcher_;
};

}  // namespace knaster::cli
