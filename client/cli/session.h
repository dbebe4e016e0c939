// What one run of a command needs: its files, its daemon, its messages, and cleaning up after it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cli/interrupts.h"
#include "client/cli/progress_bar.h"
#include "client/cpp/client.h"
#include "client/cpp/local_daemon.h"
#include "client/formats/input.h"
#include "client/formats/output.h"

namespace knaster::cli {

// Removes the temporary image of a command that was killed. One that is only suspended may come back days later.
inline constexpr client::RetentionChange kTemporary = {.expiry_seconds = 7 * 24 * 3600};

class Session {
 public:
  explicit Session(const GlobalArguments& arguments) : arguments_(arguments), progress_(!arguments.quiet) {}

  // Read files before connecting: until then there is nothing to clean up, and Ctrl-C acts at once.
  absl::StatusOr<formats::Input> Read(const std::string& path, bool verbatim = false);
  formats::ReadOptions ReadOptions(bool header);

  // Starts the private daemon, if there is to be one.
  absl::Status Connect();
  const client::Client& client() const { return *client_; }
  client::CallOptions CallOptions();
  // A fresh name for an image that lasts until the command ends, to be made with kTemporary. Messages call it by the
  // name of its file.
  std::string TemporaryImageFor(std::string_view file);

  // Writes a command's result, last. The daemon is let go first, since a pager may keep us waiting for long.
  absl::Status Print(absl::FunctionRef<void(formats::Output&)> write, const std::string& path = "-");
  // Commits, unless the command was interrupted.
  absl::Status Commit(formats::Output& output);

  // These go to standard error.
  void Say(std::string_view message);
  void Report(std::string_view outcome, const client::Statistics& statistics);
  void WarnIfPrivate(std::string_view image);
  ProgressBar& progress() { return progress_; }

  // Cleans up, explains a failure, and returns the exit status.
  int Finish(const absl::Status& status);

 private:
  absl::Status StartPrivateDaemon();
  absl::Status CheckServer();
  absl::Status ChooseDevice();
  void Disconnect();
  // The end of a failure's message.
  std::string Advice(const absl::Status& status) const;

  const GlobalArguments& arguments_;
  ProgressBar progress_;
  client::Cancellation cancellation_;
  std::optional<Interrupts> interrupts_;
  std::unique_ptr<client::LocalDaemon> daemon_;
  std::unique_ptr<client::Client> client_;
  // Image and file.
  std::vector<std::pair<std::string, std::string>> temporaries_;
};

// As in "1 row" and "2 rows".
std::string Count(uint64_t count, std::string_view noun);

}  // namespace knaster::cli
