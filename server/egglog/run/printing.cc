#include "server/egglog/run/printing.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/egglog/check/actions.h"
#include "server/egglog/run/best_terms.h"
#include "server/egglog/run/facts.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

constexpr std::string_view kNoTerm = "this class has no term: its rows are subsumed, deleted or :unextractable";

// Inserts the terms. `count`, if there is one, must be an i64, and its value comes last.
absl::StatusOr<std::vector<Value>> Evaluate(Runtime& runtime, const Tree& tree, std::span<const ItemId> terms,
                                            std::optional<ItemId> count) {
  Builder builder(runtime.scope());
  ActionLowering lowering(tree, ActionLowering::Lookups::kAllowed, builder);
  std::vector<Variable>& outputs = builder.rule().outputs;
  for (const ItemId term : terms) {
    KNASTER_ASSIGN_OR_RETURN(outputs.emplace_back(), lowering.Evaluate(term));
  }
  if (count.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(outputs.emplace_back(), lowering.Evaluate(*count, SortOf(Type::kI64)));
  }
  return runtime.Execute(builder.compiled(), tree.origin);
}

// For each row, its arguments and, `with_value`, its value.
absl::StatusOr<std::vector<Value>> RowsOf(Runtime& runtime, const Table& table, bool with_value, uint64_t most,
                                          uint64_t& count, Reservation& memory) {
  const rules::Rule query = QueryOfRows(runtime.scope(), table, with_value);
  KNASTER_ASSIGN_OR_RETURN(const rules::Matches matches, runtime.Find(query, most));
  count = matches.count;
  KNASTER_RETURN_IF_ERROR(memory.Add(matches.values.size() * (sizeof(Value) + sizeof(uint64_t))));
  std::vector<Value> values;
  values.reserve(matches.values.size());
  for (const uint64_t bits : runtime.device().Download(matches.values)) {
    values.push_back({query.variables[query.outputs[values.size() % query.outputs.size()]], bits});
  }
  KNASTER_RETURN_IF_ERROR(runtime.device().Wait());
  return values;
}

void WriteRow(const Table& table, const BestTerms& terms, std::span<const BestTerms::Node> row, bool csv,
              Writer& writer) {
  writer.Write(csv ? CsvField(table.name) : "   (" + table.name);
  for (const BestTerms::Node argument : row.first(table.inputs.size())) {
    writer.Write(csv ? "," : " ");
    terms.Write(argument, writer, csv);
  }
  if (!csv) writer.Write(")");
  if (table.output != SortOf(Type::kUnit)) {
    writer.Write(csv ? "," : " -> ");
    row.size() > table.inputs.size() ? terms.Write(row.back(), writer, csv)
                                     : terms.WriteCall(table.name, row, writer, csv);
  }
  writer.Write("\n");
}

}  // namespace

bool WouldAddTerm(Runtime& runtime, const Tree& tree, const Command& command) {
  if (const auto* extract = std::get_if<Extract>(&command.body)) {
    return IsMustWrite(Evaluate(runtime, tree, {&extract->term, 1}, extract->variants).status());
  }
  const auto* output = std::get_if<WriteOutput>(&command.body);
  return output != nullptr && IsMustWrite(Evaluate(runtime, tree, output->terms, std::nullopt).status());
}

absl::StatusOr<const Table*> TableNamed(const Scope& scope, const Tree& tree, ItemId name) {
  if (const Table* table = scope.FindTable(tree[name].text)) return table;
  return tree.Failed(name, absl::StrCat("there is no table ", server::Quote(tree[name].text)));
}

absl::Status Print(Runtime& runtime, const Tree& tree, const Extract& extract) {
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Value> values,
                           Evaluate(runtime, tree, {&extract.term, 1}, extract.variants));
  const uint64_t variants = values.size() > 1 ? values[1].bits : 0;
  if (variants > INT64_MAX) return tree.Failed(extract.variants.value_or(0), "the number of variants is negative");
  KNASTER_ASSIGN_OR_RETURN(const BestTerms terms, BestTerms::Of(runtime, std::span(values).first(1), variants));
  KNASTER_RETURN_IF_ERROR(terms.CheckLengths(tree.origin));
  if (variants == 0 && terms.roots()[0] == kNone) return tree.Failed(extract.term, kNoTerm);
  Writer writer(runtime);
  if (variants > 0) writer.Write("(\n");
  for (const BestTerms::Node root : terms.roots()) {
    if (variants > 0) writer.Write("   ");
    terms.Write(root, writer);
    writer.Write("\n");
  }
  if (variants > 0) writer.Write(")\n");
  return writer.Finish();
}

absl::Status Print(Runtime& runtime, const Tree& tree, const WriteOutput& output) {
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Value> values, Evaluate(runtime, tree, output.terms, std::nullopt));
  KNASTER_ASSIGN_OR_RETURN(const BestTerms terms, BestTerms::Of(runtime, values, 0));
  KNASTER_RETURN_IF_ERROR(terms.CheckLengths(tree.origin));
  for (size_t index = 0; index < output.terms.size(); ++index) {
    if (terms.roots()[index] == kNone) return tree.Failed(output.terms[index], kNoTerm);
  }
  Writer writer(runtime, output.file);
  for (const BestTerms::Node root : terms.roots()) {
    terms.Write(root, writer);
    writer.Write("\n");
  }
  return writer.Finish();
}

absl::Status Print(Runtime& runtime, const Tree& tree, const PrintFunction& print) {
  if (print.mode == PrintFunction::Mode::kTsv) return WriteFacts(runtime, tree, print);
  const bool csv = print.mode == PrintFunction::Mode::kCsv;
  Reservation memory(runtime.budget());
  Table table;
  std::vector<Value> values;
  uint64_t rows = print.rows > 0 ? 1 : 0;
  // The value of a relation's fact is the fact itself.
  bool with_value = true;
  // To egglog a global is a function without arguments.
  if (const Global* global = runtime.scope().FindGlobal(tree[print.table].text)) {
    table = {.name = global->name, .output = global->sort};
    KNASTER_ASSIGN_OR_RETURN(values, Evaluate(runtime, tree, {&print.table, rows}, std::nullopt));
  } else {
    KNASTER_ASSIGN_OR_RETURN(const Table* declared, TableNamed(runtime.scope(), tree, print.table));
    table = *declared;
    with_value = table.kind != TableKind::kRelation || runtime.egraph().facts.Find(table.op) == nullptr;
    KNASTER_ASSIGN_OR_RETURN(values, RowsOf(runtime, table, with_value, print.rows, rows, memory));
  }
  KNASTER_ASSIGN_OR_RETURN(const BestTerms terms, BestTerms::Of(runtime, values, 0));
  KNASTER_RETURN_IF_ERROR(terms.CheckLengths(tree.origin));
  Writer writer(runtime, print.file, !print.file.empty());
  if (!csv) writer.Write("(\n");
  const size_t width = table.inputs.size() + with_value;
  for (size_t row = 0; row < rows && writer.ok(); ++row) {
    WriteRow(table, terms, std::span(terms.roots()).subspan(row * width, width), csv, writer);
  }
  if (!csv) writer.Write(")\n");
  return writer.Finish();
}

absl::Status Print(Runtime& runtime, const Tree& tree, const PrintSize& print) {
  Writer writer(runtime);
  if (print.table.has_value()) {
    KNASTER_ASSIGN_OR_RETURN(const Table* table, TableNamed(runtime.scope(), tree, *print.table));
    if (table->hidden) return tree.Failed(*print.table, "this table is hidden");
    KNASTER_ASSIGN_OR_RETURN(const std::vector<uint64_t> counts, runtime.engine().CountRows({&table->op, 1}));
    writer.Write(absl::StrCat(counts.back(), "\n"));
    return writer.Finish();
  }
  std::vector<std::pair<std::string_view, uint32_t>> ops;
  for (const auto& table : runtime.scope().tables()) {
    if (!table->hidden) ops.emplace_back(table->name, table->op);
  }
  std::ranges::sort(ops);
  const auto numbers = std::views::values(ops);
  KNASTER_ASSIGN_OR_RETURN(const std::vector<uint64_t> counts,
                           runtime.engine().CountRows(std::vector(numbers.begin(), numbers.end())));
  writer.Write("(");
  for (size_t i = 0; i < ops.size(); ++i)
    writer.Write(absl::StrCat(i > 0 ? "\n " : "", "(", ops[i].first, " ", counts[i], ")"));
  writer.Write(")\n");
  return writer.Finish();
}

absl::Status Print(Runtime& runtime, const Tree& /*tree*/, const PrintStats& print) {
  const Statistics& statistics = *runtime.state().contents().statistics;
  Writer writer(runtime, print.file, !print.file.empty());
  writer.Write(print.file.empty() ? statistics.ToText() : statistics.ToJson());
  return writer.Finish();
}

}  // namespace knaster::egglog
