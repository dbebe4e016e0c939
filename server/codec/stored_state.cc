#include "server/codec/stored_state.h"

#include "kernels/rules/restore.h"
#include "server/codec/egraph_tables.h"
#include "server/codec/stored_scope.h"
#include "server/egglog/run/contents.h"
#include "server/storage/section_io.h"

namespace knaster::egglog {
namespace {

using rules::Database;
using storage::Malformed;

constexpr std::string_view kCurrent = "egglog.";
constexpr std::string_view kStack = "egglog.stack";
constexpr std::string_view kTotals = "egglog.totals";
constexpr std::string_view kRuleSums = "egglog.rule_sums";
constexpr std::string_view kRulesetSums = "egglog.ruleset_sums";

// The current level and each pushed one have these, after a prefix.
constexpr std::string_view kHeader = "header";
constexpr std::string_view kStrings = "strings";
constexpr std::string_view kRowTimes = "row_times";
constexpr std::string_view kRootTimes = "root_times";

std::string PrefixOfPushed(size_t place) { return absl::StrCat("egglog.push.", place, "."); }
std::string PrefixOfTables(std::string_view prefix) { return absl::StrCat(prefix, "egraph."); }

// The table tells only its bytes, of which each string has its length and those of an empty one.
uint64_t CountOf(const rules::Strings& strings) {
  MemoryBudget unlimited(UINT64_MAX, "");
  rules::Strings empty(unlimited);
  empty.Intern("").IgnoreError();
  uint64_t count = 0;
  for (uint64_t bytes = 0; bytes < strings.size_bytes(); ++count) bytes += strings[count].size() + empty.size_bytes();
  return count;
}

void StoreLevel(AnyDevice& device, const Scope& scope, const Database& database, std::string_view prefix,
                storage::SectionWriter& writer) {
  const Database::Counts& counts = database.counts;
  RecordWriter(writer, absl::StrCat(prefix, kHeader)).Add(counts.epoch, counts.merged, database.pinned_rows);
  StoreScope(scope, prefix, writer);
  {
    RecordWriter records(writer, absl::StrCat(prefix, kStrings));
    for (uint64_t i = 0, count = CountOf(*database.strings); i < count; ++i) records.Add((*database.strings)[i]);
  }
  WriteColumn(writer, absl::StrCat(prefix, kRowTimes), device, database.row_stamps.data(), counts.stamped_rows);
  WriteColumn(writer, absl::StrCat(prefix, kRootTimes), device, database.root_stamps.data(), counts.stamped_roots);
}

// Returns their number.
absl::StatusOr<uint64_t> RestoreStrings(const RecordSource& source, std::string_view name, rules::Strings& strings) {
  uint64_t count = 0;
  KNASTER_RETURN_IF_ERROR(source.ForEach(name, [&](Record record) {
    std::string_view text;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(text));
    if (const absl::Status fits = rules::Strings::CheckLength(text.size()); !fits.ok()) {
      return Malformed(fits.message());
    }
    KNASTER_ASSIGN_OR_RETURN(const uint64_t number, strings.Intern(text));
    return number == count++ ? absl::OkStatus() : Malformed("a string comes twice");
  }));
  return count;
}

rules::Schema SchemaOf(const Scope& scope, uint64_t strings) {
  rules::Schema schema = {.strings = strings};
  for (const auto& table : scope.tables()) {
    schema.tables.push_back({table->op, static_cast<uint32_t>(table->inputs.size()), schema.inputs.size(),
                             scope.sort(table->output).type, table->kind == TableKind::kFunction});
    for (const SortId input : table->inputs) schema.inputs.push_back(scope.sort(input).type);
  }
  for (const Global& global : scope.globals()) schema.globals.push_back({global.root, scope.sort(global.sort).type});
  return schema;
}

// Into an empty scope and an empty database.
absl::Status RestoreLevel(const RecordSource& source, std::string_view prefix, OpOfName op_of_name, Scope& scope,
                          Database& database, const egraph::EGraph& tables) {
  const auto read_column = [&](std::string_view name) {
    return storage::ReadColumn<uint32_t>(source.reader, absl::StrCat(prefix, name), source.device);
  };
  KNASTER_RETURN_IF_ERROR(source.ReadOne(absl::StrCat(prefix, kHeader), [&](Record record) {
    return record.TakeRest(database.counts.epoch, database.counts.merged, database.pinned_rows);
  }));
  KNASTER_RETURN_IF_ERROR(RestoreScope(source, prefix, op_of_name, scope, database));
  KNASTER_ASSIGN_OR_RETURN(const uint64_t strings,
                           RestoreStrings(source, absl::StrCat(prefix, kStrings), *database.strings));
  KNASTER_ASSIGN_OR_RETURN(database.row_stamps, read_column(kRowTimes));
  KNASTER_ASSIGN_OR_RETURN(database.root_stamps, read_column(kRootTimes));
  const absl::Status status = On(source.device, [&](auto& device) {
    return rules::CompleteDatabase(device, tables, SchemaOf(scope, strings), database);
  });
  return absl::IsDataLoss(status) ? Malformed("sections ", prefix, "*: ", status.message()) : status;
}

absl::Status RestoreStack(const RecordSource& source, OpOfName op_of_name,
                          std::vector<State::Contents::Pushed>& stack) {
  KNASTER_RETURN_IF_ERROR(source.ForEach(kStack, [&](Record record) {
    int64_t levels = 0;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(levels));
    if (levels == 0) return Malformed("a push has no levels");
    auto snapshot = std::make_shared<Snapshot>(std::make_unique<Scope>(source.budget), Database(source.budget),
                                               egraph::EGraph(), Reservation(source.budget));
    KNASTER_RETURN_IF_ERROR(snapshot->memory.Add(kBytesPerSnapshot));
    stack.push_back({std::move(snapshot), static_cast<uint64_t>(levels)});
    return absl::OkStatus();
  }));
  for (size_t place = 0; place < stack.size(); ++place) {
    Snapshot& saved = *stack[place].snapshot;
    const std::string prefix = PrefixOfPushed(place);
    KNASTER_ASSIGN_OR_RETURN(saved.egraph,
                             server::DecodeTables(source.device, PrefixOfTables(prefix), source.reader, true));
    KNASTER_RETURN_IF_ERROR(RestoreLevel(source, prefix, op_of_name, *saved.scope, saved.database, saved.egraph));
  }
  return absl::OkStatus();
}

uint64_t Nanoseconds(absl::Duration time) { return std::max<int64_t>(absl::ToInt64Nanoseconds(time), 0); }

void StoreStatistics(const Statistics& statistics, storage::SectionWriter& writer) {
  RecordWriter(writer, kTotals).Add(statistics.changed());
  {
    RecordWriter records(writer, kRuleSums);
    statistics.ForEachRule([&](std::string_view name, const Statistics::RuleSums& sums) {
      records.Add(name, sums.matches, Nanoseconds(sums.time));
    });
  }
  RecordWriter records(writer, kRulesetSums);
  statistics.ForEachRuleset([&](std::string_view name, const Statistics::RulesetSums& sums) {
    records.Add(name, Nanoseconds(sums.match_time), Nanoseconds(sums.merge_time), Nanoseconds(sums.rebuild_time));
  });
}

absl::Status RestoreStatistics(const RecordSource& source, Statistics& statistics) {
  bool changed = false;
  KNASTER_RETURN_IF_ERROR(source.ReadOne(kTotals, [&](Record record) { return record.TakeRest(changed); }));
  if (changed) statistics.NoteChange();
  KNASTER_RETURN_IF_ERROR(source.ForEach(kRuleSums, [&](Record record) {
    std::string_view name;
    uint64_t matches = 0;
    int64_t time = 0;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(name, matches, time));
    return statistics.AddToRule(name, {matches, absl::Nanoseconds(time)});
  }));
  return source.ForEach(kRulesetSums, [&](Record record) {
    std::string_view name;
    int64_t match = 0;
    int64_t merge = 0;
    int64_t rebuild = 0;
    KNASTER_RETURN_IF_ERROR(record.TakeRest(name, match, merge, rebuild));
    return statistics.AddToRuleset(name,
                                   {absl::Nanoseconds(match), absl::Nanoseconds(merge), absl::Nanoseconds(rebuild)});
  });
}

}  // namespace

absl::Status StoreState(AnyDevice& device, const State& state, storage::SectionWriter& writer) {
  const State::Contents& contents = state.contents();
  StoreLevel(device, *contents.scope, contents.database, kCurrent, writer);
  StoreStatistics(contents.statistics, writer);
  {
    RecordWriter records(writer, kStack);
    for (const State::Contents::Pushed& pushed : contents.stack) records.Add(pushed.levels);
  }
  for (size_t place = 0; place < contents.stack.size(); ++place) {
    const Snapshot& saved = *contents.stack[place].snapshot;
    const std::string prefix = PrefixOfPushed(place);
    KNASTER_RETURN_IF_ERROR(server::EncodeTables(device, saved.egraph, nullptr, PrefixOfTables(prefix), writer));
    StoreLevel(device, *saved.scope, saved.database, prefix, writer);
  }
  KNASTER_RETURN_IF_ERROR(device.status());
  return writer.status();
}

absl::StatusOr<State> RestoreState(AnyDevice& device, MemoryBudget& host_budget, const egraph::EGraph& tables,
                                   OpOfName op_of_name, const storage::SectionReader& reader) {
  const RecordSource source = {reader, device, host_budget};
  State state(host_budget);
  State::Contents& contents = state.contents();
  KNASTER_RETURN_IF_ERROR(RestoreLevel(source, kCurrent, op_of_name, *contents.scope, contents.database, tables));
  KNASTER_RETURN_IF_ERROR(RestoreStatistics(source, contents.statistics));
  KNASTER_RETURN_IF_ERROR(RestoreStack(source, op_of_name, contents.stack));
  return state;
}

}  // namespace knaster::egglog
