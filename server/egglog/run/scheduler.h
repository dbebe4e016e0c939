// Runs iterations and schedules, reports their progress, and keeps the outcome's counts and stop reason.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "server/egglog/run/runtime.h"

namespace knaster::egglog {

// The rules of an iteration. They must not move while it lives.
class RuleList {
 public:
  void Add(ActiveRule& rule);

  // Also through combined rule sets. As in egglog, a :naive rule is added once for each way that leads to it, and any
  // other rule once, since its second run would find nothing new. Errors are blamed on `span`.
  absl::Status AddRulesets(Scope& scope, std::span<const std::string> names, const Origin& origin, Span span);

  std::span<rules::RuleState* const> states() const { return states_; }
  const NamedRule& rule(size_t index) const { return *rules_.at(index); }

  bool has_run = false;

 private:
  std::vector<rules::RuleState*> states_;
  std::vector<const NamedRule*> rules_;
};

struct Run {
  RuleList& rules;
  std::string_view ruleset;
  // May be null.
  const rules::Rule* until;
  // To blame for a conflict between two values of a function.
  const Origin& origin;
  // Null to keep none.
  Statistics* statistics;
};

// One iteration, unless the goal holds. Returns whether anything changed.
absl::StatusOr<bool> RunOnce(Runtime& runtime, const Run& run);

absl::Status RunSchedule(Runtime& runtime, const Tree& tree, const Schedule& schedule);

}  // namespace knaster::egglog
