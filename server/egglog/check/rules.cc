#include "server/egglog/check/rules.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/egglog/check/actions.h"
#include "server/egglog/syntax/characters.h"
#include "server/text/digest.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

using server::Quote;

constexpr size_t kLongestSpelledName = 160;
constexpr size_t kDigitsInName = 16;

absl::StatusOr<CompiledRule> Lower(const Scope& scope, const Tree& tree, const RuleSyntax& syntax) {
  using Lookups = ActionLowering::Lookups;
  Builder builder(scope);
  KNASTER_ASSIGN_OR_RETURN(Bindings bindings, LowerQuery(tree, syntax.facts, Shadowing::kRefused, builder));
  ActionLowering lowering(tree, syntax.reads_functions ? Lookups::kAllowed : Lookups::kRefused, builder,
                          std::move(bindings));
  for (const Action& action : syntax.actions) KNASTER_RETURN_IF_ERROR(lowering.Lower(action));
  builder.rule().naive = syntax.naive;
  builder.rule().matches_subsumed = syntax.matches_subsumed;
  return std::move(builder.compiled());
}

// The command without its comments and its layout. Items are in the order in which they end.
std::string Spell(const Tree& tree, ItemId command) {
  std::vector<uint32_t> lists_starting_at(tree.items.size());
  std::vector<ItemId> first_within(tree.items.size());
  for (ItemId id = 0; id <= command; ++id) {
    first_within[id] = tree[id].count == 0 ? id : first_within[tree.Members(id)[0]];
    if (tree[id].kind == Item::Kind::kList) ++lists_starting_at[first_within[id]];
  }
  std::string text;
  for (ItemId id = first_within[command]; id <= command; ++id) {
    const Item& item = tree[id];
    if (item.count == 0 && !text.empty()) text += ' ';
    text.append(lists_starting_at[id], '(');
    text += item.kind == Item::Kind::kList ? ")"
                                           : tree.origin.text.substr(item.span.begin, item.span.end - item.span.begin);
  }
  return text;
}

// A rule without a name is known by its text. Where that is cut, a digest keeps the names apart.
absl::StatusOr<std::string> NameFromText(const Tree& tree, ItemId command) {
  std::string text = Spell(tree, command);
  if (text.size() <= kLongestSpelledName) return text;
  KNASTER_ASSIGN_OR_RETURN(const std::string digest, server::Digest({text}));
  return absl::StrCat(Shorten(text, kLongestSpelledName), " #", digest.substr(0, kDigitsInName));
}

bool HasWildcard(const Tree& tree) {
  return std::ranges::any_of(tree.items,
                             [](const Item& item) { return item.kind == Item::Kind::kSymbol && item.text == "_"; });
}

absl::Status AddRule(Scope& scope, const Tree& tree, const DeclareRules& rules, uint32_t part,
                     std::shared_ptr<const CompiledRule> compiled) {
  KNASTER_ASSIGN_OR_RETURN(const std::string name,
                           rules.name.empty() ? NameFromText(tree, rules.command) : std::string(rules.name));
  const ItemId blamed = rules.ruleset.value_or(rules.command);
  const std::string_view ruleset_name = rules.ruleset.has_value() ? tree[blamed].text : "";
  Ruleset* const ruleset = scope.FindRuleset(ruleset_name);
  if (ruleset == nullptr) return tree.Failed(blamed, absl::StrCat("there is no rule set ", Quote(ruleset_name)));
  if (ruleset->members.has_value()) return tree.Failed(blamed, "a combined rule set has no rules of its own");
  NamedRule rule = {absl::StrCat(name, rules.rules[part].suffix), KeptOrigin(tree.origin), std::move(compiled)};
  if (ruleset->rule_names.contains(rule.name)) {
    if (!rules.name.empty()) {
      return tree.Failed(rules.command, absl::StrCat("the rule set already has a rule ", Quote(name)));
    }
    // To egglog every wildcard is a new variable, so such a rule repeats no other.
    if (!HasWildcard(tree)) return tree.Failed(rules.command, "the rule set already has this rule");
  }
  return scope.AddRule(*ruleset, std::move(rule), part);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const CompiledRule>> CompileRule(Runtime& runtime, const Tree& tree,
                                                                const RuleSyntax& syntax, std::string_view identity) {
  RuleCache* const cache = runtime.cache();
  std::string digest;
  if (cache != nullptr) {
    KNASTER_ASSIGN_OR_RETURN(const std::string declarations, runtime.scope().Digest());
    KNASTER_ASSIGN_OR_RETURN(
        digest, server::Digest({declarations, tree.origin.line > 0 ? "text" : "form", identity, syntax.suffix}));
    if (std::shared_ptr<const CompiledRule> known = cache->Find(digest)) {
      ++runtime.outcome().rules_from_cache;
      return known;
    }
  }
  KNASTER_ASSIGN_OR_RETURN(CompiledRule lowered, Lower(runtime.scope(), tree, syntax));
  auto compiled = std::make_shared<const CompiledRule>(std::move(lowered));
  ++runtime.outcome().rules_compiled;
  if (cache != nullptr) cache->Insert(digest, compiled, compiled->bytes());
  return compiled;
}

absl::Status Declare(Runtime& runtime, const Tree& tree, const DeclareRules& rules) {
  for (uint32_t part = 0; part < rules.rules.size(); ++part) {
    KNASTER_ASSIGN_OR_RETURN(auto compiled, CompileRule(runtime, tree, rules.rules[part], tree.origin.text));
    KNASTER_RETURN_IF_ERROR(AddRule(runtime.scope(), tree, rules, part, std::move(compiled)));
  }
  return absl::OkStatus();
}

absl::Status DeclarePart(Scope& scope, const Tree& tree, const DeclareRules& rules, uint32_t part) {
  // A digest depends on when the earlier ones were taken, and later rules are to find their entries in the cache.
  KNASTER_RETURN_IF_ERROR(scope.Digest().status());
  KNASTER_ASSIGN_OR_RETURN(CompiledRule lowered, Lower(scope, tree, rules.rules[part]));
  return AddRule(scope, tree, rules, part, std::make_shared<const CompiledRule>(std::move(lowered)));
}

}  // namespace knaster::egglog
