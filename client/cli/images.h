// Between a command's files and resident images.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/arguments.h"
#include "client/cli/session.h"
#include "client/cpp/results.h"
#include "client/formats/interner.h"

namespace knaster::cli {

// Reads the input file in whatever format it has, connects, and makes it the image `arguments.name`.
absl::StatusOr<client::ImageResult> UploadFile(Session& session, const Arguments& arguments);

// Connects and looks an image up.
absl::StatusOr<client::ImageInfo> FindImage(Session& session, const Arguments& arguments, const std::string& name);

// The same for the image that the input names, which must be of this kind.
absl::StatusOr<client::ImageInfo> FindResident(Session& session, const Arguments& arguments, std::string_view kind);

// The resident image that the input names, or a temporary one made from its file. These connect.
absl::StatusOr<client::ImageInfo> OpenEGraph(Session& session, const Arguments& arguments);

struct OpenedGraph {
  client::ImageInfo image;
  // The names of a file's nodes. They stay here, and the temporary image has only numbers.
  std::unique_ptr<formats::Interner> nodes;
};

absl::StatusOr<OpenedGraph> OpenGraph(Session& session, const Arguments& arguments);

struct OpenedProblem {
  client::ImageInfo image;
  // What the file said, if the input is one.
  std::optional<client::DataflowProblem> problem;
};

absl::StatusOr<OpenedProblem> OpenProblem(Session& session, const Arguments& arguments);

// Downloads an e-graph and writes it as JSON.
absl::StatusOr<client::Statistics> SaveEGraph(Session& session, const std::string& name, formats::Output& output);

// The daemon names the field of the request, as in `sources.ids.names[0]: `. A user knows only the input.
absl::Status NamingInput(const Arguments& arguments, const absl::Status& status);

template <typename Result>
absl::StatusOr<Result> NamingInput(const Arguments& arguments, absl::StatusOr<Result> result) {
  if (result.ok()) return result;
  return NamingInput(arguments, result.status());
}

// What the options say of an image that the command makes.
client::Change ChangeOf(const Arguments& arguments);

// The result of a command that made or changed an image.
absl::Status PrintSummary(Session& session, const client::ImageInfo& image);

// For a command with another result: notes the change, and says on standard error what the image replaced.
void NoteKept(Session& session, const std::optional<client::ImageInfo>& image);

// As in "replaced the graph at version 3". Empty when it replaced nothing.
std::string ReplacementBy(const client::ImageInfo& image);

// As in "durable,expire=7d". Empty when none of that holds.
std::string RetentionOf(const client::ImageInfo& image);

// As in "e-graph" and "12 rows, 9 classes".
std::string KindOf(const client::ImageInfo& image);
std::string ContentsOf(const client::ImageInfo& image);

}  // namespace knaster::cli
