// Turns forms into the trees and the syntax that text gives, so that both are checked and lowered alike.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/egglog/runtime.h"

namespace knaster::egglog {

// It points into the form that it was read from.
struct ReadForm {
  explicit ReadForm(MemoryBudget& budget) : memory(budget) {}

  Tree tree;
  RuleSyntax syntax;
  std::vector<ItemId> roots;
  Reservation memory;
};

// In a plain state: whether a name that is no op's becomes one, or matches nothing.
enum class NewNames : uint8_t { kAdded, kUnmatched };

absl::StatusOr<ReadForm> Read(Runtime& runtime, const TermsForm& form);
absl::StatusOr<ReadForm> Read(Runtime& runtime, const QueryForm& form, std::span<const ActionForm> actions,
                              NewNames new_names);
absl::StatusOr<ReadForm> ReadFacts(Runtime& runtime, const Source& text);

// For CompileRule.
std::string IdentityOf(const ReadForm& form);

}  // namespace knaster::egglog
