// The sorts, tables, globals and rule sets that programs have declared. They share one namespace.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "kernels/rules/engine.h"
#include "server/egglog/syntax/commands.h"

namespace knaster::egglog {

// The first are the built-in ones, in the order of Type. That of Type::kClass is the one sort of a plain state.
using SortId = uint32_t;

inline constexpr SortId SortOf(Type type) { return static_cast<SortId>(type); }

struct Sort {
  bool is_of_relation() const { return type == Type::kClass && !unionable; }

  std::string name;
  Type type = Type::kClass;
  bool unionable = false;
};

// Where a step can fail, and what to say then.
struct FaultPoint {
  Span span;
  std::string message;
};

struct CompiledRule {
  uint64_t bytes() const;

  rules::Rule rule;
  // By Step::fault_point.
  std::vector<FaultPoint> fault_points;
  // By step of the query: the fact or the term that it is of.
  std::vector<Span> query_spans;
};

struct Table {
  TableKind kind = TableKind::kConstructor;
  std::string name;
  uint32_t op = 0;
  std::vector<SortId> inputs;
  SortId output = 0;
  std::optional<uint64_t> cost;
  bool hidden = false;

  // The rest is for functions.
  KeptOrigin origin;
  std::vector<FaultPoint> merge_fault_points;
  bool has_merge = false;
  bool merge_uses_tables = false;
};

struct Global {
  std::string name;
  SortId sort = 0;
  uint32_t root = 0;
};

struct NamedRule {
  std::string name;
  KeptOrigin origin;
  std::shared_ptr<const CompiledRule> compiled;
};

// A rule, and what it has seen of the e-graph.
struct ActiveRule {
  explicit ActiveRule(NamedRule named);

  std::shared_ptr<const NamedRule> rule;
  rules::RuleState state;
};

struct Ruleset {
  std::vector<ActiveRule> rules;
  absl::flat_hash_set<std::string> rule_names;
  // Only for a combined one. They need not exist until it runs.
  std::optional<std::vector<std::string>> members;
  std::string name;
};

// What it takes to declare something again.
struct Declaration {
  // Null for a global.
  std::shared_ptr<const KeptOrigin> command;
  // For a global: which it is.
  uint32_t global = 0;
  // Which of the command's rules. Under `fail`, a birewrite may declare only its first.
  uint32_t part = 0;
};

class Scope {
 public:
  // How many there are of each.
  struct Mark {
    size_t sorts, tables, globals, rulesets, declarations;
    uint64_t bytes;
    std::string history;
    // By rule set, and of all their rules in turn.
    std::vector<uint32_t> rule_counts;
    std::vector<rules::RuleClock> clocks;
  };

  // What an undo has taken back.
  struct Undone;

  explicit Scope(MemoryBudget& budget);

  absl::StatusOr<std::unique_ptr<Scope>> Clone() const;

  bool empty() const { return data_.names.size() == 1 && data_.rulesets[0].rules.empty(); }
  bool has_types() const;
  uint64_t bytes() const { return data_.bytes; }

  // "a sort", "a table" and so on, or empty for a name that is free.
  std::string_view Meaning(std::string_view name) const;

  // Pointers last until the next of their kind is added.
  std::optional<SortId> FindSort(std::string_view name) const;
  const Table* FindTable(std::string_view name) const;
  const Table* TableOfOp(uint32_t op) const;
  const Global* FindGlobal(std::string_view name) const;
  Ruleset* FindRuleset(std::string_view name);

  const Sort& sort(SortId id) const { return data_.sorts[id]; }
  size_t sort_count() const { return data_.sorts.size(); }
  const std::vector<std::shared_ptr<const Table>>& tables() const { return data_.tables; }
  // In order of their roots.
  const std::vector<Global>& globals() const { return data_.globals; }
  std::span<Ruleset> rulesets() { return data_.rulesets; }
  std::span<const Ruleset> rulesets() const { return data_.rulesets; }
  // In order. What a name in a rule means depends on the declarations before it.
  const std::vector<Declaration>& declarations() const { return data_.declarations; }

  // A table's arguments and, for a function, its value.
  egraph::FactSchema SchemaOf(const Table& table) const;

  // Names must be free. The sort of a relation is not unionable, and has no name that a program could use.
  absl::StatusOr<SortId> AddSort(std::string_view name, bool of_relation);
  absl::Status AddTable(Table table, uint64_t merge_bytes);
  absl::Status AddGlobal(Global global);
  absl::Status AddRuleset(std::string_view name, Ruleset ruleset);
  absl::Status AddRule(Ruleset& ruleset, NamedRule rule, uint32_t part);
  // After the sorts, the tables or the rule set that it declared.
  absl::Status AddCommand(const Origin& command);

  // Of all that a rule's compiled form depends on.
  absl::StatusOr<std::string> Digest();

  // Of the rules of each rule set in turn.
  std::vector<rules::RuleClock> Clocks() const;
  void SetClocks(std::span<const rules::RuleClock> clocks);

  absl::StatusOr<Mark> TakeMark();
  // The memory stays charged until Trim, so that a Redo before that cannot fail.
  Undone Undo(const Mark& mark);
  void Redo(const Undone& undone);
  void Trim() { memory_.Release(memory_.bytes() - data_.bytes); }

 private:
  enum class Kind : uint8_t { kSort, kTable, kGlobal, kRuleset };

  struct Entry {
    Kind kind;
    uint32_t index;
  };

  struct Data {
    absl::flat_hash_map<std::string, Entry> names;
    std::vector<Sort> sorts;
    std::vector<std::shared_ptr<const Table>> tables;
    absl::flat_hash_map<uint32_t, const Table*> table_of_op;
    std::vector<Global> globals;
    std::vector<Ruleset> rulesets;
    std::vector<Declaration> declarations;
    // The digest of the earlier declarations, and then the text of the later ones.
    std::string history;
    uint64_t bytes = 0;
  };

  absl::Status Charge(uint64_t bytes);
  std::optional<uint32_t> IndexOf(std::string_view name, Kind kind) const;
  absl::Status AddName(std::string_view name, Entry entry, std::string_view details, uint64_t more_bytes);

  Data data_;
  Reservation memory_;
};

struct Scope::Undone {
  // The ends of its lists, and their names.
  Data ends;
  // The last rules of the rule sets that have stayed, with their places.
  std::vector<std::pair<size_t, ActiveRule>> rules;
  std::vector<rules::RuleClock> clocks;
};

}  // namespace knaster::egglog
