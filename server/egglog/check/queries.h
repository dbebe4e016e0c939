// Checks the types of facts, and lowers them to the steps of a query.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "server/egglog/check/builder.h"

namespace knaster::egglog {

struct Bindings {
  // In order of appearance, without the wildcards.
  std::vector<std::pair<std::string_view, Variable>> names;
  absl::flat_hash_map<ItemId, Variable> items;
  // The value of each fact that is a table's call and no equation.
  std::vector<Variable> rows;
};

// As in egglog, the variables of an :until may hide declarations, and those of a rule or a check may not.
enum class Shadowing : uint8_t { kRefused, kAllowed };

absl::StatusOr<Bindings> LowerQuery(const Tree& tree, std::span<const Fact> facts, Shadowing shadowing,
                                    Builder& builder);

}  // namespace knaster::egglog
