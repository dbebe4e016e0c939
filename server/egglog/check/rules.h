// Compiles rules, through the cache, and gives them their names.
#pragma once

#include <memory>
#include <string_view>

#include "server/egglog/run/runtime.h"

namespace knaster::egglog {

// `identity` must tell the rule from all others, the places of its parts included.
absl::StatusOr<std::shared_ptr<const CompiledRule>> CompileRule(Runtime& runtime, const Tree& tree,
                                                                const RuleSyntax& syntax, std::string_view identity);

absl::Status Declare(Runtime& runtime, const Tree& tree, const DeclareRules& rules);

// One of the rules alone, and without the cache.
absl::Status DeclarePart(Scope& scope, const Tree& tree, const DeclareRules& rules, uint32_t part);

}  // namespace knaster::egglog
