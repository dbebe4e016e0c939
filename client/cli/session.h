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
#include "client/cli/temporary_images.h"
#include "client/cpp/client.h"
#include "client/cpp/local_daemon.h"
#include "client/formats/input.h"
#include "client/formats/output.h"

namespace knaster::cli {

class Session {
 public:
  explicit Session(const GlobalArguments& arguments) : arguments_(arguments), progress_(!arguments.quiet) {}

  // Read files before connecting: until then there is nothing to clean up, and Ctrl-C acts at once.
  absl::StatusOr<formats::Input> Read(const std::string& path, bool verbatim = false);
  formats::ReadOptions ReadOptions(const Arguments& arguments);

  // Starts the private daemon, if there is to be one.
  absl::Status Connect();
  const client::Client& client() const { return *client_; }
  client::CallOptions CallOptions();
  // For an image that lasts until the command ends. Messages call it by the name of its file.
  Temporary TemporaryImageFor(std::string_view file);
  // Whether an image of this name is still there after the command.
  bool Outlives(const std::string& image) const;
  // Call it as soon as a change is made, so that a later failure does not pass for a failure of the change.
  void NoteChange(const client::ImageInfo& image);

  // Writes a command's result, last. The daemon is let go first, since a pager may keep us waiting for long.
  absl::Status Print(absl::FunctionRef<void(formats::Output&)> write);
  // The same into an output that had to be opened before a change.
  absl::Status PrintInto(formats::Output& output, absl::FunctionRef<void(formats::Output&)> write);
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
  // The parts of a failure's message.
  std::string Explain(const absl::Status& status) const;
  std::string Advice(const absl::Status& status) const;
  std::string ChangesMade() const;

  const GlobalArguments& arguments_;
  ProgressBar progress_;
  client::Cancellation cancellation_;
  std::optional<Interrupts> interrupts_;
  std::unique_ptr<client::LocalDaemon> daemon_;
  std::unique_ptr<client::Client> client_;
  std::unique_ptr<TemporaryImages> temporaries_;
  // A temporary image, and its file.
  std::vector<std::pair<std::string, std::string>> aliases_;
  // The temporary images that were gone at the end.
  std::vector<std::string> missing_;
  // As in `"calls" is at version 2`.
  std::vector<std::string> changes_;
};

// Opens the destination of anything but a table. That is never a .csv, since nothing could escape its formulas.
absl::StatusOr<std::unique_ptr<formats::Output>> OpenOutput(const std::string& path);

// That of a table which goes to this file.
absl::StatusOr<char> RegionSeparatorFor(const std::string& path);

// As in "1 row" and "2 rows".
std::string Count(uint64_t count, std::string_view noun);

}  // namespace knaster::cli
