#include "server/egglog/syntax/parser.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/egglog/syntax/rule_parser.h"
#include "server/egglog/syntax/type_parser.h"

namespace knaster::egglog {
namespace {

absl::StatusOr<Schedule> ScheduleAt(const Tree& tree, ItemId id, uint32_t depth);

// `ruleset` has one item or none.
absl::StatusOr<Schedule> RunOf(const Tree& tree, Items ruleset, Items rest) {
  Schedule run = {.is_run = true};
  if (!ruleset.empty()) {
    KNASTER_RETURN_IF_ERROR(CheckName(tree, ruleset[0]));
    run.ruleset = ruleset[0];
  }
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(tree, rest));
  for (const Option& option : options) {
    if (option.name != ":until" || run.until.has_value()) return RefuseOption(tree, option, ":until FACT..., once");
    KNASTER_ASSIGN_OR_RETURN(run.until, ParseFacts(tree, option.values));
  }
  return run;
}

absl::StatusOr<Schedule> Sequence(const Tree& tree, Items ids, uint64_t repeats, uint32_t depth) {
  Schedule schedule = {.repeats = repeats};
  for (const ItemId id : ids) {
    KNASTER_ASSIGN_OR_RETURN(schedule.parts.emplace_back(), ScheduleAt(tree, id, depth + 1));
  }
  return schedule;
}

absl::StatusOr<Schedule> ScheduleAt(const Tree& tree, ItemId id, uint32_t depth) {
  if (depth > kDeepestSchedule) {
    return tree.Invalid(id, absl::StrCat("a schedule may be nested at most ", kDeepestSchedule, " deep"));
  }
  if (tree[id].kind == Item::Kind::kSymbol) return Schedule{.is_run = true, .ruleset = id};
  KNASTER_ASSIGN_OR_RETURN(const Call call, CallAt(tree, id, "a schedule"));
  if (call.head == "seq") return Sequence(tree, call.tail, 1, depth);
  if (call.head == "saturate") return Sequence(tree, call.tail, UINT64_MAX, depth);
  if (call.head == "repeat") {
    if (call.tail.empty()) return Usage(tree, call, "NUMBER SCHEDULE...");
    KNASTER_ASSIGN_OR_RETURN(const uint64_t repeats, CountAt(tree, call.tail[0]));
    return Sequence(tree, call.tail.subspan(1), repeats, depth);
  }
  if (call.head != "run") return tree.Invalid(id, "expected a rule set, run, repeat, saturate or seq");
  const size_t count = CountBeforeKeyword(tree, call.tail);
  if (count > 1) return Usage(tree, call, "[RULESET] [:until FACT...]");
  return RunOf(tree, call.tail.first(count), call.tail.subspan(count));
}

absl::StatusOr<Body> ParseRun(const Tree& tree, const Call& call) {
  const size_t count = CountBeforeKeyword(tree, call.tail);
  if (count == 0 || count > 2 || tree[call.tail[count - 1]].kind != Item::Kind::kLiteral) {
    return Usage(tree, call, "[RULESET] NUMBER [:until FACT...]");
  }
  Schedule schedule;
  KNASTER_ASSIGN_OR_RETURN(schedule.repeats, CountAt(tree, call.tail[count - 1]));
  KNASTER_ASSIGN_OR_RETURN(schedule.parts.emplace_back(),
                           RunOf(tree, call.tail.first(count - 1), call.tail.subspan(count)));
  return schedule;
}

absl::StatusOr<Body> ParseRunSchedule(const Tree& tree, const Call& call) { return Sequence(tree, call.tail, 1, 0); }

absl::StatusOr<Body> ParseCheck(const Tree& tree, const Call& call) {
  KNASTER_ASSIGN_OR_RETURN(std::vector<Fact> facts, ParseFacts(tree, call.tail));
  return Check{std::move(facts)};
}

absl::StatusOr<Body> ParseExtract(const Tree& tree, const Call& call) {
  if (call.tail.empty() || call.tail.size() > 2) return Usage(tree, call, "TERM [VARIANTS]");
  return Extract{call.tail[0], call.tail.size() == 2 ? std::optional(call.tail[1]) : std::nullopt};
}

absl::StatusOr<Body> ParsePushOrPop(const Tree& tree, const Call& call) {
  if (call.tail.size() > 1) return Usage(tree, call, "[NUMBER]");
  KNASTER_ASSIGN_OR_RETURN(const uint64_t levels, call.tail.empty() ? 1 : CountAt(tree, call.tail[0]));
  return call.head == "push" ? Body(Push{levels}) : Body(Pop{levels});
}

absl::StatusOr<Body> ParsePrintSize(const Tree& tree, const Call& call) {
  if (call.tail.empty()) return PrintSize{};
  if (call.tail.size() > 1) return Usage(tree, call, "[TABLE]");
  KNASTER_RETURN_IF_ERROR(CheckName(tree, call.tail[0]));
  return PrintSize{call.tail[0]};
}

absl::StatusOr<Body> ParsePrintStats(const Tree& tree, const Call& call) {
  PrintStats print;
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(tree, call.tail));
  for (const Option& option : options) {
    if (!option.Is(":file", 1)) return RefuseOption(tree, option, ":file STRING");
    KNASTER_ASSIGN_OR_RETURN(print.file, FileAt(tree, option.values[0]));
  }
  return print;
}

absl::StatusOr<Body> ParsePrintFunction(const Tree& tree, const Call& call) {
  const size_t count = CountBeforeKeyword(tree, call.tail);
  if (count == 0 || count > 2) return Usage(tree, call, "TABLE [ROWS] OPTION...");
  PrintFunction print = {.table = call.tail[0]};
  KNASTER_RETURN_IF_ERROR(CheckName(tree, print.table));
  if (count == 2) {
    KNASTER_ASSIGN_OR_RETURN(print.rows, CountAt(tree, call.tail[1]));
  }
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(tree, call.tail.subspan(count)));
  for (const Option& option : options) {
    if (option.Is(":file", 1)) {
      KNASTER_ASSIGN_OR_RETURN(print.file, FileAt(tree, option.values[0]));
    } else if (option.Is(":mode", 1) && IsSymbol(tree, option.values[0], "default")) {
      print.mode = PrintFunction::Mode::kDefault;
    } else if (option.Is(":mode", 1) && IsSymbol(tree, option.values[0], "csv")) {
      print.mode = PrintFunction::Mode::kCsv;
    } else if (option.Is(":mode", 1) && IsSymbol(tree, option.values[0], "tsv")) {
      print.mode = PrintFunction::Mode::kTsv;
    } else {
      return RefuseOption(tree, option, ":file STRING, :mode csv, :mode tsv or :mode default");
    }
  }
  return print;
}

absl::StatusOr<Body> ParseInput(const Tree& tree, const Call& call) {
  if (call.tail.size() != 2) return Usage(tree, call, "TABLE STRING");
  KNASTER_RETURN_IF_ERROR(CheckName(tree, call.tail[0]));
  KNASTER_RETURN_IF_ERROR(FileAt(tree, call.tail[1]).status());
  return ReadInput{call.tail[0], call.tail[1]};
}

absl::StatusOr<Body> ParseOutput(const Tree& tree, const Call& call) {
  if (call.tail.empty()) return Usage(tree, call, "STRING TERM...");
  KNASTER_ASSIGN_OR_RETURN(const std::string_view file, FileAt(tree, call.tail[0]));
  return WriteOutput{file, {call.tail.begin() + 1, call.tail.end()}};
}

absl::StatusOr<Body> ParseBody(const Tree& tree, const Call& call) {
  using Parse = absl::StatusOr<Body> (*)(const Tree&, const Call&);
  static const auto* const kCommands = new absl::flat_hash_map<std::string_view, Parse>{
      {"sort", ParseSort},
      {"datatype", ParseDatatype},
      {"datatype*", ParseDatatypes},
      {"constructor", ParseTable},
      {"function", ParseTable},
      {"relation", ParseRelation},
      {"ruleset", ParseRuleset},
      {"unstable-combined-ruleset", ParseCombinedRuleset},
      {"rule", ParseRule},
      {"rewrite", ParseRewrite},
      {"birewrite", ParseRewrite},
      {"run", ParseRun},
      {"run-schedule", ParseRunSchedule},
      {"check", ParseCheck},
      {"extract", ParseExtract},
      {"push", ParsePushOrPop},
      {"pop", ParsePushOrPop},
      {"print-size", ParsePrintSize},
      {"print-stats", ParsePrintStats},
      {"print-function", ParsePrintFunction},
      {"input", ParseInput},
      {"output", ParseOutput},
  };
  if (const auto found = kCommands->find(call.head); found != kCommands->end()) return found->second(tree, call);
  if (call.head == "prove" || call.head == "prove-exists") return Unsupported(tree, call.id, "proofs");
  if (call.head == "include") {
    return tree.Invalid(call.id, "the daemon opens no files, so the client must replace an include by its text");
  }
  return ParseAction(tree, call.id);
}

}  // namespace

absl::StatusOr<Command> ParseCommand(const Tree& tree) {
  Command command;
  KNASTER_ASSIGN_OR_RETURN(Call call, CallAt(tree, tree.root(), "a command"));
  for (; call.head == "fail"; ++command.fails) {
    if (call.tail.size() != 1) return Usage(tree, call, "COMMAND");
    KNASTER_ASSIGN_OR_RETURN(call, CallAt(tree, call.tail[0], "a command"));
  }
  KNASTER_ASSIGN_OR_RETURN(command.body, ParseBody(tree, call));
  return command;
}

}  // namespace knaster::egglog
