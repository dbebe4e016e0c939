// What a command says. Its terms and names stay in its Tree.
#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "server/egglog/syntax/tree.h"

namespace knaster::egglog {

struct Fact {
  Span span;
  ItemId term = 0;
  std::optional<ItemId> equals;
  // The two are not equal, whatever the name != may mean.
  bool differs = false;
};

struct Action {
  enum class Kind : uint8_t { kInsert, kLet, kUnion, kSet, kSubsume, kDelete, kPanic };

  Kind kind = Kind::kInsert;
  Span span;
  // For kLet the name, and for kPanic the message.
  ItemId term = 0;
  // For kLet, kUnion and kSet.
  ItemId value = 0;
};

enum class TableKind : uint8_t { kConstructor, kRelation, kFunction };

// In place of a cost, which is an i64.
inline constexpr uint64_t kUnextractable = UINT64_MAX;

struct TableSyntax {
  TableKind kind = TableKind::kConstructor;
  Span span;
  ItemId name = 0;
  std::vector<ItemId> inputs;
  // Not for a relation.
  ItemId output = 0;
  std::optional<ItemId> merge;
  std::optional<uint64_t> cost;
  bool hidden = false;
};

struct DeclareTypes {
  std::vector<ItemId> sorts;
  std::vector<TableSyntax> tables;
};

struct DeclareRuleset {
  ItemId name = 0;
  // Only for a combined one.
  std::optional<std::vector<ItemId>> members;
};

// An action may use an item of a fact, and then means what that matched.
struct RuleSyntax {
  std::vector<Fact> facts;
  std::vector<Action> actions;
  bool naive = false;
  bool reads_functions = false;
  bool matches_subsumed = false;
  // For the name of each direction of a birewrite.
  std::string_view suffix;
};

struct DeclareRules {
  // Without any `fail` around it.
  ItemId command = 0;
  std::vector<RuleSyntax> rules;
  std::optional<ItemId> ruleset;
  std::string_view name;
};

struct Schedule {
  // One iteration of `ruleset`, if this is so.
  bool is_run = false;
  std::optional<ItemId> ruleset;
  std::optional<std::vector<Fact>> until;
  // Otherwise the parts in order, this often or until they change nothing.
  uint64_t repeats = 1;
  std::vector<Schedule> parts;
};

struct Check {
  std::vector<Fact> facts;
};

struct Extract {
  ItemId term = 0;
  std::optional<ItemId> variants;
};

struct Push {
  uint64_t levels = 1;
};

struct Pop {
  uint64_t levels = 1;
};

struct PrintSize {
  std::optional<ItemId> table;
};

struct PrintStats {
  std::string_view file;
};

struct PrintFunction {
  enum class Mode : uint8_t { kDefault, kCsv, kTsv };

  ItemId table = 0;
  uint64_t rows = UINT64_MAX;
  std::string_view file;
  Mode mode = Mode::kDefault;
};

struct ReadInput {
  ItemId table = 0;
  ItemId file = 0;
};

struct WriteOutput {
  std::string_view file;
  std::vector<ItemId> terms;
};

struct Command {
  // How many `fail`s are around it.
  uint32_t fails = 0;
  std::variant<Action, DeclareTypes, DeclareRuleset, DeclareRules, Schedule, Check, Extract, Push, Pop, PrintSize,
               PrintStats, PrintFunction, ReadInput, WriteOutput>
      body;
};

}  // namespace knaster::egglog
