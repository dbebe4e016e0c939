#include "server/egglog/check/declarations.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/egglog/check/actions.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

using server::Quote;

absl::Status RefuseName(const Tree& tree, ItemId name, std::string_view meaning) {
  return tree.Invalid(name, absl::StrCat(Quote(tree[name].text), " is already the name of ", meaning));
}

absl::Status CheckTypeName(const Scope& scope, const Tree& tree, ItemId name) {
  const std::string_view text = tree[name].text;
  if (scope.FindSort(text).has_value() || text == "BigInt" || text == "BigRat") return RefuseName(tree, name, "a sort");
  return CheckNameIsFree(scope, tree, name);
}

absl::StatusOr<SortId> SortNamed(const Scope& scope, const Tree& tree, ItemId name) {
  if (const std::optional<SortId> sort = scope.FindSort(tree[name].text)) return *sort;
  return tree.Invalid(name, absl::StrCat("there is no sort ", Quote(tree[name].text)));
}

absl::StatusOr<Table> SignatureOf(Scope& scope, const Tree& tree, const TableSyntax& syntax) {
  Table table = {
      .kind = syntax.kind, .name = std::string(tree[syntax.name].text), .cost = syntax.cost, .hidden = syntax.hidden};
  KNASTER_RETURN_IF_ERROR(CheckTypeName(scope, tree, syntax.name));
  if (!OverloadsOf(table.name).empty() || !RefusedPartOf(table.name).empty()) {
    return RefuseName(tree, syntax.name, "a primitive");
  }
  if (syntax.inputs.size() > egraph::kMostChildren) {
    return tree.origin.Invalid(syntax.span,
                               absl::StrCat("a table takes at most ", egraph::kMostChildren, " arguments"));
  }
  for (const ItemId input : syntax.inputs) {
    KNASTER_ASSIGN_OR_RETURN(table.inputs.emplace_back(), SortNamed(scope, tree, input));
  }
  KNASTER_ASSIGN_OR_RETURN(table.output, syntax.kind == TableKind::kRelation ? scope.AddSort(table.name, true)
                                                                             : SortNamed(scope, tree, syntax.output));
  if (syntax.kind == TableKind::kConstructor && scope.sort(table.output).type != Type::kClass) {
    return tree.Invalid(syntax.output, "a constructor must give a declared sort; for this one use a function");
  }
  return table;
}

absl::StatusOr<uint32_t> ChooseOp(Runtime& runtime, const Tree& tree, const TableSyntax& syntax, const Table& table) {
  const bool named_before = runtime.op_names().OpOf(table.name).has_value();
  KNASTER_ASSIGN_OR_RETURN(const uint32_t op, runtime.OpFor(table.name));
  const auto is_class = [&](SortId sort) { return runtime.scope().sort(sort).type == Type::kClass; };
  if (!named_before || (table.kind != TableKind::kFunction && std::ranges::all_of(table.inputs, is_class))) return op;
  KNASTER_ASSIGN_OR_RETURN(const bool uploaded, runtime.HasRows(op));
  if (!uploaded) return op;
  return tree.origin.Invalid(syntax.span, absl::StrCat("the e-graph has uploaded rows of ", Quote(table.name),
                                                       ", so it must be a constructor over declared sorts"));
}

absl::StatusOr<CompiledRule> CompileMerge(const Scope& scope, const Tree& tree, ItemId merge, SortId sort) {
  Builder builder(scope);
  Bindings bindings;
  for (const std::string_view name : {"old", "new"}) bindings.names.emplace_back(name, builder.NewVariable(sort));
  ActionLowering lowering(tree, ActionLowering::Lookups::kAllowed, builder, std::move(bindings));
  KNASTER_ASSIGN_OR_RETURN(builder.rule().outputs.emplace_back(), lowering.Evaluate(merge, sort));
  return std::move(builder.compiled());
}

absl::Status DeclareTable(Scope& scope, rules::Database& database, const Tree& tree, const TableSyntax& syntax,
                          OpOfTable op_of_table) {
  KNASTER_ASSIGN_OR_RETURN(Table table, SignatureOf(scope, tree, syntax));
  KNASTER_ASSIGN_OR_RETURN(table.op, op_of_table(syntax, table));
  if (table.kind != TableKind::kFunction) return scope.AddTable(std::move(table), 0);

  CompiledRule merge;
  if (syntax.merge.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(merge, CompileMerge(scope, tree, *syntax.merge, table.output));
  }
  const uint64_t merge_bytes = merge.bytes();
  const std::vector<Step>& steps = merge.rule.actions;
  const auto is_row = [](const Step& step) { return step.kind == Step::Kind::kRow; };
  table.origin = KeptOrigin(tree.origin);
  table.merge_fault_points = std::move(merge.fault_points);
  table.has_merge = syntax.merge.has_value();
  table.merge_uses_tables = std::ranges::any_of(steps, is_row);
  // egglog merges equal values too, unless the merge is a call of a table.
  const bool skips_equal = steps.empty() || is_row(steps.back());
  database.AddFunction(std::make_shared<const rules::Function>(
      rules::Function{table.op, scope.sort(table.output).type, table.has_merge, std::move(merge.rule), skips_equal}));
  return scope.AddTable(std::move(table), merge_bytes);
}

}  // namespace

absl::Status CheckNameIsFree(const Scope& scope, const Tree& tree, ItemId name) {
  const std::string_view meaning = scope.Meaning(tree[name].text);
  return meaning.empty() ? absl::OkStatus() : RefuseName(tree, name, meaning);
}

absl::Status Declare(Runtime& runtime, const Tree& tree, const DeclareTypes& types) {
  Scope& scope = runtime.scope();
  rules::Database& database = runtime.state().database();
  const size_t first = scope.tables().size();
  const uint64_t named_ops = runtime.op_names().Bound();
  KNASTER_RETURN_IF_ERROR(Declare(scope, database, tree, types, [&](const TableSyntax& syntax, const Table& table) {
    return ChooseOp(runtime, tree, syntax, table);
  }));
  for (const auto& table : std::span(scope.tables()).subspan(first)) {
    if (table->kind == TableKind::kConstructor) continue;
    if (table->merge_uses_tables) {
      const rules::Rule& merge = database.functions()[database.TraitsOf(table->op)->number]->merge;
      KNASTER_RETURN_IF_ERROR(runtime.engine().MakeRowsOf(rules::TablesNeedingRows(merge, runtime.egraph().facts)));
    }
    // A relation may stand for rows that were uploaded.
    KNASTER_ASSIGN_OR_RETURN(const bool has_rows, table->op < named_ops ? runtime.HasRows(table->op) : false);
    if (!has_rows) runtime.engine().DeclareFacts(scope.SchemaOf(*table));
  }
  return absl::OkStatus();
}

absl::Status Declare(Scope& scope, rules::Database& database, const Tree& tree, const DeclareTypes& types,
                     OpOfTable op_of_table) {
  for (const ItemId sort : types.sorts) {
    KNASTER_RETURN_IF_ERROR(CheckTypeName(scope, tree, sort));
    KNASTER_RETURN_IF_ERROR(scope.AddSort(tree[sort].text, false).status());
  }
  for (const TableSyntax& table : types.tables) {
    KNASTER_RETURN_IF_ERROR(DeclareTable(scope, database, tree, table, op_of_table));
  }
  return scope.AddCommand(tree.origin);
}

absl::Status Declare(Scope& scope, const Tree& tree, const DeclareRuleset& ruleset) {
  KNASTER_RETURN_IF_ERROR(CheckNameIsFree(scope, tree, ruleset.name));
  Ruleset declared;
  if (ruleset.members.has_value()) {
    std::vector<std::string>& names = declared.members.emplace();
    for (const ItemId member : *ruleset.members) names.emplace_back(tree[member].text);
  }
  KNASTER_RETURN_IF_ERROR(scope.AddRuleset(tree[ruleset.name].text, std::move(declared)));
  return scope.AddCommand(tree.origin);
}

}  // namespace knaster::egglog
