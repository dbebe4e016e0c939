#include <fcntl.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include <csignal>
#include <new>
#include <variant>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "client/cli/arguments.h"
#include "client/cli/session.h"

int main(int argc, char** argv) {
  // OpenSSL would look for its configuration in the prefix that it was built for, which on this machine may be
  // anybody's. gRPC's threads would race with its clean-up. Only the first call can turn these off.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  // A socket must not get the number of a standard stream that is closed. Writes to these still fail.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_PATH);
  }

  namespace cli = knaster::cli;
  const auto parsed = cli::ParseArguments(argc, argv);
  const auto* arguments = std::get_if<cli::Arguments>(&parsed);
  if (arguments == nullptr) return *std::get_if<int>(&parsed);

  // What gRPC logs also comes back as a status.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  // A closed pipe or a file size limit becomes a failed write, so that cleaning up still happens.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  cli::Session session(arguments->global);
  absl::Status status;
  try {
    status = arguments->command(session, *arguments);
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("out of memory");
  }
  return session.Finish(status);
}
