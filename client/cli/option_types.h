// The kinds of values that options take, and how each is checked. Only for arguments.cc.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/arguments.h"
#include "client/formats/dialect.h"
#include "client/formats/op_costs.h"
#include "client/formats/text.h"

namespace knaster::cli {

// Adds an option whose value `store` checks and keeps. It returns a complaint, or an empty string.
inline CLI::Option* AddValue(CLI::App& app, const std::string& flag, const std::string& type, const std::string& help,
                             const std::function<std::string(const std::string&)>& store) {
  const auto store_all = [flag, store](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      const std::string complaint = formats::IsUtf8(value) ? store(value) : "is not UTF-8 text";
      if (!complaint.empty()) throw CLI::ValidationError(flag, absl::StrCat(formats::Quoted(value), " ", complaint));
    }
    return true;
  };
  return app.add_option(flag, CLI::callback_t(store_all), help)->type_name(type);
}

// Always decimal, where CLI11 would read 010 as 8.
template <typename T>
CLI::Option* AddNumber(CLI::App& app, const std::string& flag, const std::string& help, std::optional<T>& number,
                       T least = 0, T most = std::numeric_limits<T>::max()) {
  return AddValue(app, flag, "N", help, [&number, least, most](const std::string& text) {
    T value = 0;
    const bool valid = absl::SimpleAtoi(text, &value) && value >= least && value <= most;
    number = value;
    return valid ? "" : absl::StrCat("is not a whole number from ", least, " to ", most);
  });
}

inline CLI::Option* AddList(CLI::App& app, const std::string& flag, const std::string& type, const std::string& help,
                            std::vector<std::string>& items) {
  const auto store = [&items](const std::string& text) {
    formats::FieldSplitter splitter({.separator = ',', .stated = true});
    std::vector<std::string_view> fields;
    if (!splitter.Split(text, fields)) return "has a quote that is not closed, or text after a closing one";
    if (fields.empty() || std::ranges::count(fields, "") > 0) return "has an empty item";
    items.insert(items.end(), fields.begin(), fields.end());
    return "";
  };
  return AddValue(app, flag, type, help, store)->take_all();
}

// A tab may stand for the colon, as it does in the output.
inline CLI::Option* AddNodeFacts(CLI::App& app, const std::string& flag, const std::string& help,
                                 std::vector<std::string>& pairs) {
  const auto store = [&pairs](const std::string& text) {
    pairs.push_back(text);
    return text.find_first_of(":\t") == std::string::npos ? "is not NODE:FACT" : "";
  };
  return AddValue(app, flag, "NODE:FACT", help, store)->take_all();
}

inline void AddProblemOptions(CLI::App& command, Arguments& arguments) {
  command.add_flag("--backward", arguments.backward, "A dataflow problem's facts travel against the edges");
  command.add_flag("--unbalanced-returns,!--no-unbalanced-returns", arguments.unbalanced_returns,
                   "Facts return from a seed's procedure into all its callers");
}

inline void AddAssignments(CLI::App& app, const std::string& flag, const std::string& type, const std::string& help,
                           Assignments& assignments, bool are_lengths = false) {
  AddValue(app, flag, type, help, [&assignments, type, are_lengths](const std::string& text) -> std::string {
    const std::pair<std::string, std::string> pair = absl::StrSplit(text, absl::MaxSplits('=', 1));
    uint32_t length = 0;
    if (pair.first.empty() || pair.second.empty() || pair.second == "@" ||
        (are_lengths && !absl::SimpleAtoi(pair.second, &length))) {
      return absl::StrCat("is not ", type);
    }
    return assignments.insert(pair).second ? "" : "repeats a name";
  })->take_all();
}

inline std::string StoreGrid(std::string_view text, std::array<uint32_t, 3>& grid) {
  const std::vector<std::string_view> sizes = absl::StrSplit(text, absl::ByAnyChar(",x"));
  grid = {1, 1, 1};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (axis == grid.size() || !absl::SimpleAtoi(sizes[axis], &grid[axis]))
      return "is not one to three whole numbers, as in 64,64";
  }
  return "";
}

inline std::string StoreTime(const std::string& text, absl::Duration& time) {
  const bool valid = absl::ParseDuration(text, &time) || absl::ParseDuration(text + "s", &time);
  return valid && time > absl::ZeroDuration() ? "" : "is not a time such as 30, 500ms or 2m";
}

// An op may have an equals sign in its name.
inline std::string StoreOpCost(std::string_view text, std::map<std::string, double>& costs) {
  const size_t equals = text.rfind('=');
  const std::optional<double> cost = formats::ParseCost(text.substr(equals + 1));
  if (equals == std::string_view::npos || !cost.has_value()) return "is not OP=COST, with a number from 0 up or inf";
  return costs.emplace(text.substr(0, equals), *cost).second ? "" : "repeats an op";
}

// Where only an image can be meant, the @ is optional.
inline std::string StoreImageName(std::string_view text, std::string& name) {
  name = absl::StripPrefix(text, "@");
  return name.empty() ? "is not a name" : "";
}

inline CLI::Option* AddImageName(CLI::App& app, const std::string& flag, const std::string& help, std::string& name) {
  return AddValue(app, flag, flag.starts_with('-') ? "NAME" : "", help,
                  [&name](const std::string& text) { return StoreImageName(text, name); });
}

// `names` lists those that `takes` accepts, less their other spellings.
inline void AddFormat(CLI::App& app, const std::string& names, bool (*takes)(formats::Format), Arguments& arguments) {
  AddValue(app, "--format", "F", names + " (default: as the file or its name says)",
           [&arguments, names, takes](const std::string& text) {
             const auto format = formats::FormatsByName().find(absl::AsciiStrToLower(text));
             if (format == formats::FormatsByName().end() || !takes(format->second)) return "is not one of " + names;
             arguments.format = format->second;
             return std::string();
           });
}

inline void AddInput(CLI::App& command, const std::string& name, const std::string& help, Arguments& arguments) {
  command.add_option(name, arguments.input, help)->required()->type_name("");
}

inline void AddHeader(CLI::App& command, Arguments& arguments) {
  command.add_flag_function(
      "--header,!--no-header", [&arguments](int64_t count) { arguments.header = count > 0; },
      "Whether the first row of the table is a header, whatever it says");
}

// For a command whose only table is a file of an option.
inline void AddTableOptions(CLI::App& command, Arguments& arguments) {
  AddFormat(command, "csv, tsv, pipes, blanks or arrows", formats::IsDialect, arguments);
  AddHeader(command, arguments);
}

inline void AddUndirected(CLI::App& command, Arguments& arguments) {
  command.add_flag("--undirected", arguments.undirected, "Let each edge of the file lead both ways");
}

inline void AddTimeAndMemoryLimits(CLI::App& command, client::SaturationLimits& limits) {
  AddValue(command, "--max-time", "TIME", "Stop after this long, such as 30, 500ms or 2m",
           [&](const std::string& text) {
             absl::Duration time;
             std::string complaint = StoreTime(text, time);
             limits.max_seconds = absl::ToDoubleSeconds(time);
             return complaint;
           });
  AddNumber(command, "--max-memory", "Stop before the device holds more, such as 2GiB", limits.max_memory_bytes)
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE");
}

// No flag takes a token itself, since every user of the machine can see a command line. `prefix` begins each flag.
inline void AddAccessOptions(CLI::App& app, const std::string& prefix, const std::string& peer,
                             client::ConnectOptions& access) {
  const auto tls = [&access]() -> client::TlsOptions& {
    return access.tls.has_value() ? *access.tls : access.tls.emplace();
  };
  const auto add_tls = [&](const char* flag, const char* type, const std::string& help,
                           std::string client::TlsOptions::* field) {
    app.add_option_function<std::string>(
           prefix + flag, [=](const std::string& text) { tls().*field = text; }, help)
        ->type_name(type);
  };
  app.add_flag_callback(prefix + "tls", tls,
                        absl::StrCat("Connect to the ", peer, " with TLS. Each ", prefix, "tls option implies it"));
  add_tls("tls-ca", "FILE", absl::StrCat("Who vouches for the ", peer, " (default: the system's authorities)"),
          &client::TlsOptions::ca_file);
  add_tls("tls-cert", "FILE", "A client certificate", &client::TlsOptions::certificate_file);
  add_tls("tls-key", "FILE", "Its private key", &client::TlsOptions::key_file);
  add_tls("tls-server-name", "NAME", absl::StrCat("The name in the ", peer, "'s certificate (default: its host)"),
          &client::TlsOptions::server_name);
  app.add_option(prefix + "token-file", access.token_file, absl::StrCat("Holds a token for the ", peer))
      ->type_name("FILE");
  app.add_flag(prefix + "insecure", access.insecure, "Allow a token to travel without TLS beyond loopback");
}

inline std::string StoreDevice(std::string_view text, std::string& device) {
  device = text;
  const bool numbered =
      absl::ConsumePrefix(&text, "cuda:") && !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
  return numbered || device == "cpu" || device == "cuda" ? "" : "is not one of cpu, cuda and cuda:N";
}

// Rounds up to whole seconds, since 0 means never.
inline std::string StoreExpiry(const std::string& text, std::optional<uint32_t>& seconds) {
  seconds = 0;
  if (text == "never") return "";
  const bool in_days = text.ends_with('d');
  absl::Duration time;
  if (!StoreTime(in_days ? text.substr(0, text.size() - 1) + "h" : text, time).empty() ||
      (in_days && text.find_first_not_of("0123456789.") != text.size() - 1)) {
    return "is not a time such as 90, 30m, 12h or 7d, or the word never";
  }
  time = absl::Ceil(time * (in_days ? 24 : 1), absl::Seconds(1));
  if (time > absl::Seconds(std::numeric_limits<uint32_t>::max())) return "is more than 136 years; say never";
  seconds = absl::ToInt64Seconds(time);
  return "";
}

inline void AddRetention(CLI::App& command, client::RetentionChange& retention) {
  command.add_flag("--durable,!--no-durable", retention.durable,
                   "The image survives restarts, as a new one does if knasterd has --data-dir");
  command.add_flag("--pin,!--no-pin", retention.pinned, "The image does not leave its device to make room");
  AddValue(command, "--expire", "TIME", "Delete the image once unused for this long: 30m, 12h, 7d or never",
           [&retention](const std::string& text) { return StoreExpiry(text, retention.expiry_seconds); });
}

// The options of a command that makes an image.
inline void AddNewImageOptions(CLI::App& command, Arguments& arguments) {
  command.add_flag("--replace", arguments.replace, "Replace an image that has the name, whatever its kind");
  AddRetention(command, arguments.retention);
}

// An option's help, with the value that the code starts from.
template <typename T>
std::string WithDefault(std::string_view help, const T& value) {
  return absl::StrCat(help, " (default: ", value, ")");
}

}  // namespace knaster::cli
