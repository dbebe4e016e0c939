// Checks the shape of facts and actions, and of the commands that declare rules and rule sets.
#pragma once

#include "server/egglog/syntax/shapes.h"

namespace knaster::egglog {

absl::StatusOr<std::vector<Fact>> ParseFacts(const Tree& tree, Items ids);
absl::StatusOr<Action> ParseAction(const Tree& tree, ItemId id);
absl::StatusOr<Body> ParseRuleset(const Tree& tree, const Call& call);
absl::StatusOr<Body> ParseCombinedRuleset(const Tree& tree, const Call& call);
absl::StatusOr<Body> ParseRule(const Tree& tree, const Call& call);
absl::StatusOr<Body> ParseRewrite(const Tree& tree, const Call& call);

}  // namespace knaster::egglog
