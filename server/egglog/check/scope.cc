#include "server/egglog/check/scope.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "server/text/digest.h"

namespace knaster::egglog {
namespace {

// In the order of Type.
constexpr std::array<std::string_view, 6> kBuiltInSorts = {"", "Unit", "bool", "i64", "f64", "String"};

// A declaration's own objects, and its entries in the maps.
constexpr uint64_t kBytesPerName = 192;

}  // namespace

uint64_t CompiledRule::bytes() const {
  uint64_t total = sizeof *this + rule.variables.size() + query_spans.size() * sizeof(Span);
  for (const auto* steps : {&rule.query, &rule.actions}) {
    for (const rules::Step& step : *steps) total += sizeof step + step.arguments.size() * sizeof step.result;
  }
  for (const std::string& text : rule.strings) total += sizeof(std::string) + text.size();
  for (const FaultPoint& fault_point : fault_points) total += sizeof fault_point + fault_point.message.size();
  return total;
}

ActiveRule::ActiveRule(NamedRule named) : rule(std::make_shared<const NamedRule>(std::move(named))) {
  state.rule = std::shared_ptr<const rules::Rule>(rule->compiled, &rule->compiled->rule);
}

Scope::Scope(MemoryBudget& budget) : memory_(budget) {
  for (const std::string_view name : kBuiltInSorts) {
    const auto type = static_cast<Type>(data_.sorts.size());
    data_.sorts.push_back({std::string(name), type, type == Type::kClass});
  }
  data_.names.emplace("", Entry{Kind::kRuleset, 0});
  data_.rulesets.emplace_back();
}

absl::StatusOr<std::unique_ptr<Scope>> Scope::Clone() const {
  auto copy = std::make_unique<Scope>(memory_.budget());
  KNASTER_RETURN_IF_ERROR(copy->memory_.Add(memory_.bytes()));
  copy->data_ = data_;
  return copy;
}

bool Scope::has_types() const { return data_.sorts.size() > kBuiltInSorts.size() || !data_.tables.empty(); }

std::string_view Scope::Meaning(std::string_view name) const {
  constexpr std::array<std::string_view, 4> kMeanings = {"a sort", "a table", "a global", "a rule set"};
  const auto found = data_.names.find(name);
  return found == data_.names.end() ? "" : kMeanings[static_cast<size_t>(found->second.kind)];
}

std::optional<uint32_t> Scope::IndexOf(std::string_view name, Kind kind) const {
  const auto found = data_.names.find(name);
  if (found == data_.names.end() || found->second.kind != kind) return std::nullopt;
  return found->second.index;
}

std::optional<SortId> Scope::FindSort(std::string_view name) const {
  for (SortId id = 1; id < kBuiltInSorts.size(); ++id) {
    if (name == kBuiltInSorts[id]) return id;
  }
  return IndexOf(name, Kind::kSort);
}

const Table* Scope::FindTable(std::string_view name) const {
  const std::optional<uint32_t> index = IndexOf(name, Kind::kTable);
  return index.has_value() ? data_.tables[*index].get() : nullptr;
}

const Table* Scope::TableOfOp(uint32_t op) const {
  const auto found = data_.table_of_op.find(op);
  return found == data_.table_of_op.end() ? nullptr : found->second;
}

egraph::FactSchema Scope::SchemaOf(const Table& table) const {
  egraph::FactSchema schema{table.op, static_cast<uint32_t>(table.inputs.size())};
  for (const SortId input : table.inputs) schema.types.push_back(sort(input).type);
  if (table.kind == TableKind::kFunction) schema.types.push_back(sort(table.output).type);
  return schema;
}

const Global* Scope::FindGlobal(std::string_view name) const {
  const std::optional<uint32_t> index = IndexOf(name, Kind::kGlobal);
  return index.has_value() ? &data_.globals[*index] : nullptr;
}

Ruleset* Scope::FindRuleset(std::string_view name) {
  const std::optional<uint32_t> index = IndexOf(name, Kind::kRuleset);
  return index.has_value() ? &data_.rulesets[*index] : nullptr;
}

absl::Status Scope::Charge(uint64_t bytes) {
  if (data_.bytes + bytes > memory_.bytes())
    KNASTER_RETURN_IF_ERROR(memory_.Add(data_.bytes + bytes - memory_.bytes()));
  data_.bytes += bytes;
  return absl::OkStatus();
}

absl::Status Scope::AddName(std::string_view name, Entry entry, std::string_view details, uint64_t more_bytes) {
  KNASTER_RETURN_IF_ERROR(Charge(kBytesPerName + 3 * name.size() + details.size() + more_bytes));
  data_.names.emplace(name, entry);
  absl::StrAppend(&data_.history, "(", static_cast<int>(entry.kind), " ", name, " ", details, ")");
  return absl::OkStatus();
}

absl::StatusOr<SortId> Scope::AddSort(std::string_view name, bool of_relation) {
  const auto id = static_cast<SortId>(data_.sorts.size());
  if (!of_relation) KNASTER_RETURN_IF_ERROR(AddName(name, {Kind::kSort, id}, "", 0));
  data_.sorts.push_back(
      {of_relation ? absl::StrCat("@", name, "Sort") : std::string(name), Type::kClass, !of_relation});
  return id;
}

absl::Status Scope::AddTable(Table table, uint64_t merge_bytes) {
  const std::string details = absl::StrCat(static_cast<int>(table.kind), " ", table.op, " ", table.output, " ",
                                           absl::StrJoin(table.inputs, " "));
  const uint64_t bytes = sizeof table + table.inputs.size() * sizeof(SortId) + merge_bytes + table.origin.bytes();
  KNASTER_RETURN_IF_ERROR(
      AddName(table.name, {Kind::kTable, static_cast<uint32_t>(data_.tables.size())}, details, bytes));
  const Table* added = data_.tables.emplace_back(std::make_shared<const Table>(std::move(table))).get();
  data_.table_of_op.emplace(added->op, added);
  return absl::OkStatus();
}

absl::Status Scope::AddGlobal(Global global) {
  KNASTER_RETURN_IF_ERROR(AddName(global.name, {Kind::kGlobal, static_cast<uint32_t>(data_.globals.size())},
                                  absl::StrCat(global.sort, " ", global.root), 0));
  data_.globals.push_back(std::move(global));
  data_.declarations.push_back({.global = static_cast<uint32_t>(data_.globals.size() - 1)});
  return absl::OkStatus();
}

absl::Status Scope::AddRuleset(std::string_view name, Ruleset ruleset) {
  uint64_t bytes = 0;
  if (ruleset.members.has_value()) {
    for (const std::string& member : *ruleset.members) bytes += sizeof(std::string) + member.size();
  }
  KNASTER_RETURN_IF_ERROR(AddName(name, {Kind::kRuleset, static_cast<uint32_t>(data_.rulesets.size())}, "", bytes));
  ruleset.name = name;
  data_.rulesets.push_back(std::move(ruleset));
  return absl::OkStatus();
}

absl::Status Scope::AddRule(Ruleset& ruleset, NamedRule rule, uint32_t part) {
  KNASTER_RETURN_IF_ERROR(Charge(kBytesPerName + 2 * rule.name.size() + rule.origin.bytes() + rule.compiled->bytes()));
  ruleset.rule_names.insert(rule.name);
  const std::shared_ptr<const NamedRule>& added = ruleset.rules.emplace_back(std::move(rule)).rule;
  data_.declarations.push_back({.command = {added, &added->origin}, .part = part});
  return absl::OkStatus();
}

absl::Status Scope::AddCommand(const Origin& command) {
  KNASTER_RETURN_IF_ERROR(Charge(kBytesPerName + command.file.size() + command.text.size()));
  data_.declarations.push_back({std::make_shared<const KeptOrigin>(command)});
  return absl::OkStatus();
}

absl::StatusOr<std::string> Scope::Digest() {
  if (data_.history.ends_with(')')) {
    KNASTER_ASSIGN_OR_RETURN(data_.history, server::Digest({data_.history}));
  }
  return data_.history;
}

std::vector<rules::RuleClock> Scope::Clocks() const {
  std::vector<rules::RuleClock> clocks;
  for (const Ruleset& ruleset : data_.rulesets) {
    for (const ActiveRule& rule : ruleset.rules) clocks.push_back(rule.state.clock);
  }
  return clocks;
}

void Scope::SetClocks(std::span<const rules::RuleClock> clocks) {
  auto next = clocks.begin();
  for (Ruleset& ruleset : data_.rulesets) {
    for (ActiveRule& rule : ruleset.rules) rule.state.clock = *next++;
  }
}

absl::StatusOr<Scope::Mark> Scope::TakeMark() {
  // Every mark has a copy of it.
  constexpr size_t kLongestHistory = 1 << 12;
  if (data_.history.size() > kLongestHistory) KNASTER_RETURN_IF_ERROR(Digest().status());
  Mark mark{data_.sorts.size(),
            data_.tables.size(),
            data_.globals.size(),
            data_.rulesets.size(),
            data_.declarations.size(),
            data_.bytes,
            data_.history,
            {},
            Clocks()};
  for (const Ruleset& ruleset : data_.rulesets) mark.rule_counts.push_back(ruleset.rules.size());
  return mark;
}

Scope::Undone Scope::Undo(const Mark& mark) {
  Undone undone{.clocks = Clocks()};
  Data& ends = undone.ends;
  const auto cut = [](auto& list, size_t size, auto& end) {
    const auto first = list.begin() + static_cast<ptrdiff_t>(size);
    end.assign(std::make_move_iterator(first), std::make_move_iterator(list.end()));
    list.erase(first, list.end());
  };
  cut(data_.sorts, mark.sorts, ends.sorts);
  cut(data_.tables, mark.tables, ends.tables);
  cut(data_.globals, mark.globals, ends.globals);
  cut(data_.rulesets, mark.rulesets, ends.rulesets);
  cut(data_.declarations, mark.declarations, ends.declarations);
  // The sort of a relation has no name of its own, and must leave one that is spelled like it alone.
  const auto forget = [&](const std::string& name, Kind kind, size_t first) {
    const auto found = data_.names.find(name);
    if (found == data_.names.end() || found->second.kind != kind || found->second.index < first) return;
    ends.names.insert(data_.names.extract(found));
  };
  for (const Sort& sort : ends.sorts) forget(sort.name, Kind::kSort, mark.sorts);
  for (const Global& global : ends.globals) forget(global.name, Kind::kGlobal, mark.globals);
  for (const Ruleset& ruleset : ends.rulesets) forget(ruleset.name, Kind::kRuleset, mark.rulesets);
  for (const auto& table : ends.tables) {
    forget(table->name, Kind::kTable, mark.tables);
    ends.table_of_op.insert(data_.table_of_op.extract(table->op));
  }
  for (size_t place = 0; place < mark.rulesets; ++place) {
    Ruleset& ruleset = data_.rulesets[place];
    std::vector<ActiveRule> later;
    cut(ruleset.rules, mark.rule_counts[place], later);
    for (ActiveRule& rule : later) {
      ruleset.rule_names.erase(rule.rule->name);
      undone.rules.emplace_back(place, std::move(rule));
    }
  }
  SetClocks(mark.clocks);
  ends.history = std::exchange(data_.history, mark.history);
  ends.bytes = std::exchange(data_.bytes, mark.bytes);
  return undone;
}

void Scope::Redo(const Undone& undone) {
  const Data& ends = undone.ends;
  const auto append = [](auto& list, const auto& end) { list.insert(list.end(), end.begin(), end.end()); };
  append(data_.sorts, ends.sorts);
  append(data_.tables, ends.tables);
  append(data_.globals, ends.globals);
  append(data_.rulesets, ends.rulesets);
  append(data_.declarations, ends.declarations);
  data_.names.insert(ends.names.begin(), ends.names.end());
  data_.table_of_op.insert(ends.table_of_op.begin(), ends.table_of_op.end());
  for (const auto& [place, rule] : undone.rules) {
    data_.rulesets[place].rule_names.insert(rule.rule->name);
    data_.rulesets[place].rules.push_back(rule);
  }
  SetClocks(undone.clocks);
  data_.history = ends.history;
  data_.bytes = ends.bytes;
}

}  // namespace knaster::egglog
