#include "client/cli/argument_conflicts.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using formats::Quoted;

std::string ConflictInRun(const Arguments& arguments) {
  if (arguments.output == "-") return "-o needs a file, since the program prints to standard output";
  if (arguments.input.starts_with('@') && !arguments.name.empty()) {
    return "--on @NAME changes that image, so --keep has no use; for a copy, fork it first";
  }
  if (!arguments.back_off && (arguments.bans.match_limit.has_value() || arguments.bans.ban_length.has_value())) {
    return "--match-limit and --ban-length need --scheduler backoff";
  }
  for (const std::string& program : arguments.programs) {
    if (!program.starts_with('@')) continue;
    return absl::StrCat("a program is a file; write --on ", program, " to run it on that image");
  }
  return "";
}

bool MakesImage(const Arguments& arguments) {
  const auto is_image = [](const auto& output) { return output.second.starts_with('@'); };
  return !arguments.name.empty() || std::ranges::any_of(arguments.outputs, is_image);
}

const char* OptionThatKeeps(const Arguments& arguments) {
  return arguments.command == Dispatch ? "--out NAME=@BUFFER" : "--keep";
}

std::string ConflictInRetention(const Arguments& arguments) {
  if (arguments.retention.empty()) {
    return arguments.command == Retain ? "--durable, --no-durable, --pin, --no-pin or --expire is required" : "";
  }
  const bool runs_in_place = arguments.command == Run && arguments.input.starts_with('@') && !arguments.dry_run;
  if (!MakesImage(arguments) && !runs_in_place) {
    return absl::StrCat("--durable, --pin and --expire need an image to keep; pass ", OptionThatKeeps(arguments));
  }
  if (arguments.retention.durable.value_or(false) && arguments.global.server.empty()) {
    return "--durable needs a server, since a private daemon keeps nothing; run knasterd --data-dir DIR, and pass "
           "--server";
  }
  return "";
}

}  // namespace

std::string Conflict(const Arguments& arguments) {
  const auto dashes = [](const Assignments& files) {
    return std::ranges::count(files, "-", &Assignments::value_type::second);
  };
  if (int{arguments.input == "-"} + int{arguments.merge == "-"} + int{arguments.cost_file == "-"} +
          int{arguments.add_file == "-"} + int{arguments.remove_file == "-"} + dashes(arguments.inputs) +
          std::ranges::count(arguments.programs, "-") >
      1) {
    return "only one input can be standard input";
  }
  std::set<std::string_view> targets;
  for (const auto& [buffer, target] : arguments.outputs) {
    if (!targets.insert(target).second) return absl::StrCat("--out names ", Quoted(target), " twice");
  }
  if (arguments.command == Edit && arguments.add_file.empty() && arguments.remove_file.empty()) {
    return "--add or --remove is required";
  }
  if (arguments.command == Canonicalize && arguments.output == "-") {
    return "-o needs a file, since the rewrites go to standard output";
  }
  if (arguments.input.starts_with('@') &&
      (arguments.command == Upload || arguments.command == Import || arguments.command == Explode)) {
    return absl::StrCat("this command reads a file, not an image; write ./", arguments.input,
                        " for a file of that name");
  }
  if (arguments.undirected && arguments.input.starts_with('@')) {
    return "--undirected says how to read a file; pass it to upload instead";
  }
  if (arguments.command == MoveWorkspace && arguments.global.server.empty()) {
    return "--server is required, to name the daemon that has the workspace";
  }
  const bool asks_a_server = arguments.command == Health || arguments.command == Calls || arguments.command == Cancel;
  if (asks_a_server && arguments.global.server.empty()) return "--server is required";
  if (arguments.replace && !MakesImage(arguments)) {
    return absl::StrCat("--replace needs an image to keep; pass ", OptionThatKeeps(arguments));
  }
  if (std::string conflict = ConflictInRetention(arguments); !conflict.empty()) return conflict;
  return arguments.command == Run ? ConflictInRun(arguments) : "";
}

}  // namespace knaster::cli
