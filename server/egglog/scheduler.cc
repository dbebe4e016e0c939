#include "server/egglog/scheduler.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "server/egglog/queries.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

absl::Status Report(Runtime& runtime, const Run& run, const saturation::Iteration& iteration) {
  Progress progress = {.iteration = runtime.outcome().iterations,
                       .ruleset = run.ruleset,
                       .size = runtime.engine().size(),
                       .changed = iteration.changed,
                       .match_time = iteration.match_time,
                       .merge_time = iteration.merge_time,
                       .rebuild_time = iteration.rebuild_time};
  progress.rules.reserve(iteration.rules.size());
  for (size_t index = 0; index < iteration.rules.size(); ++index) {
    progress.rules.push_back({run.rules.rule(index).name, iteration.rules[index]});
  }
  if (run.statistics != nullptr) KNASTER_RETURN_IF_ERROR(run.statistics->Add(progress));
  return runtime.options().on_progress ? runtime.options().on_progress(progress) : absl::OkStatus();
}

// The parser bounds the depth of the recursion.
class ScheduleRunner {
 public:
  ScheduleRunner(Runtime& runtime, const Tree& tree) : runtime_(runtime), tree_(tree) {}

  absl::Status CompileGoals(const Schedule& schedule) {
    for (const Schedule& part : schedule.parts) KNASTER_RETURN_IF_ERROR(CompileGoals(part));
    if (!schedule.until.has_value()) return absl::OkStatus();
    Builder builder(runtime_.scope());
    KNASTER_RETURN_IF_ERROR(LowerQuery(tree_, *schedule.until, Shadowing::kAllowed, builder).status());
    builder.rule().matches_subsumed = true;
    goals_.emplace(&schedule, std::move(builder.rule()));
    return absl::OkStatus();
  }

  // Returns whether anything changed.
  absl::StatusOr<bool> Follow(const Schedule& schedule) {
    if (schedule.is_run) return Iterate(schedule);
    bool changed = false;
    for (uint64_t round = 0; round < schedule.repeats; ++round) {
      bool round_changed = false;
      for (const Schedule& part : schedule.parts) {
        KNASTER_ASSIGN_OR_RETURN(const bool part_changed, Follow(part));
        round_changed |= part_changed;
      }
      if (!round_changed) break;
      changed = true;
    }
    return changed;
  }

 private:
  absl::StatusOr<bool> Iterate(const Schedule& run) {
    const Item& blamed = tree_[run.ruleset.value_or(tree_.root())];
    const std::string_view name = run.ruleset.has_value() ? blamed.text : "";
    RuleList rules;
    KNASTER_RETURN_IF_ERROR(rules.AddRuleset(runtime_.scope(), name, tree_.origin, blamed.span));
    const auto goal = goals_.find(&run);
    return RunOnce(runtime_, {rules, name, goal == goals_.end() ? nullptr : &goal->second, tree_.origin,
                              &runtime_.state().contents().statistics});
  }

  Runtime& runtime_;
  const Tree& tree_;
  absl::flat_hash_map<const Schedule*, saturation::Rule> goals_;
};

}  // namespace

void RuleList::Add(ActiveRule& rule) {
  states_.push_back(&rule.state);
  rules_.push_back(rule.rule.get());
}

absl::Status RuleList::AddRuleset(Scope& scope, std::string_view name, const Origin& origin, Span span) {
  for (std::vector<std::string_view> left = {name}; !left.empty();) {
    Ruleset* const ruleset = scope.FindRuleset(left.back());
    if (ruleset == nullptr) {
      return origin.Failed(span, absl::StrCat("there is no rule set ", server::Quote(left.back())));
    }
    left.pop_back();
    if (!added_.insert(ruleset).second) continue;
    for (ActiveRule& rule : ruleset->rules) Add(rule);
    if (const auto& members = ruleset->members) left.insert(left.end(), members->rbegin(), members->rend());
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> RunOnce(Runtime& runtime, const Run& run) {
  Outcome& outcome = runtime.outcome();
  const Options& options = runtime.options();
  if (run.until != nullptr) {
    KNASTER_ASSIGN_OR_RETURN(const bool reached, runtime.Holds(*run.until, runtime.options().limits));
    if (reached) {
      outcome.stop_reason = StopReason::kGoalReached;
      return false;
    }
  }
  if (outcome.iterations >= options.iterations) return LimitMet(StopReason::kIterationLimit);
  if (absl::Now() >= options.limits.deadline) return LimitMet(StopReason::kTimeLimit);
  KNASTER_RETURN_IF_ERROR(runtime.Poll());
  KNASTER_RETURN_IF_ERROR(runtime.MoveIfOutgrown());
  KNASTER_ASSIGN_OR_RETURN(const saturation::Iteration iteration,
                           runtime.engine().Iterate(run.rules.states(), options.limits, options.back_off));
  ++outcome.iterations;
  outcome.stop_reason =
      iteration.changed || iteration.fault.has_value() ? StopReason::kFinished : StopReason::kSaturated;
  KNASTER_RETURN_IF_ERROR(Report(runtime, run, iteration));
  if (const std::optional<saturation::Fault>& fault = iteration.fault) {
    if (fault->kind != saturation::Fault::Kind::kStep) return runtime.MergeError(*fault, run.origin);
    const NamedRule& rule = run.rules.rule(fault->index);
    return StepError(*rule.compiled, fault->site, rule.origin.view());
  }
  KNASTER_RETURN_IF_ERROR(StatusOf(iteration.cut));
  return iteration.changed;
}

absl::Status RunSchedule(Runtime& runtime, const Tree& tree, const Schedule& schedule) {
  ScheduleRunner runner(runtime, tree);
  KNASTER_RETURN_IF_ERROR(runner.CompileGoals(schedule));
  return runner.Follow(schedule).status();
}

}  // namespace knaster::egglog
