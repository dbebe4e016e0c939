#include "server/egglog/check/claims.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace knaster::egglog {
namespace {

using rules::Primitive;
using rules::Step;
using rules::Variable;

// What the rules of a scope can do to the e-graph. Tables go by their ops.
struct Actions {
  explicit Actions(const Scope& scope) {
    for (const Ruleset& ruleset : scope.rulesets()) {
      for (const ActiveRule& rule : ruleset.rules) {
        for (const Step& step : rule.state.rule->actions) Add(scope, step);
      }
    }
  }

  void Add(const Scope& scope, const Step& step) {
    unite |= step.kind == Step::Kind::kUnion || step.kind == Step::Kind::kPlace;
    if (step.kind == Step::Kind::kDelete) deleted.insert(step.target);
    if (step.kind != Step::Kind::kRow && step.kind != Step::Kind::kSet && step.kind != Step::Kind::kSubsume) return;
    const Table* table = scope.TableOfOp(step.target);
    if (table == nullptr || (step.kind == Step::Kind::kRow && table->kind == TableKind::kFunction)) return;
    written.insert(step.target);
    merges_make_rows |= table->merge_uses_tables;
  }

  bool unite = false;
  bool merges_make_rows = false;
  absl::flat_hash_set<uint32_t> written;
  absl::flat_hash_set<uint32_t> deleted;
};

bool Applies(const Step& step, Primitive primitive) {
  return step.kind == Step::Kind::kPrimitive && step.target == static_cast<uint32_t>(primitive);
}

bool TakesClass(const rules::Rule& query, const Step& step) {
  return std::ranges::any_of(step.arguments,
                             [&](Variable argument) { return query.variables[argument] == Type::kClass; });
}

}  // namespace

bool MayLoseMatches(const Scope& scope, const rules::Rule& query) {
  const Actions changes(scope);
  std::vector<uint32_t> mentions(query.variables.size());
  std::vector<bool> negated(query.variables.size());
  for (const Step& step : query.query) {
    ++mentions[step.result];
    for (const Variable argument : step.arguments) ++mentions[argument];
    if (Applies(step, Primitive::kNot)) negated[step.arguments[0]] = true;
  }
  return std::ranges::any_of(query.query, [&](const Step& step) {
    const bool arguments_may_merge = changes.unite && TakesClass(query, step);
    // Classes that are equal stay so, but any other test of classes rests on their being apart.
    if (step.kind == Step::Kind::kPrimitive) {
      return arguments_may_merge && (!Applies(step, Primitive::kEqual) || negated[step.result]);
    }
    if (step.kind != Step::Kind::kRow) return false;
    if (changes.deleted.contains(step.target)) return true;
    const Table* table = scope.TableOfOp(step.target);
    return table != nullptr && table->has_merge && mentions[step.result] > 1 &&
           (arguments_may_merge || changes.written.contains(step.target));
  });
}

bool MayGainMatches(const Scope& scope, const rules::Rule& query) {
  const Actions changes(scope);
  return std::ranges::any_of(query.query, [&](const Step& step) {
    const Table* table = step.kind == Step::Kind::kRow ? scope.TableOfOp(step.target) : nullptr;
    if (table != nullptr && changes.written.contains(step.target)) return true;
    const bool gives_class =
        query.variables[step.result] == Type::kClass && (table == nullptr || table->kind != TableKind::kRelation);
    return (changes.unite || changes.merges_make_rows) && (gives_class || TakesClass(query, step));
  });
}

bool CopiesUnsettledValue(const Scope& scope, const Tree& tree, const Action& action) {
  using enum Action::Kind;
  const bool names_row = action.kind == kSet || action.kind == kDelete || action.kind == kSubsume;
  const auto is_class = [&](SortId sort) { return scope.sort(sort).type == Type::kClass; };
  for (ItemId call = 0; call < tree.items.size(); ++call) {
    if (tree[call].kind != Item::Kind::kList || tree[call].count == 0 || (names_row && call == action.term)) continue;
    const std::string_view head = tree[tree.Members(call).front()].text;
    if (head == "bool-!=" && MentionsEGraph(scope, tree) && Actions(scope).unite) return true;
    const Table* table = scope.FindTable(head);
    if (table == nullptr || !table->has_merge) continue;
    const Actions changes(scope);
    if (changes.written.contains(table->op) || (changes.unite && std::ranges::any_of(table->inputs, is_class))) {
      return true;
    }
  }
  return false;
}

bool MentionsEGraph(const Scope& scope, const Tree& tree) {
  return std::ranges::any_of(tree.items, [&](const Item& item) {
    if (item.kind != Item::Kind::kSymbol) return false;
    const Global* global = scope.FindGlobal(item.text);
    return global != nullptr ? scope.sort(global->sort).type == Type::kClass : scope.FindTable(item.text) != nullptr;
  });
}

}  // namespace knaster::egglog
