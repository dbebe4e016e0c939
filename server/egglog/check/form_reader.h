// Turns forms into the trees and the syntax that text gives, so that both are checked and lowered alike.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/egglog/run/runtime.h"

namespace knaster::egglog {

// It points into the form that it was read from.
struct ReadForm {
  explicit ReadForm(MemoryBudget& budget) : memory(budget) {}

  Tree tree;
  RuleSyntax syntax;
  std::vector<ItemId> roots;
  Reservation memory;
};

absl::StatusOr<ReadForm> Read(Runtime& runtime, const TermsForm& form);
absl::StatusOr<ReadForm> Read(Runtime& runtime, const QueryForm& form, std::span<const ActionForm> actions);
absl::StatusOr<ReadForm> ReadFacts(Runtime& runtime, const Source& text);

// Whether a name that is no op's becomes one, or matches nothing.
enum class NewNames : uint8_t { kAdded, kUnmatched };

// Before a form is lowered. Where no types are declared, every call and every literal becomes a call of an op.
absl::Status ResolveOps(Runtime& runtime, ReadForm& form, NewNames new_names);

// Before ResolveOps: the name of the op that a call or a literal will have. Empty for a variable, and for an op that
// goes by its number and has no name.
std::string OpNameOf(Runtime& runtime, const Tree& tree, ItemId term);

// By item: whether it is one of `terms`, or a part of one.
std::vector<bool> PartsOf(const Tree& tree, std::span<const ItemId> terms);

// The terms that stand in the form's facts, and those in its roots and actions.
std::vector<ItemId> QueryTermsOf(const ReadForm& form);
std::vector<ItemId> ActionTermsOf(const ReadForm& form);

// For CompileRule.
std::string IdentityOf(const ReadForm& form);

}  // namespace knaster::egglog
