#include "server/codec/stored_levels.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "kernels/rules/restore.h"
#include "server/codec/columns.h"
#include "server/codec/stored_facts.h"
#include "server/codec/stored_scope.h"

namespace knaster::egglog {
namespace {

using rules::Database;
using storage::Malformed;

constexpr std::string_view kHeader = "header";
constexpr std::string_view kEstimates = "estimates";
constexpr std::string_view kStrings = "strings";
constexpr std::string_view kRowTimes = "row_times";
constexpr std::string_view kRootTimes = "root_times";

absl::Status RestoreStrings(const RecordSource& source, std::string_view name, rules::Strings& strings) {
  return source.ForEachInList(name, [&](Record record) {
    std::string_view text;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(text));
    if (const absl::Status fits = rules::Strings::CheckLength(text.size()); !fits.ok())
      return Malformed(fits.message());
    const uint64_t next = strings.size();
    KNASTER_ASSIGN_OR_RETURN(const uint64_t number, strings.Intern(text));
    return number == next ? absl::OkStatus() : Malformed("a string comes twice");
  });
}

absl::Status Complete(const RecordSource& source, std::string_view prefix, const Scope& scope, size_t table_count,
                      size_t global_count, uint64_t strings, egraph::FactMarks facts, bool is_strict,
                      egraph::EGraph& arrays) {
  rules::Schema schema = {.strings = strings, .facts = std::move(facts)};
  auto next_facts = schema.facts.begin();
  for (const auto& table : std::span(scope.tables()).first(table_count)) {
    schema.tables.push_back({table->op, static_cast<uint32_t>(table->inputs.size()), schema.inputs.size(),
                             scope.sort(table->output).type, table->kind == TableKind::kFunction});
    for (const SortId input : table->inputs) schema.inputs.push_back(scope.sort(input).type);
    if (next_facts == schema.facts.end() || arrays.facts.tables.at(next_facts->number).schema.op != table->op) continue;
    schema.tables.back().has_facts = next_facts++->state == egraph::FactTable::State::kActive;
  }
  if (next_facts != schema.facts.end()) return Malformed("a push has the facts of a table that it has not declared");
  for (const Global& global : std::span(scope.globals()).first(global_count)) {
    schema.globals.push_back({global.root, scope.sort(global.sort).type});
  }
  const absl::Status status = On(
      source.device, [&](auto& device) { return rules::CompleteArrays(device, arrays, std::move(schema), is_strict); });
  return absl::IsDataLoss(status) ? Malformed("sections ", prefix, "*: ", status.message()) : status;
}

}  // namespace

void StoreTime(const egraph::Extent& extent, const rules::Estimates& estimates, std::string_view prefix,
               storage::SectionWriter& writer) {
  RecordWriter(writer, absl::StrCat(prefix, kHeader)).Add(extent.epoch, false, extent.pinned_rows);
  std::vector<uint32_t> ops;
  for (const auto& [op, estimate] : estimates) ops.push_back(op);
  std::ranges::sort(ops);
  RecordWriter records(writer, absl::StrCat(prefix, kEstimates));
  for (const uint32_t op : ops) records.Add(op, estimates.at(op)->rows, std::span(estimates.at(op)->fan_outs));
}

absl::Status RestoreTime(const RecordSource& source, std::string_view prefix, egraph::Extent& extent,
                         rules::Estimates& estimates) {
  KNASTER_RETURN_IF_ERROR(source.ReadOne(absl::StrCat(prefix, kHeader), [&](Record record) {
    uint32_t epoch = 0;
    // The rows tell whether classes were merged.
    bool has_merged = false;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(epoch, has_merged, extent.pinned_rows));
    extent.epoch = rules::Epoch(epoch);
    return epoch > 0 ? absl::OkStatus() : Malformed("its time is 0");
  }));
  Reservation memory(source.budget);
  return source.ForEach(absl::StrCat(prefix, kEstimates), [&](Record record) {
    constexpr size_t kMostFanOuts = 64;
    uint32_t op = 0;
    uint32_t rows = 0;
    if (!record.Take(op, rows)) return Malformed("a record has the wrong fields");
    rules::Estimate estimate{rows};
    for (uint32_t fan_out = 0; estimate.fan_outs.size() < kMostFanOuts && record.Take(fan_out);) {
      estimate.fan_outs.push_back(std::max(fan_out, rules::Estimate::kOneRow));
    }
    KNASTER_RETURN_IF_ERROR(record.TakeRest());
    KNASTER_RETURN_IF_ERROR(memory.Add(sizeof estimate + kMostFanOuts * sizeof(uint32_t)));
    estimates[op] = std::make_shared<const rules::Estimate>(std::move(estimate));
    return absl::OkStatus();
  });
}

void StoreLevel(AnyDevice& device, const egraph::EGraph& arrays, const Scope& scope, const Database& database,
                const Changes* changes, std::string_view prefix, storage::SectionWriter& writer) {
  const Changes from_nothing;
  const Changes& kept = changes != nullptr ? *changes : from_nothing;
  StoreTime(arrays.extent, *database.estimates, prefix, writer);
  StoreDeclarations(scope, kept.kept_declarations, prefix, writer);
  StoreRuleTimes(scope.Clocks(), prefix, writer);
  const rules::Strings& strings = *database.strings;
  WriteList(writer, absl::StrCat(prefix, kStrings), kept.kept_strings, strings.size(),
            [&](RecordWriter& records, uint64_t i) { records.Add(strings[i]); });
  const egraph::Touched& touched = kept.arrays;
  server::WriteAsItIs(device, writer, absl::StrCat(prefix, kRowTimes), arrays.stamps.data(), arrays.extent.rows,
                      {touched.before.rows, touched.rows, touched.was_longer});
  server::WriteAsItIs(device, writer, absl::StrCat(prefix, kRootTimes), arrays.root_stamps.data(), arrays.extent.roots,
                      {touched.before.roots, touched.roots, touched.was_longer});
  StoreFacts(device, arrays.facts, touched, prefix, writer);
}

absl::Status RestoreLevel(const RecordSource& source, std::string_view prefix, OpOfName op_of_name, Scope& scope,
                          Database& database, egraph::EGraph& arrays, bool is_strict,
                          absl::FunctionRef<absl::Status()> between_declarations) {
  const auto read_column = [&](std::string_view name) {
    return storage::ReadColumn<rules::Epoch>(source.reader, absl::StrCat(prefix, name), source.device);
  };
  KNASTER_RETURN_IF_ERROR(RestoreDeclarations(source, prefix, op_of_name, scope, database, between_declarations));
  database.estimates = std::make_shared<rules::Estimates>();
  KNASTER_RETURN_IF_ERROR(RestoreTime(source, prefix, arrays.extent, *database.estimates));
  std::vector<rules::RuleClock> clocks = scope.Clocks();
  KNASTER_RETURN_IF_ERROR(RestoreRuleTimes(source, prefix, arrays.extent.epoch, clocks));
  scope.SetClocks(clocks);
  KNASTER_RETURN_IF_ERROR(RestoreStrings(source, absl::StrCat(prefix, kStrings), *database.strings));
  KNASTER_ASSIGN_OR_RETURN(arrays.stamps, read_column(kRowTimes));
  KNASTER_ASSIGN_OR_RETURN(arrays.root_stamps, read_column(kRootTimes));
  arrays.extent.refreshed_rows = arrays.stamps.size();
  arrays.extent.refreshed_roots = arrays.root_stamps.size();
  KNASTER_RETURN_IF_ERROR(RestoreFacts(source, prefix, scope, database, arrays.facts));
  return Complete(source, prefix, scope, scope.tables().size(), scope.globals().size(), database.strings->size(),
                  MarksOf(arrays.facts), is_strict, arrays);
}

absl::Status CheckAgainst(const RecordSource& source, std::string_view prefix, const Scope& scope,
                          const Checkpoint& checkpoint, egraph::EGraph& arrays) {
  return Complete(source, prefix, scope, checkpoint.scope.tables, checkpoint.scope.globals, checkpoint.database.strings,
                  checkpoint.arrays.facts,
                  /*is_strict=*/true, arrays);
}

}  // namespace knaster::egglog
