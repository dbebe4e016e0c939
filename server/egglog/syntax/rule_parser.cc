#include "server/egglog/syntax/rule_parser.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace knaster::egglog {
namespace {

absl::Status ParseRuleOption(const Tree& tree, const Option& option, std::string_view others,
                             DeclareRules& declaration) {
  if (option.Is(":ruleset", 1)) {
    declaration.ruleset = option.values[0];
    return CheckName(tree, option.values[0]);
  }
  if (!option.Is(":name", 1)) return RefuseOption(tree, option, absl::StrCat(":ruleset NAME, :name STRING, ", others));
  KNASTER_ASSIGN_OR_RETURN(declaration.name, StringAt(tree, option.values[0]));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Fact>> ParseFacts(const Tree& tree, Items ids) {
  std::vector<Fact> facts;
  for (const ItemId id : ids) {
    KNASTER_ASSIGN_OR_RETURN(const Call call, CallAt(tree, id, "a fact"));
    if (call.head == "=" && call.tail.size() != 2) return Usage(tree, call, "TERM TERM");
    facts.push_back(call.head == "=" ? Fact{tree[id].span, call.tail[0], call.tail[1]}
                                     : Fact{tree[id].span, id, std::nullopt});
  }
  return facts;
}

absl::StatusOr<Action> ParseAction(const Tree& tree, ItemId id) {
  KNASTER_ASSIGN_OR_RETURN(const Call call, CallAt(tree, id, "an action"));
  const auto action = [&](Action::Kind kind, size_t count, std::string_view usage) -> absl::StatusOr<Action> {
    if (call.tail.size() != count) return Usage(tree, call, usage);
    if (kind == Action::Kind::kLet) KNASTER_RETURN_IF_ERROR(CheckName(tree, call.tail[0]));
    if (kind == Action::Kind::kPanic) KNASTER_RETURN_IF_ERROR(StringAt(tree, call.tail[0]).status());
    return Action{kind, tree[id].span, call.tail.front(), call.tail.back()};
  };
  if (call.head == "let") return action(Action::Kind::kLet, 2, "NAME TERM");
  if (call.head == "union") return action(Action::Kind::kUnion, 2, "TERM TERM");
  if (call.head == "set") return action(Action::Kind::kSet, 2, "(FUNCTION TERM...) TERM");
  if (call.head == "subsume") return action(Action::Kind::kSubsume, 1, "(TABLE TERM...)");
  if (call.head == "delete") return action(Action::Kind::kDelete, 1, "(TABLE TERM...)");
  if (call.head == "panic") return action(Action::Kind::kPanic, 1, "STRING");
  return Action{Action::Kind::kInsert, tree[id].span, id};
}

absl::StatusOr<Body> ParseRuleset(const Tree& tree, const Call& call) {
  if (call.tail.size() != 1) return Usage(tree, call, "NAME");
  KNASTER_RETURN_IF_ERROR(CheckName(tree, call.tail[0]));
  return DeclareRuleset{.name = call.tail[0]};
}

absl::StatusOr<Body> ParseCombinedRuleset(const Tree& tree, const Call& call) {
  if (call.tail.empty()) return Usage(tree, call, "NAME RULESET...");
  for (const ItemId id : call.tail) KNASTER_RETURN_IF_ERROR(CheckName(tree, id));
  return DeclareRuleset{call.tail[0], std::vector<ItemId>(call.tail.begin() + 1, call.tail.end())};
}

absl::StatusOr<Body> ParseRule(const Tree& tree, const Call& call) {
  if (call.tail.size() < 2) return Usage(tree, call, "(FACT...) (ACTION...) OPTION...");
  DeclareRules declaration = {.command = call.id};
  RuleSyntax& rule = declaration.rules.emplace_back();
  KNASTER_ASSIGN_OR_RETURN(const Items facts, ListAt(tree, call.tail[0], "facts"));
  KNASTER_ASSIGN_OR_RETURN(rule.facts, ParseFacts(tree, facts));
  KNASTER_ASSIGN_OR_RETURN(const Items actions, ListAt(tree, call.tail[1], "actions"));
  for (const ItemId id : actions) {
    KNASTER_ASSIGN_OR_RETURN(rule.actions.emplace_back(), ParseAction(tree, id));
  }
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(tree, call.tail.subspan(2)));
  for (const Option& option : options) {
    if (option.Is(":naive", 0) || option.Is(":unsafe-seminaive", 0)) {
      if (std::exchange(rule.reads_functions, true)) {
        return tree.origin.Invalid(option.span, "a rule takes only one of :naive and :unsafe-seminaive");
      }
      rule.naive = option.name == ":naive";
    } else if (option.Is(":internal-include-subsumed", 0)) {
      rule.matches_subsumed = true;
    } else if (!option.Is(":no-decomp", 0)) {  // A hint for egglog's planner.
      KNASTER_RETURN_IF_ERROR(ParseRuleOption(tree, option, ":naive or :unsafe-seminaive", declaration));
    }
  }
  return declaration;
}

absl::StatusOr<Body> ParseRewrite(const Tree& tree, const Call& call) {
  if (call.tail.size() < 2) return Usage(tree, call, "TERM TERM OPTION...");
  const bool both_ways = call.head == "birewrite";
  DeclareRules declaration = {.command = call.id};
  std::vector<Fact> conditions;
  bool subsume = false;
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Option> options, OptionsAt(tree, call.tail.subspan(2)));
  for (const Option& option : options) {
    if (option.Is(":when", 1)) {
      KNASTER_ASSIGN_OR_RETURN(const Items facts, ListAt(tree, option.values[0], "facts"));
      KNASTER_ASSIGN_OR_RETURN(conditions, ParseFacts(tree, facts));
    } else if (option.Is(":subsume", 0) && !both_ways) {
      subsume = true;
    } else {
      const std::string_view others = both_ways ? "or :when (FACT...)" : ":when (FACT...) or :subsume";
      KNASTER_RETURN_IF_ERROR(ParseRuleOption(tree, option, others, declaration));
    }
  }
  const auto add = [&](ItemId from, ItemId to, std::string_view suffix) {
    RuleSyntax rule = {.facts = {{tree[from].span, from, std::nullopt}},
                       .actions = {{Action::Kind::kUnion, tree[call.id].span, from, to}},
                       .suffix = suffix};
    rule.facts.insert(rule.facts.end(), conditions.begin(), conditions.end());
    if (subsume) rule.actions.push_back({Action::Kind::kSubsume, tree[from].span, from});
    declaration.rules.push_back(std::move(rule));
  };
  add(call.tail[0], call.tail[1], both_ways ? "=>" : "");
  if (both_ways) add(call.tail[1], call.tail[0], "<=");
  return declaration;
}

}  // namespace knaster::egglog
