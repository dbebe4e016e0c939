#include <csignal>
#include <new>
#include <variant>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "client/cli/arguments.h"
#include "client/cli/session.h"

int main(int argc, char** argv) {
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
