// The command line, parsed. `knaster COMMAND --help` says what each field means.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/cpp/call.h"
#include "client/cpp/retention.h"
#include "client/cpp/rules.h"
#include "client/formats/format.h"

namespace knaster::cli {

class Session;

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// The command always sends these, so that its help is true of any server.
inline constexpr uint64_t kDefaultMatchLimit = 1000;
inline constexpr uint64_t kDefaultBanLength = 5;

struct GlobalArguments {
  std::string server;
  std::string workspace;
  // The environment's TLS settings, token and device, and the flags over them.
  client::ConnectOptions access = client::ConnectOptions::FromEnvironment();
  std::string backend = "auto";
  std::optional<uint32_t> threads;
  std::string memory_limit;
  absl::Duration timeout = absl::InfiniteDuration();
  bool quiet = false;
};

// The NAME=VALUE pairs of an option.
using Assignments = std::map<std::string, std::string>;

// Each command reads the fields that it declares.
struct Arguments {
  absl::Status (*command)(Session&, const Arguments&) = nullptr;
  GlobalArguments global;

  // A file, `-` or `@name`.
  std::string input;
  std::optional<formats::Format> format;
  std::optional<bool> header;
  bool undirected = false;
  std::string output;

  // Resident images.
  std::string name;
  std::string new_name;
  std::vector<std::string> names;
  client::RetentionChange retention;
  bool replace = false;
  bool keep_version = false;

  std::string call_id;

  // Where a workspace goes.
  client::ConnectOptions destination;
  bool copy_only = false;
  bool overwrite = false;

  std::string merge;
  std::optional<uint64_t> max_rounds;

  std::vector<std::string> programs;
  std::string fact_directory;
  client::SaturationLimits limits;
  bool back_off = false;
  client::BackOff bans;
  bool dry_run = false;
  bool progress = false;
  bool rule_progress = false;
  bool plans = false;
  std::string pattern;
  std::optional<uint64_t> max_matches;

  // The roots to extract, or the classes to draw around.
  std::vector<std::string> classes;
  bool dag = false;
  bool terms = false;
  std::optional<uint64_t> variants;
  std::string cost_file;
  std::map<std::string, double> op_costs;

  std::vector<std::string> from;
  std::string to;
  std::vector<std::string> kinds;
  std::optional<uint32_t> dense_threshold_pct;
  std::optional<uint32_t> max_depth;
  bool backward = false;
  bool matched_calls = false;
  bool each = false;
  std::vector<std::string> sinks;
  bool counts = false;
  bool table = false;

  std::string add_file;
  std::string remove_file;
  bool ignore_missing = false;
  std::optional<uint64_t> expected_version;
  std::string request_id;

  bool omit_csr = false;

  // Each of these two holds NODE:FACT texts.
  std::vector<std::string> seeds;
  std::vector<std::string> why;
  std::vector<std::string> nodes;
  std::optional<bool> unbalanced_returns;
  bool with_zero = false;
  bool count_only = false;
  bool fold_calls = false;
  bool moves = false;

  bool sort_only = false;

  Assignments inputs;
  Assignments outputs;
  Assignments lengths;
  Assignments parameters;
  std::optional<std::array<uint32_t, 3>> grid;
  std::string until_zero;
  std::optional<uint64_t> max_passes;
  std::optional<uint32_t> loop_budget;
  bool in_place = false;
  bool cuda_source = false;
  bool ptx = false;
};

// The arguments, or the exit status once help or a usage error has been printed.
std::variant<Arguments, int> ParseArguments(int argc, char** argv);

}  // namespace knaster::cli
