#include "client/cli/session.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "client/formats/csv.h"
#include "client/formats/text.h"

namespace knaster::cli {

absl::StatusOr<formats::Input> Session::Read(const std::string& path, bool verbatim) {
  const auto show = [this](uint64_t done, uint64_t total) { progress_.Update("reading", done, total); };
  return formats::Input::Read(path, {.verbatim = verbatim, .on_progress = show});
}

formats::ReadOptions Session::ReadOptions(const Arguments& arguments) {
  return {.format = arguments.format,
          .header = arguments.header,
          .undirected = arguments.undirected,
          .warn = [this](const std::string& message) { Say(absl::StrCat("warning: ", message)); }};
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

Temporary Session::TemporaryImageFor(std::string_view file) {
  if (temporaries_ == nullptr) temporaries_ = std::make_unique<TemporaryImages>(*client_, daemon_ == nullptr);
  Temporary temporary = temporaries_->Add();
  aliases_.emplace_back(temporary.name, file);
  return temporary;
}

bool Session::Outlives(const std::string& image) const {
  const auto is_it = [&](const auto& alias) { return alias.first == image; };
  return !arguments_.server.empty() && !image.empty() && std::ranges::none_of(aliases_, is_it);
}

void Session::NoteChange(const client::ImageInfo& image) {
  if (!Outlives(image.name)) return;
  changes_.push_back(absl::StrCat(formats::Quoted(image.name), " is at version ", image.version));
}

absl::Status Session::Print(absl::FunctionRef<void(formats::Output&)> write) {
  Disconnect();
  progress_.Clear();
  // Without a file, nothing is left to clean up, so signals act at once again.
  interrupts_.reset();
  KNASTER_ASSIGN_OR_RETURN(const auto output, formats::Output::Open("-"));
  return PrintInto(*output, write);
}

absl::Status Session::PrintInto(formats::Output& output, absl::FunctionRef<void(formats::Output&)> write) {
  Disconnect();
  progress_.Clear();
  write(output);
  return Commit(output);
}

absl::Status Session::Commit(formats::Output& output) {
  if (cancellation_.cancelled()) return absl::CancelledError("interrupted");
  const absl::Status status = output.Commit();
  // A reader such as `head` has seen all that it wanted.
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

void Session::Say(std::string_view message) {
  progress_.Clear();
  std::cerr << absl::StrCat("knaster: ", formats::Printable(absl::StrReplaceAll(message, aliases_)), "\n");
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
  if (temporaries_ != nullptr) missing_ = temporaries_->Remove();
  temporaries_.reset();
  client_.reset();
  daemon_.reset();
}

std::string Session::Advice(const absl::Status& status) const {
  const std::string id = client::RequestIdOf(status);
  if (arguments_.server.empty() || id.empty()) return "";
  if (absl::IsUnauthenticated(status)) return "; give one with --token-file or KNASTER_TOKEN";
  if (absl::IsInternal(status)) return absl::StrCat(" (request ", id, " in the server's log)");
  const auto is_named = [&](const auto& temporary) { return absl::StrContains(status.message(), temporary.first); };
  if (absl::IsPermissionDenied(status) && std::ranges::any_of(aliases_, is_named)) {
    return "; a file becomes a temporary image, so use a resident one, as in @NAME";
  }
  return "";
}

std::string Session::Explain(const absl::Status& status) const {
  for (const std::string& image : missing_) {
    if (!absl::IsNotFound(status) || !absl::StrContains(status.message(), image)) continue;
    return absl::StrCat("the temporary image of ", image, " is gone; it expires when the command is suspended for ",
                        TemporaryImages::kExpirySeconds, " seconds, so run the command again");
  }
  // The daemon has deadlines of its own, and its message says which.
  const std::string timed_out =
      absl::StrCat("timed out: the deadline of ", absl::FormatDuration(arguments_.timeout), " was exceeded");
  return absl::StrReplaceAll(status.message(), {{client::kTimedOutMessage, timed_out}}) + Advice(status);
}

std::string Session::ChangesMade() const {
  return changes_.empty() ? "" : absl::StrCat("; the change was made, and ", absl::StrJoin(changes_, " and "));
}

int Session::Finish(const absl::Status& status) {
  Disconnect();
  progress_.Clear();
  // The signal ends the command before the message below.
  if (!status.ok() && cancellation_.cancelled() && !changes_.empty()) Say("interrupted" + ChangesMade());
  interrupts_.reset();
  if (status.ok()) return EXIT_SUCCESS;
  Say(Explain(status) + ChangesMade());
  return kExitFailure;
}

absl::StatusOr<std::unique_ptr<formats::Output>> OpenOutput(const std::string& path) {
  if (!formats::IsCsvPath(path)) return formats::Output::Open(path);
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot write ", path, ": only an edge list or regions can be written as .csv; choose another extension"));
}

absl::StatusOr<char> RegionSeparatorFor(const std::string& path) {
  const std::optional<formats::Format> named = formats::FormatOfExtension(formats::Extension(path));
  if (named != formats::Format::kVcf && named != formats::Format::kGff) return formats::IsCsvPath(path) ? ',' : '\t';
  return absl::InvalidArgumentError(
      absl::StrCat("cannot write ", path, ": regions are written as BED or .csv, not as ", formats::Describe(*named)));
}

std::string Count(uint64_t count, std::string_view noun) {
  if (count == 1) return absl::StrCat("1 ", noun);
  return absl::StrCat(count, " ", noun, noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s");
}

}  // namespace knaster::cli
