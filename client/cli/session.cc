#include "client/cli/session.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

constexpr absl::Duration kCleanupTimeout = absl::Seconds(5);

}  // namespace

absl::StatusOr<formats::Input> Session::Read(const std::string& path, bool verbatim) {
  const auto show = [this](uint64_t done, uint64_t total) { progress_.Update("reading", done, total); };
  return formats::Input::Read(path, {.verbatim = verbatim, .on_progress = show});
}

formats::ReadOptions Session::ReadOptions(bool header) {
  return {.header = header, .warn = [this](const std::string& message) { Say(absl::StrCat("warning: ", message)); }};
}

absl::Status Session::Connect() {
  if (client_ != nullptr) return absl::OkStatus();
  interrupts_.emplace(cancellation_);
  if (arguments_.server.empty()) KNASTER_RETURN_IF_ERROR(StartPrivateDaemon());
  client::ConnectOptions options = daemon_ ? client::ConnectOptions() : arguments_.access;
  options.address = daemon_ ? daemon_->address() : arguments_.server;
  options.workspace = arguments_.workspace;
  options.device.clear();
  options.attempts = 1;
  KNASTER_ASSIGN_OR_RETURN(client::Connection connection, client::Connection::Open(options));
  client_ = std::make_unique<client::Client>(std::move(connection));
  if (daemon_ == nullptr) KNASTER_RETURN_IF_ERROR(CheckServer());
  return ChooseDevice();
}

// A server with a GPU also has its CPU, so --backend must choose as well as check.
absl::Status Session::ChooseDevice() {
  const bool by_backend = arguments_.access.device.empty() && daemon_ == nullptr && arguments_.backend != "auto";
  KNASTER_ASSIGN_OR_RETURN(*client_, client_->OnDevice(by_backend ? arguments_.backend : arguments_.access.device));
  return absl::OkStatus();
}

absl::Status Session::StartPrivateDaemon() {
  std::vector<std::string> flags = {"--backend", arguments_.backend};
  if (arguments_.threads.has_value()) flags.insert(flags.end(), {"--threads", absl::StrCat(*arguments_.threads)});
  if (!arguments_.memory_limit.empty()) flags.insert(flags.end(), {"--memory-limit", arguments_.memory_limit});
  KNASTER_ASSIGN_OR_RETURN(daemon_, client::LocalDaemon::Start({.flags = std::move(flags)}));
  return absl::OkStatus();
}

absl::Status Session::CheckServer() {
  if (arguments_.threads.has_value() || !arguments_.memory_limit.empty()) {
    Say("warning: --threads and --memory-limit set up a private daemon, and do not change a server");
  }
  if (arguments_.backend == "auto") return absl::OkStatus();
  KNASTER_ASSIGN_OR_RETURN(const client::DaemonInfo info, client_->GetInfo(CallOptions()));
  for (const client::DeviceInfo& device : info.devices) {
    if (client::BackendName(device.backend) == arguments_.backend) return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat("the daemon at ", arguments_.server, " has no ", arguments_.backend,
                                                    " device; leave out --backend, or start it with that back end"));
}

client::CallOptions Session::CallOptions() {
  const auto show = [this](const client::Progress& progress) {
    const bool sending = progress.direction == client::Progress::Direction::kSending;
    progress_.Update(sending ? "sending" : "receiving", progress.bytes_done, progress.bytes_total);
  };
  return {.timeout = arguments_.timeout, .cancellation = &cancellation_, .on_progress = show};
}

std::string Session::TemporaryImageFor(std::string_view file) {
  std::random_device random;
  return temporaries_.emplace_back(absl::StrFormat("tmp-%08x%08x", random(), random()), file).first;
}

absl::Status Session::Print(absl::FunctionRef<void(formats::Output&)> write, const std::string& path) {
  Disconnect();
  progress_.Clear();
  // Without a file, nothing is left to clean up, so signals act at once again.
  if (path == "-") interrupts_.reset();
  KNASTER_ASSIGN_OR_RETURN(const auto output, formats::Output::Open(path));
  write(*output);
  return Commit(*output);
}

absl::Status Session::Commit(formats::Output& output) {
  if (cancellation_.cancelled()) return absl::CancelledError("interrupted");
  const absl::Status status = output.Commit();
  // A reader such as `head` has seen all that it wanted.
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

void Session::Say(std::string_view message) {
  progress_.Clear();
  std::cerr << absl::StrCat("knaster: ", formats::Printable(absl::StrReplaceAll(message, temporaries_)), "\n");
}

void Session::Report(std::string_view outcome, const client::Statistics& statistics) {
  if (arguments_.quiet) return;
  const char* why = statistics.moved_to_gpu ? ", moved from cpu" : statistics.chose_cpu ? ", chosen for this job" : "";
  Say(absl::StrFormat("%s (%.3f ms on %s%s%s)", outcome, statistics.run_seconds * 1000,
                      client::BackendName(statistics.backend), why, statistics.cache_hits > 0 ? ", cached" : ""));
}

void Session::WarnIfPrivate(std::string_view image) {
  if (!arguments_.server.empty()) return;
  Say(absl::StrCat("warning: ", formats::Quoted(image),
                   " ends with this command's private daemon; to keep it, run knasterd and pass --server"));
}

void Session::Disconnect() {
  if (client_ != nullptr && daemon_ == nullptr) {
    for (const auto& [image, file] : temporaries_) {
      const absl::Status status = client_->DeleteImage(image, {.call = {.timeout = kCleanupTimeout}}).status();
      if (status.ok() || absl::IsNotFound(status) || absl::IsUnavailable(status)) continue;
      // The upload was then refused too.
      if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status)) continue;
      std::cerr << "knaster: warning: the temporary image " << image << " may be left on the server\n";
    }
  }
  client_.reset();
  daemon_.reset();
}

std::string Session::Advice(const absl::Status& status) const {
  const std::string id = client::RequestIdOf(status);
  if (arguments_.server.empty() || id.empty()) return "";
  if (absl::IsUnauthenticated(status)) return "; give one with --token-file or KNASTER_TOKEN";
  if (absl::IsInternal(status)) return absl::StrCat(" (request ", id, " in the server's log)");
  const auto is_named = [&](const auto& temporary) { return absl::StrContains(status.message(), temporary.first); };
  if (absl::IsPermissionDenied(status) && std::ranges::any_of(temporaries_, is_named)) {
    return "; a file becomes a temporary image, so use a resident one, as in @NAME";
  }
  return "";
}

int Session::Finish(const absl::Status& status) {
  Disconnect();
  progress_.Clear();
  interrupts_.reset();
  if (status.ok()) return EXIT_SUCCESS;
  const bool timed_out = absl::IsDeadlineExceeded(status) && arguments_.timeout != absl::InfiniteDuration();
  Say(timed_out ? absl::StrCat("timed out: the deadline of ", absl::FormatDuration(arguments_.timeout), " was exceeded")
                : absl::StrCat(status.message(), Advice(status)));
  return kExitFailure;
}

std::string Count(uint64_t count, std::string_view noun) {
  if (count == 1) return absl::StrCat("1 ", noun);
  return absl::StrCat(count, " ", noun, noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s");
}

}  // namespace knaster::cli
