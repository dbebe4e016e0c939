// Collects the steps of one rule or block. A step that repeats an earlier one is left out, and has that one's result.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "server/egglog/check/primitives.h"
#include "server/egglog/check/scope.h"

namespace knaster::egglog {

using rules::Step;
using rules::Variable;

// The variable that a step of a query must agree with, if it has one already.
using Bound = std::optional<Variable>;

class Builder {
 public:
  explicit Builder(const Scope& scope) : scope_(&scope) {}

  // Steps go to the actions, except between these two.
  void BeginQuery() { in_query_ = true; }
  void EndQuery() { in_query_ = false; }

  Variable NewVariable(SortId sort);
  SortId SortAt(Variable variable) const { return sorts_[variable]; }

  // `text` is for a string, and `bits` for the others.
  Variable Literal(Type type, uint64_t bits, std::string_view text, Bound bound = {});
  Variable ReadGlobal(const Global& global, Bound bound = {});
  Variable Row(uint32_t op, std::span<const Variable> arguments, SortId output, uint32_t fault_point = 0,
               Bound bound = {});
  Variable Apply(const Overload& overload, std::span<const Variable> arguments, uint32_t fault_point = 0,
                 Bound bound = {});

  // A step without a result.
  void Effect(Step::Kind kind, uint32_t target, std::span<const Variable> arguments, uint32_t fault_point = 0);
  // Unites `eclass` with `row`, which Row gave for the constructor `op` of `arguments`.
  void Place(Variable eclass, Variable row, uint32_t op, std::span<const Variable> arguments);
  void DefineGlobal(uint32_t root, Variable value);

  uint32_t AddFaultPoint(Span span, std::string message);

  const Scope& scope() const { return *scope_; }
  CompiledRule& compiled() { return compiled_; }
  rules::Rule& rule() { return compiled_.rule; }

 private:
  using Key = absl::InlinedVector<uint32_t, 6>;

  Variable Emit(Step::Kind kind, uint32_t target, std::span<const Variable> arguments, uint64_t bits, SortId sort,
                uint32_t fault_point, Bound bound);

  const Scope* scope_;
  bool in_query_ = false;
  CompiledRule compiled_;
  std::vector<SortId> sorts_;
  absl::flat_hash_map<Key, Variable> results_;
  absl::flat_hash_map<std::string, uint64_t> strings_;
};

}  // namespace knaster::egglog
