#include "server/egglog/parser.h"

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace knaster::egglog {
namespace {

using Items = std::span<const ItemId>;
using Body = decltype(Command::body);

constexpr double kUnextractable = std::numeric_limits<double>::infinity();

// A list that starts with a name.
struct Call {
  ItemId id;
  std::string_view head;
  Items tail;
};

// A keyword, and what follows it up to the next.
struct Option {
  bool Is(std::string_view keyword, size_t count) const { return name == keyword && values.size() == count; }

  Span span;
  std::string_view name;
  Items values;
};

class Parser {
 public:
  explicit Parser(const Tree& tree) : tree_(tree) {}

  absl::StatusOr<Command> ParseCommand() const {
    Command command;
    KNASTER_ASSIGN_OR_RETURN(Call call, CallAt(tree_.root(), "a command"));
    for (; call.head == "fail"; ++command.fails) {
      if (call.tail.size() != 1) return Usage(call, "COMMAND");
      KNASTER_ASSIGN_OR_RETURN(call, CallAt(call.tail[0], "a command"));
    }
    KNASTER_ASSIGN_OR_RETURN(command.body, ParseBody(call));
    return command;
  }

  absl::StatusOr<std::vector<Fact>> ParseFacts(Items ids) const {
    std::vector<Fact> facts;
    for (const ItemId id : ids) {
      KNASTER_ASSIGN_OR_RETURN(const Call call, CallAt(id, "a fact"));
      if (call.head == "=" && call.tail.size() != 2) return Usage(call, "TERM TERM");
      facts.push_back(call.head == "=" ? Fact{tree_[id].span, call.tail[0], call.tail[1]}
                                       : Fact{tree_[id].span, id, std::nullopt});
    }
    return facts;
  }

 private:
  absl::StatusOr<Body> ParseBody(const Call& call) const {
    using Parse = absl::StatusOr<Body> (Parser::*)(const Call&) const;
    static const auto* const kCommands = new absl::flat_hash_map<std::string_view, Parse>{
        {"sort", &Parser::ParseSort},
        {"datatype", &Parser::ParseDatatype},
        {"datatype*", &Parser::ParseDatatypes},
        {"constructor", &Parser::ParseTable},
        {"function", &Parser::ParseTable},
        {"relation", &Parser::ParseRelation},
        {"ruleset", &Parser::ParseRuleset},
        {"unstable-combined-ruleset", &Parser::ParseCombinedRuleset},
        {"rule", &Parser::ParseRule},
        {"rewrite", &Parser::ParseRewrite},
        {"birewrite", &Parser::ParseRewrite},
        {"run", &Parser::ParseRun},
        {"run-schedule", &Parser::ParseRunSchedule},
        {"check", &Parser::ParseCheck},
        {"extract", &Parser::ParseExtract},
        {"push", &Parser::ParsePushOrPop},
        {"pop", &Parser::ParsePushOrPop},
        {"print-size", &Parser::ParsePrintSize},
        {"print-stats", &Parser::ParsePrintStats},
        {"print-function", &Parser::ParsePrintFunction},
        {"input", &Parser::ParseInput},
        {"output", &Parser::ParseOutput},
    };
    if (const auto found = kCommands->find(call.head); found != kCommands->end()) return (this->*found->second)(call);
    if (call.head == "prove" || call.head == "prove-exists") return Unsupported(call.id, "proofs");
    if (call.head == "include") {
      return tree_.Invalid(call.id, "the daemon opens no files, so the client must replace an include by its text");
    }
    return ParseAction(call.id);
  }

  absl::StatusOr<Body> ParseSort(const Call& call) const {
    if (call.tail.empty()) return Usage(call, "NAME");
    KNASTER_RETURN_IF_ERROR(CheckName(call.tail[0]));
    if (call.tail.size() == 1) return DeclareTypes{.sorts = {call.tail[0]}};
    if (tree_[call.tail[1]].kind == Item::Kind::kList) return RefuseContainer(call.tail[1]);
    KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(call.tail.subspan(1)));
    return RefuseOption(options[0], "no options");
  }

  absl::Status RefuseContainer(ItemId id) const {
    KNASTER_ASSIGN_OR_RETURN(const Call call, CallAt(id, "a container"));
    if (call.head == "UnstableFn") return Unsupported(id, "function values (UnstableFn)");
    for (const std::string_view container : {"Vec", "Set", "Map", "MultiSet", "Pair"}) {
      if (call.head == container) return Unsupported(id, absl::StrCat("containers (", container, ")"));
    }
    return tree_.Invalid(id, "there is no such kind of sort");
  }

  absl::StatusOr<Body> ParseDatatype(const Call& call) const {
    if (call.tail.empty()) return Usage(call, "NAME VARIANT...");
    DeclareTypes types;
    KNASTER_RETURN_IF_ERROR(AddDatatype(call.tail, types));
    return types;
  }

  absl::StatusOr<Body> ParseDatatypes(const Call& call) const {
    DeclareTypes types;
    for (const ItemId id : call.tail) {
      KNASTER_ASSIGN_OR_RETURN(const Call datatype, CallAt(id, "a datatype"));
      if (datatype.head == "sort") {
        return datatype.tail.size() == 2 ? RefuseContainer(datatype.tail[1]) : Usage(datatype, "NAME CONTAINER");
      }
      KNASTER_RETURN_IF_ERROR(AddDatatype(tree_.Members(id), types));
    }
    return types;
  }

  // From a name and its variants.
  absl::Status AddDatatype(Items ids, DeclareTypes& types) const {
    KNASTER_RETURN_IF_ERROR(CheckName(ids[0]));
    types.sorts.push_back(ids[0]);
    for (const ItemId id : ids.subspan(1)) {
      KNASTER_ASSIGN_OR_RETURN(const Call variant, CallAt(id, "a variant"));
      TableSyntax table = {.span = tree_[id].span, .name = tree_.Members(id)[0], .output = ids[0]};
      const size_t inputs = CountBeforeKeyword(variant.tail);
      KNASTER_ASSIGN_OR_RETURN(table.inputs, SortsAt(variant.tail.first(inputs)));
      KNASTER_RETURN_IF_ERROR(ParseConstructorOptions(variant.tail.subspan(inputs), table));
      types.tables.push_back(std::move(table));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Body> ParseTable(const Call& call) const {
    if (call.tail.size() < 3) return Usage(call, "NAME (SORT...) SORT OPTION...");
    const bool function = call.head == "function";
    KNASTER_ASSIGN_OR_RETURN(TableSyntax table,
                             TableAt(call, function ? TableKind::kFunction : TableKind::kConstructor));
    table.output = call.tail[2];
    KNASTER_RETURN_IF_ERROR(CheckSort(table.output));
    KNASTER_RETURN_IF_ERROR(function ? ParseFunctionOptions(call.tail.subspan(3), table)
                                     : ParseConstructorOptions(call.tail.subspan(3), table));
    return DeclareTypes{.tables = {std::move(table)}};
  }

  absl::StatusOr<Body> ParseRelation(const Call& call) const {
    if (call.tail.size() != 2) return Usage(call, "NAME (SORT...)");
    KNASTER_ASSIGN_OR_RETURN(TableSyntax table, TableAt(call, TableKind::kRelation));
    return DeclareTypes{.tables = {std::move(table)}};
  }

  absl::StatusOr<TableSyntax> TableAt(const Call& call, TableKind kind) const {
    TableSyntax table = {.kind = kind, .span = tree_[call.id].span, .name = call.tail[0]};
    KNASTER_RETURN_IF_ERROR(CheckName(table.name));
    KNASTER_ASSIGN_OR_RETURN(const Items inputs, ListAt(call.tail[1], "sorts"));
    KNASTER_ASSIGN_OR_RETURN(table.inputs, SortsAt(inputs));
    return table;
  }

  absl::Status ParseConstructorOptions(Items ids, TableSyntax& table) const {
    KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(ids));
    for (const Option& option : options) {
      if (option.Is(":cost", 1)) {
        KNASTER_ASSIGN_OR_RETURN(const uint64_t cost, CountAt(option.values[0]));
        if (table.cost != kUnextractable) table.cost = static_cast<double>(cost);
      } else if (option.Is(":unextractable", 0)) {
        table.cost = kUnextractable;
      } else if (option.Is(":internal-hidden", 0)) {
        table.hidden = true;
      } else {
        return RefuseOption(option, ":cost NUMBER or :unextractable");
      }
    }
    return absl::OkStatus();
  }

  absl::Status ParseFunctionOptions(Items ids, TableSyntax& table) const {
    KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(ids));
    size_t merges = 0;
    for (const Option& option : options) {
      if (option.Is(":merge", 1) || option.Is(":no-merge", 0)) {
        ++merges;
        if (!option.values.empty()) table.merge = option.values[0];
      } else if (option.Is(":internal-hidden", 0)) {
        table.hidden = true;
      } else if (!option.Is(":unextractable", 0)) {  // No function's rows are ever extracted.
        return RefuseOption(option, ":merge TERM or :no-merge");
      }
    }
    if (merges == 1) return absl::OkStatus();
    return tree_.origin.Invalid(table.span, "a function needs exactly one of :merge TERM and :no-merge");
  }

  absl::StatusOr<Body> ParseRuleset(const Call& call) const {
    if (call.tail.size() != 1) return Usage(call, "NAME");
    KNASTER_RETURN_IF_ERROR(CheckName(call.tail[0]));
    return DeclareRuleset{.name = call.tail[0]};
  }

  absl::StatusOr<Body> ParseCombinedRuleset(const Call& call) const {
    if (call.tail.empty()) return Usage(call, "NAME RULESET...");
    for (const ItemId id : call.tail) KNASTER_RETURN_IF_ERROR(CheckName(id));
    return DeclareRuleset{call.tail[0], std::vector<ItemId>(call.tail.begin() + 1, call.tail.end())};
  }

  absl::StatusOr<Body> ParseRule(const Call& call) const {
    if (call.tail.size() < 2) return Usage(call, "(FACT...) (ACTION...) OPTION...");
    DeclareRules declaration = {.command = call.id};
    RuleSyntax& rule = declaration.rules.emplace_back();
    KNASTER_ASSIGN_OR_RETURN(const Items facts, ListAt(call.tail[0], "facts"));
    KNASTER_ASSIGN_OR_RETURN(rule.facts, ParseFacts(facts));
    KNASTER_ASSIGN_OR_RETURN(const Items actions, ListAt(call.tail[1], "actions"));
    for (const ItemId id : actions) {
      KNASTER_ASSIGN_OR_RETURN(rule.actions.emplace_back(), ParseAction(id));
    }
    KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(call.tail.subspan(2)));
    for (const Option& option : options) {
      if (option.Is(":naive", 0) || option.Is(":unsafe-seminaive", 0)) {
        if (std::exchange(rule.reads_functions, true)) {
          return tree_.origin.Invalid(option.span, "a rule takes only one of :naive and :unsafe-seminaive");
        }
        rule.naive = option.name == ":naive";
      } else if (option.Is(":internal-include-subsumed", 0)) {
        rule.matches_subsumed = true;
      } else if (!option.Is(":no-decomp", 0)) {  // A hint for egglog's planner.
        KNASTER_RETURN_IF_ERROR(ParseRuleOption(option, ":naive or :unsafe-seminaive", declaration));
      }
    }
    return declaration;
  }

  absl::StatusOr<Body> ParseRewrite(const Call& call) const {
    if (call.tail.size() < 2) return Usage(call, "TERM TERM OPTION...");
    const bool both_ways = call.head == "birewrite";
    DeclareRules declaration = {.command = call.id};
    std::vector<Fact> conditions;
    bool subsume = false;
    KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(call.tail.subspan(2)));
    for (const Option& option : options) {
      if (option.Is(":when", 1)) {
        KNASTER_ASSIGN_OR_RETURN(const Items facts, ListAt(option.values[0], "facts"));
        KNASTER_ASSIGN_OR_RETURN(conditions, ParseFacts(facts));
      } else if (option.Is(":subsume", 0) && !both_ways) {
        subsume = true;
      } else {
        const std::string_view others = both_ways ? "or :when (FACT...)" : ":when (FACT...) or :subsume";
        KNASTER_RETURN_IF_ERROR(ParseRuleOption(option, others, declaration));
      }
    }
    const auto add = [&](ItemId from, ItemId to, std::string_view suffix) {
      RuleSyntax rule = {.facts = {{tree_[from].span, from, std::nullopt}},
                         .actions = {{Action::Kind::kUnion, tree_[call.id].span, from, to}},
                         .suffix = suffix};
      rule.facts.insert(rule.facts.end(), conditions.begin(), conditions.end());
      if (subsume) rule.actions.push_back({Action::Kind::kSubsume, tree_[from].span, from});
      declaration.rules.push_back(std::move(rule));
    };
    add(call.tail[0], call.tail[1], both_ways ? "=>" : "");
    if (both_ways) add(call.tail[1], call.tail[0], "<=");
    return declaration;
  }

  absl::Status ParseRuleOption(const Option& option, std::string_view others, DeclareRules& declaration) const {
    if (option.Is(":ruleset", 1)) {
      declaration.ruleset = option.values[0];
      return CheckName(option.values[0]);
    }
    if (!option.Is(":name", 1)) return RefuseOption(option, absl::StrCat(":ruleset NAME, :name STRING, ", others));
    KNASTER_ASSIGN_OR_RETURN(declaration.name, StringAt(option.values[0]));
    return absl::OkStatus();
  }

  absl::StatusOr<Action> ParseAction(ItemId id) const {
    KNASTER_ASSIGN_OR_RETURN(const Call call, CallAt(id, "an action"));
    const auto action = [&](Action::Kind kind, size_t count, std::string_view usage) -> absl::StatusOr<Action> {
      if (call.tail.size() != count) return Usage(call, usage);
      if (kind == Action::Kind::kLet) KNASTER_RETURN_IF_ERROR(CheckName(call.tail[0]));
      if (kind == Action::Kind::kPanic) KNASTER_RETURN_IF_ERROR(StringAt(call.tail[0]).status());
      return Action{kind, tree_[id].span, call.tail.front(), call.tail.back()};
    };
    if (call.head == "let") return action(Action::Kind::kLet, 2, "NAME TERM");
    if (call.head == "union") return action(Action::Kind::kUnion, 2, "TERM TERM");
    if (call.head == "set") return action(Action::Kind::kSet, 2, "(FUNCTION TERM...) TERM");
    if (call.head == "subsume") return action(Action::Kind::kSubsume, 1, "(TABLE TERM...)");
    if (call.head == "delete") return action(Action::Kind::kDelete, 1, "(TABLE TERM...)");
    if (call.head == "panic") return action(Action::Kind::kPanic, 1, "STRING");
    return Action{Action::Kind::kInsert, tree_[id].span, id};
  }

  absl::StatusOr<Body> ParseRun(const Call& call) const {
    const size_t count = CountBeforeKeyword(call.tail);
    if (count == 0 || count > 2 || tree_[call.tail[count - 1]].kind != Item::Kind::kLiteral) {
      return Usage(call, "[RULESET] NUMBER [:until FACT...]");
    }
    Schedule schedule;
    KNASTER_ASSIGN_OR_RETURN(schedule.repeats, CountAt(call.tail[count - 1]));
    KNASTER_ASSIGN_OR_RETURN(schedule.parts.emplace_back(),
                             RunOf(call.tail.first(count - 1), call.tail.subspan(count)));
    return schedule;
  }

  absl::StatusOr<Body> ParseRunSchedule(const Call& call) const { return Sequence(call.tail, 1, 0); }

  absl::StatusOr<Schedule> Sequence(Items ids, uint64_t repeats, uint32_t depth) const {
    Schedule schedule = {.repeats = repeats};
    for (const ItemId id : ids) {
      KNASTER_ASSIGN_OR_RETURN(schedule.parts.emplace_back(), ScheduleAt(id, depth + 1));
    }
    return schedule;
  }

  absl::StatusOr<Schedule> ScheduleAt(ItemId id, uint32_t depth) const {
    if (depth > kDeepestSchedule) {
      return tree_.Invalid(id, absl::StrCat("a schedule may be nested at most ", kDeepestSchedule, " deep"));
    }
    if (tree_[id].kind == Item::Kind::kSymbol) return Schedule{.is_run = true, .ruleset = id};
    KNASTER_ASSIGN_OR_RETURN(const Call call, CallAt(id, "a schedule"));
    if (call.head == "seq") return Sequence(call.tail, 1, depth);
    if (call.head == "saturate") return Sequence(call.tail, UINT64_MAX, depth);
    if (call.head == "repeat") {
      if (call.tail.empty()) return Usage(call, "NUMBER SCHEDULE...");
      KNASTER_ASSIGN_OR_RETURN(const uint64_t repeats, CountAt(call.tail[0]));
      return Sequence(call.tail.subspan(1), repeats, depth);
    }
    if (call.head != "run") return tree_.Invalid(id, "expected a rule set, run, repeat, saturate or seq");
    const size_t count = CountBeforeKeyword(call.tail);
    if (count > 1) return Usage(call, "[RULESET] [:until FACT...]");
    return RunOf(call.tail.first(count), call.tail.subspan(count));
  }

  // `ruleset` has one item or none.
  absl::StatusOr<Schedule> RunOf(Items ruleset, Items rest) const {
    Schedule run = {.is_run = true};
    if (!ruleset.empty()) {
      KNASTER_RETURN_IF_ERROR(CheckName(ruleset[0]));
      run.ruleset = ruleset[0];
    }
    KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(rest));
    for (const Option& option : options) {
      if (option.name != ":until" || run.until.has_value()) return RefuseOption(option, ":until FACT..., once");
      KNASTER_ASSIGN_OR_RETURN(run.until, ParseFacts(option.values));
    }
    return run;
  }

  absl::StatusOr<Body> ParseCheck(const Call& call) const {
    KNASTER_ASSIGN_OR_RETURN(std::vector<Fact> facts, ParseFacts(call.tail));
    return Check{std::move(facts)};
  }

  absl::StatusOr<Body> ParseExtract(const Call& call) const {
    if (call.tail.empty() || call.tail.size() > 2) return Usage(call, "TERM [VARIANTS]");
    return Extract{call.tail[0], call.tail.size() == 2 ? std::optional(call.tail[1]) : std::nullopt};
  }

  absl::StatusOr<Body> ParsePushOrPop(const Call& call) const {
    if (call.tail.size() > 1) return Usage(call, "[NUMBER]");
    KNASTER_ASSIGN_OR_RETURN(const uint64_t levels, call.tail.empty() ? 1 : CountAt(call.tail[0]));
    return call.head == "push" ? Body(Push{levels}) : Body(Pop{levels});
  }

  absl::StatusOr<Body> ParsePrintSize(const Call& call) const {
    if (call.tail.empty()) return PrintSize{};
    if (call.tail.size() > 1) return Usage(call, "[TABLE]");
    KNASTER_RETURN_IF_ERROR(CheckName(call.tail[0]));
    return PrintSize{call.tail[0]};
  }

  absl::StatusOr<Body> ParsePrintStats(const Call& call) const {
    PrintStats print;
    KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(call.tail));
    for (const Option& option : options) {
      if (!option.Is(":file", 1)) return RefuseOption(option, ":file STRING");
      KNASTER_ASSIGN_OR_RETURN(print.file, FileAt(option.values[0]));
    }
    return print;
  }

  absl::StatusOr<Body> ParsePrintFunction(const Call& call) const {
    const size_t count = CountBeforeKeyword(call.tail);
    if (count == 0 || count > 2) return Usage(call, "TABLE [ROWS] OPTION...");
    PrintFunction print = {.table = call.tail[0]};
    KNASTER_RETURN_IF_ERROR(CheckName(print.table));
    if (count == 2) {
      KNASTER_ASSIGN_OR_RETURN(print.rows, CountAt(call.tail[1]));
    }
    KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(call.tail.subspan(count)));
    for (const Option& option : options) {
      if (option.Is(":file", 1)) {
        KNASTER_ASSIGN_OR_RETURN(print.file, FileAt(option.values[0]));
      } else if (option.Is(":mode", 1) &&
                 (IsSymbol(option.values[0], "csv") || IsSymbol(option.values[0], "default"))) {
        print.csv = IsSymbol(option.values[0], "csv");
      } else {
        return RefuseOption(option, ":file STRING, :mode csv or :mode default");
      }
    }
    return print;
  }

  absl::StatusOr<Body> ParseInput(const Call& call) const {
    if (call.tail.size() != 2) return Usage(call, "TABLE STRING");
    KNASTER_RETURN_IF_ERROR(CheckName(call.tail[0]));
    KNASTER_RETURN_IF_ERROR(FileAt(call.tail[1]).status());
    return ReadInput{call.tail[0], call.tail[1]};
  }

  absl::StatusOr<Body> ParseOutput(const Call& call) const {
    if (call.tail.empty()) return Usage(call, "STRING TERM...");
    KNASTER_ASSIGN_OR_RETURN(const std::string_view file, FileAt(call.tail[0]));
    return WriteOutput{file, {call.tail.begin() + 1, call.tail.end()}};
  }

  bool IsSymbol(ItemId id, std::string_view text) const {
    return tree_[id].kind == Item::Kind::kSymbol && tree_[id].text == text;
  }

  size_t CountBeforeKeyword(Items ids) const {
    const auto is_keyword = [&](ItemId id) {
      return tree_[id].kind == Item::Kind::kSymbol && tree_[id].text[0] == ':';
    };
    return std::ranges::find_if(ids, is_keyword) - ids.begin();
  }

  absl::StatusOr<std::vector<Option>> OptionsAt(Items ids) const {
    if (CountBeforeKeyword(ids) > 0) return tree_.Invalid(ids[0], "expected an option, which starts with a colon");
    std::vector<Option> options;
    while (!ids.empty()) {
      const size_t count = CountBeforeKeyword(ids.subspan(1));
      options.push_back(
          {{tree_[ids[0]].span.begin, tree_[ids[count]].span.end}, tree_[ids[0]].text, ids.subspan(1, count)});
      ids = ids.subspan(count + 1);
    }
    return options;
  }

  absl::StatusOr<Call> CallAt(ItemId id, std::string_view what) const {
    const Items members = tree_.Members(id);
    if (members.empty() || tree_[members[0]].kind != Item::Kind::kSymbol) {
      return tree_.Invalid(id, absl::StrCat("expected ", what, ", which is a list that starts with a name"));
    }
    return Call{id, tree_[members[0]].text, members.subspan(1)};
  }

  absl::StatusOr<Items> ListAt(ItemId id, std::string_view what) const {
    if (tree_[id].kind != Item::Kind::kList) return tree_.Invalid(id, absl::StrCat("expected a list of ", what));
    return tree_.Members(id);
  }

  absl::StatusOr<std::vector<ItemId>> SortsAt(Items ids) const {
    for (const ItemId id : ids) KNASTER_RETURN_IF_ERROR(CheckSort(id));
    return std::vector<ItemId>(ids.begin(), ids.end());
  }

  absl::StatusOr<uint64_t> CountAt(ItemId id) const {
    if (tree_[id].type == Type::kI64 && tree_[id].bits <= INT64_MAX) return tree_[id].bits;
    return tree_.Invalid(id, "expected a whole number that is not negative");
  }

  absl::StatusOr<std::string_view> StringAt(ItemId id) const {
    if (tree_[id].type != Type::kString) return tree_.Invalid(id, "expected a string");
    return tree_[id].text;
  }

  absl::StatusOr<std::string_view> FileAt(ItemId id) const {
    if (tree_[id].type != Type::kString || tree_[id].text.empty()) {
      return tree_.Invalid(id, "expected the name of a file, as a string");
    }
    return tree_[id].text;
  }

  absl::Status CheckName(ItemId id) const {
    return tree_[id].kind == Item::Kind::kSymbol ? absl::OkStatus() : tree_.Invalid(id, "expected a name");
  }

  absl::Status CheckSort(ItemId id) const {
    if (IsSymbol(id, "BigInt") || IsSymbol(id, "BigRat")) {
      return Unsupported(id, absl::StrCat("big numbers (", tree_[id].text, ")"));
    }
    return CheckName(id);
  }

  absl::Status Usage(const Call& call, std::string_view arguments) const {
    return tree_.Invalid(call.id, absl::StrCat("expected (", call.head, " ", arguments, ")"));
  }

  absl::Status Unsupported(ItemId id, std::string_view part) const {
    return tree_.origin.Unsupported(tree_[id].span, part);
  }

  absl::Status RefuseOption(const Option& option, std::string_view expected) const {
    if (option.name.starts_with(":internal-")) {
      return tree_.origin.Unsupported(option.span, "proofs, and the options of their encoding,");
    }
    return tree_.origin.Invalid(option.span, absl::StrCat("expected ", expected));
  }

  const Tree& tree_;
};

}  // namespace

absl::StatusOr<Command> ParseCommand(const Tree& tree) { return Parser(tree).ParseCommand(); }

absl::StatusOr<std::vector<Fact>> ParseFacts(const Tree& tree, std::span<const ItemId> facts) {
  return Parser(tree).ParseFacts(facts);
}

}  // namespace knaster::egglog
