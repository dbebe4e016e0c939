#include "client/cpp/local_daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "client/cpp/environment.h"

namespace knaster::client {
namespace {

namespace fs = std::filesystem;

constexpr char kProgram[] = "knasterd";
constexpr char kRunfile[] = "knaster/server/knasterd";
constexpr std::string_view kFolderTemplate = "/knaster-XXXXXX";
constexpr std::string_view kSocketName = "/socket";

std::string FindProgram() {
  std::error_code ignored;
  const fs::path self = fs::read_symlink("/proc/self/exe", ignored);
  std::vector<fs::path> candidates = {self.parent_path() / kProgram, fs::path(self.string() + ".runfiles") / kRunfile};
  if (const std::string runfiles = FromVariable("RUNFILES_DIR"); !runfiles.empty()) {
    candidates.push_back(fs::path(runfiles) / kRunfile);
  }
  for (const fs::path& candidate : candidates) {
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return kProgram;
}

// A socket's path has a short limit.
bool CanHoldSocket(std::string_view folder) {
  return folder.starts_with('/') &&
         folder.size() + kFolderTemplate.size() + kSocketName.size() < sizeof(sockaddr_un::sun_path);
}

absl::StatusOr<std::string> MakeFolder() {
  for (const std::string& parent : {FromVariable("TMPDIR"), std::string("/tmp")}) {
    std::string folder = absl::StrCat(parent, kFolderTemplate);
    if (CanHoldSocket(parent) && mkdtemp(folder.data()) != nullptr) return folder;
  }
  return absl::ErrnoToStatus(errno, "cannot make a folder for the private daemon's socket in TMPDIR or /tmp");
}

std::vector<std::string> EnvironmentWith(const std::vector<std::pair<std::string, std::string>>& settings) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const auto& [name, value] : settings) {
    const std::string prefix = name + "=";
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    entries.push_back(prefix + value);
  }
  return entries;
}

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// What the pipe has next: empty at its end, and nothing when the deadline comes first.
std::optional<std::string> ReadSome(int pipe, absl::Time deadline) {
  while (true) {
    const absl::Duration left = std::clamp(deadline - absl::Now(), absl::ZeroDuration(), absl::Minutes(1));
    pollfd readable{.fd = pipe, .events = POLLIN};
    if (poll(&readable, 1, static_cast<int>(absl::ToInt64Milliseconds(left))) > 0) {
      char bytes[256];
      return std::string(bytes, std::max<ssize_t>(read(pipe, bytes, sizeof(bytes)), 0));
    }
    if (absl::Now() >= deadline) return std::nullopt;
  }
}

absl::Status Reap(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) return absl::ErrnoToStatus(errno, "cannot learn how knasterd ended");
  }
  if (WIFSIGNALED(status)) return absl::InternalError(absl::StrCat("knasterd was ended by signal ", WTERMSIG(status)));
  if (WEXITSTATUS(status) == 0) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("knasterd exited with status ", WEXITSTATUS(status)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<LocalDaemon>> LocalDaemon::Start(const LocalDaemonOptions& options) {
  std::unique_ptr<LocalDaemon> daemon(new LocalDaemon);
  KNASTER_ASSIGN_OR_RETURN(daemon->folder_, MakeFolder());
  daemon->address_ = absl::StrCat("unix:", daemon->folder_, kSocketName);
  KNASTER_RETURN_IF_ERROR(daemon->Spawn(options));
  KNASTER_RETURN_IF_ERROR(daemon->AwaitReady(options));
  return daemon;
}

LocalDaemon::~LocalDaemon() { Stop().IgnoreError(); }

absl::Status LocalDaemon::Spawn(const LocalDaemonOptions& options) {
  int input[2] = {-1, -1};
  int output[2] = {-1, -1};
  const bool piped = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0;
  input_ = input[1];
  output_ = output[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const absl::Cleanup release = [&] {
    close(input[0]);
    close(output[1]);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  if (!piped) return absl::ErrnoToStatus(errno, "cannot make pipes for knasterd");

  posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
  if (!options.stderr_path.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, options.stderr_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                     0666);
  }
  // In a session of its own the daemon misses the terminal's Ctrl-C, which is for the owner to act on.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  const std::string program = options.path.empty() ? FindProgram() : options.path;
  std::vector<std::string> arguments = {program, "--listen", address_, "--exit-with-stdin"};
  arguments.insert(arguments.end(), options.flags.begin(), options.flags.end());
  std::vector<std::string> environment = EnvironmentWith(options.environment);
  const int error = posix_spawnp(&pid_, program.c_str(), &actions, &attributes, NullTerminated(arguments).data(),
                                 NullTerminated(environment).data());
  if (error != 0) return absl::ErrnoToStatus(error, absl::StrCat("cannot start ", program));
  running_ = true;
  return absl::OkStatus();
}

absl::Status LocalDaemon::AwaitReady(const LocalDaemonOptions& options) {
  const absl::Time deadline = absl::Now() + options.start_timeout;
  std::string printed;
  while (printed.find('\n') == std::string::npos) {
    const std::optional<std::string> more = ReadSome(output_, deadline);
    if (!more.has_value()) {
      Stop(absl::ZeroDuration()).IgnoreError();
      return absl::DeadlineExceededError(
          absl::StrCat("knasterd was not ready within ", absl::FormatDuration(options.start_timeout)));
    }
    if (more->empty()) break;
    printed += *more;
  }
  if (printed.starts_with("listening on ")) return absl::OkStatus();

  const absl::Status exit = Stop();
  std::ifstream log(options.stderr_path);
  const std::string said(std::istreambuf_iterator<char>(log), {});
  return absl::UnavailableError(absl::StrCat("the private daemon did not start", exit.ok() ? "" : ": ", exit.message(),
                                             said.empty() ? "" : ": ", absl::StripAsciiWhitespace(said)));
}

absl::Status LocalDaemon::Stop(absl::Duration grace) {
  if (input_ >= 0) close(std::exchange(input_, -1));
  if (std::exchange(running_, false)) {
    // The daemon's standard output ends when it does.
    const absl::Time deadline = absl::Now() + grace;
    std::optional<std::string> printed;
    do {
      printed = ReadSome(output_, deadline);
    } while (printed.has_value() && !printed->empty());
    if (!printed.has_value()) kill(pid_, SIGKILL);
    exit_status_ = Reap(pid_);
  }
  if (output_ >= 0) close(std::exchange(output_, -1));
  std::error_code ignored;
  if (!folder_.empty()) fs::remove_all(std::exchange(folder_, ""), ignored);
  return exit_status_;
}

}  // namespace knaster::client
