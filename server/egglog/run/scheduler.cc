#include "server/egglog/run/scheduler.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "server/egglog/check/queries.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

// Combined rule sets can double the ways to a rule with each level.
constexpr uint64_t kMostRepeats = 4096;

struct Reached {
  // Null for the list of names itself.
  Ruleset* ruleset = nullptr;
  std::span<const std::string> members;
  // The places of the members, but for those that close a cycle.
  std::vector<size_t> leads_to;
  bool on_path = true;
  // Counted only as far as it takes to pass kMostRepeats.
  uint64_t ways = 0;
};

// Depth first, and each rule set once.
absl::StatusOr<std::vector<Reached>> ReachRulesets(Scope& scope, std::span<const std::string> names,
                                                   const Origin& origin, Span span) {
  std::vector<Reached> reached = {{.members = names, .ways = 1}};
  absl::flat_hash_map<const Ruleset*, size_t> places;
  std::vector<size_t> finished;
  for (std::vector<size_t> path = {0}; !path.empty();) {
    Reached& top = reached[path.back()];
    if (top.members.empty()) {
      top.on_path = false;
      finished.push_back(path.back());
      path.pop_back();
      continue;
    }
    const std::string& name = std::exchange(top.members, top.members.subspan(1)).front();
    Ruleset* const ruleset = scope.FindRuleset(name);
    if (ruleset == nullptr) return origin.Failed(span, absl::StrCat("there is no rule set ", server::Quote(name)));
    const auto [place, is_new] = places.try_emplace(ruleset, reached.size());
    if (is_new || !reached[place->second].on_path) top.leads_to.push_back(place->second);
    if (!is_new) continue;
    path.push_back(place->second);
    reached.push_back({.ruleset = ruleset});
    if (const auto& members = ruleset->members) reached.back().members = *members;
  }
  for (const size_t place : std::views::reverse(finished)) {
    for (const size_t member : reached[place].leads_to) {
      reached[member].ways = std::min(reached[member].ways + reached[place].ways, kMostRepeats + 2);
    }
  }
  return reached;
}

absl::Status Report(Runtime& runtime, const Run& run, const rules::Iteration& iteration) {
  IterationReport progress = {.iteration = runtime.outcome().iterations,
                              .ruleset = run.ruleset,
                              .size = runtime.engine().size(),
                              .changed = iteration.changed,
                              .match_time = iteration.match_time,
                              .merge_time = iteration.merge_time,
                              .rebuild_time = iteration.rebuild_time};
  progress.rules.reserve(iteration.rules.size());
  for (size_t index = 0; index < iteration.rules.size(); ++index) {
    progress.rules.push_back({run.rules.rule(index).name, iteration.rules[index], run.rules.rule(index)});
  }
  if (run.statistics != nullptr) KNASTER_RETURN_IF_ERROR(run.statistics->Add(progress, run.rules.has_run));
  run.rules.has_run = true;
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
    const std::string name(run.ruleset.has_value() ? blamed.text : "");
    const auto [known, is_new] = rules_.try_emplace(&run);
    RuleList& rules = known->second;
    if (is_new) KNASTER_RETURN_IF_ERROR(rules.AddRulesets(runtime_.scope(), {&name, 1}, tree_.origin, blamed.span));
    KNASTER_ASSIGN_OR_RETURN(Statistics* const statistics, runtime_.history().OwnStatistics());
    const auto goal = goals_.find(&run);
    return RunOnce(runtime_, {rules, name, goal == goals_.end() ? nullptr : &goal->second, tree_.origin, statistics});
  }

  Runtime& runtime_;
  const Tree& tree_;
  absl::flat_hash_map<const Schedule*, rules::Rule> goals_;
  // Nothing is declared during a schedule.
  absl::flat_hash_map<const Schedule*, RuleList> rules_;
};

}  // namespace

void RuleList::Add(ActiveRule& rule) {
  states_.push_back(&rule.state);
  rules_.push_back(rule.rule.get());
}

absl::Status RuleList::AddRulesets(Scope& scope, std::span<const std::string> names, const Origin& origin, Span span) {
  KNASTER_ASSIGN_OR_RETURN(const std::vector<Reached> reached, ReachRulesets(scope, names, origin, span));
  uint64_t repeats = 0;
  for (const Reached& each : reached) {
    if (each.ruleset == nullptr) continue;
    for (ActiveRule& rule : each.ruleset->rules) {
      const uint64_t times = rule.state.rule->naive ? each.ways : 1;
      repeats += times - 1;
      if (repeats > kMostRepeats) {
        return origin.Invalid(span, absl::StrCat("the combined rule sets repeat :naive rules more than ", kMostRepeats,
                                                 " times in an iteration"));
      }
      for (uint64_t time = 0; time < times; ++time) Add(rule);
    }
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
  if (options.limits.IsLate()) return LimitMet(StopReason::kTimeLimit);
  KNASTER_RETURN_IF_ERROR(runtime.Poll());
  KNASTER_RETURN_IF_ERROR(runtime.history().Tidy(runtime.device()));
  KNASTER_RETURN_IF_ERROR(runtime.MoveIfOutgrown());
  KNASTER_ASSIGN_OR_RETURN(const rules::Iteration iteration,
                           runtime.engine().Iterate(run.rules.states(), options.limits, options.back_off));
  ++outcome.iterations;
  outcome.stop_reason =
      iteration.changed || iteration.fault.has_value() ? StopReason::kFinished : StopReason::kSaturated;
  KNASTER_RETURN_IF_ERROR(Report(runtime, run, iteration));
  if (const std::optional<rules::Fault>& fault = iteration.fault) {
    if (fault->kind != rules::Fault::Kind::kStep) return runtime.MergeError(*fault, run.origin);
    const NamedRule& rule = run.rules.rule(fault->index);
    return StepError(*rule.compiled, fault->point, rule.origin.view());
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
