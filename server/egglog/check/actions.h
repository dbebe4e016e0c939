// Checks the types of actions and of the terms that they evaluate, and lowers them to steps.
#pragma once

#include "absl/status/statusor.h"
#include "server/egglog/check/builder.h"
#include "server/egglog/check/queries.h"
#include "server/egglog/check/terms.h"

namespace knaster::egglog {

// For the actions of one tree.
class ActionLowering {
 public:
  enum class Lookups : uint8_t { kRefused, kAllowed };

  ActionLowering(const Tree& tree, Lookups lookups, Builder& builder, Bindings bindings = {});

  absl::StatusOr<Variable> Evaluate(ItemId term);
  absl::StatusOr<Variable> Evaluate(ItemId term, SortId expected);

  // A `let` makes a local variable.
  absl::Status Lower(const Action& action);

  // Whether a value so far depends on a function's rows, or on which classes are equal.
  bool reads() const { return reads_; }

 private:
  absl::StatusOr<Variable> Visit(ItemId id, std::span<const Variable> arguments);
  absl::StatusOr<Variable> CallPrimitive(ItemId id, const Callee& callee, std::span<const Variable> arguments);
  absl::Status CheckArguments(ItemId id, const Callee& callee, std::span<const Variable> arguments) const;
  absl::Status LowerLet(const Action& action);
  absl::Status LowerUnion(const Action& action);
  absl::Status LowerChange(const Action& action, Step::Kind kind);

  const Tree& tree_;
  const Scope& scope_;
  const Lookups lookups_;
  Builder& builder_;
  Walk walk_;
  absl::flat_hash_map<std::string_view, Variable> locals_;
  bool reads_ = false;
};

}  // namespace knaster::egglog
