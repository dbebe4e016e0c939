// Runs a join that is too costly to trust to its first plan.
//
// It measures where a planner would guess. A sample of a pipeline takes a few hundred candidates at each scan, and
// tells what the whole would cost (Knuth's estimate of a search tree). While the query promises much work that is not
// its matches, the optimizer samples the passes that could take a part of it (passes.h), and runs the most promising.
// It spends at most half of that work on them.
//
// Each pipeline gets a few times its estimate. One that needs more is given up, and is known to be dearer from then on.
// The budgets grow geometrically, so a bad estimate costs a constant factor.
#pragma once

#include "kernels/rules/join/lists.h"
#include "kernels/rules/join/runner.h"

namespace knaster::rules {

struct JoinTools {
  const egraph::EGraph& egraph;
  const Database& database;
  const JoinSetting& setting;
  JoinRunner& runner;
  Lists& lists;
};

// `job` has the query and its first pipeline, and the work that this is known to exceed as its budget. With `acts`, its
// pipelines end in the rule's actions. It gets the counts of the last one, and `report` those of all.
Cut RunOptimized(const JoinTools& tools, JoinJob& job, bool acts, RuleReport& report);

}  // namespace knaster::rules
