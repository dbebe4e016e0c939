#include "kernels/rules/iteration.h"

#include <algorithm>

#include "base/status_macros.h"
#include "kernels/egraph/edit/refresh.h"
#include "kernels/rules/run/report.h"
#include "kernels/rules/run/unite_first.h"

namespace knaster::rules {
namespace {

// Work goes on until a table is to get so many facts more than the limit on rows allows.
constexpr uint64_t kMostRefusedFacts = 1 << 20;

uint64_t Doubled(uint64_t value, uint32_t times) {
  return times < 64 && value <= UINT64_MAX >> times ? value << times : UINT64_MAX;
}

}  // namespace

absl::StatusOr<Iteration> Iterator::Iterate(std::span<RuleState* const> rules, const Limits& limits,
                                            const std::optional<BackOff>& back_off) {
  const absl::Time start = absl::Now();
  rules_ = rules;
  limits_ = limits;
  back_off_ = back_off;
  iteration_ = {.rules = std::vector<RuleReport>(rules.size())};
  for (size_t i = 0; i < rules.size(); ++i) {
    iteration_.rules[i].banned = back_off && rules[i]->clock.banned_for > 0;
    rules[i]->clock.banned_for -= iteration_.rules[i].banned;
  }
  KNASTER_RETURN_IF_ERROR(BindRules());
  const auto epoch = Epoch(shop_.egraph.extent.epoch - 1);
  const Growth before = SizesOf(shop_.egraph.extent);
  KNASTER_RETURN_IF_ERROR(ChooseRoutes());
  const uint64_t most_pending = MostFacts();
  Explored explored{.cut = RunJoins()};
  if (explored.cut == Cut::kNone && shop_.changes.Overflows(*shop_.device, most_pending)) explored.cut = Cut::kRows;
  KNASTER_RETURN_IF_ERROR(shop_.device->status());
  // Where an explosion was noticed depends on the device.
  explored.has_stray_unions = explored.cut == Cut::kRows;
  if (explored.cut == Cut::kNone) KNASTER_RETURN_IF_ERROR(BundleRules());
  if (!shop_.bundle.empty()) explored = RunFrames();
  if (explored.cut != Cut::kMemory && !explored.has_stray_unions &&
      shop_.changes.Overflows(*shop_.device, most_pending)) {
    explored.cut = Cut::kRows;
    explored.has_stray_unions = true;
  }
  explored.counts.fault = Min(explored.counts.fault, shop_.joins.TakeFault());
  if (explored.has_stray_unions) {
    explored.counts.fault = UINT64_MAX;
    for (RuleReport& report : iteration_.rules) report.matches = 0;
  }
  shop_.joins.Clear();
  const absl::Time matched = absl::Now();
  const uint64_t most_facts = limits.rows - Min(limits.rows, shop_.size().rows);
  const Committed committed =
      active_.empty() ? Committed() : shop_.committer.Commit(*shop_.device, before, explored, most_facts);
  KNASTER_RETURN_IF_ERROR(shop_.device->Wait());
  iteration_.cut = explored.cut == Cut::kNone && committed.is_cut ? Cut::kRows : explored.cut;
  iteration_.fault = StepFault(explored);
  const bool is_whole = iteration_.cut == Cut::kNone && !iteration_.fault;
  if (!iteration_.fault) iteration_.fault = committed.fault;
  iteration_.match_time = matched - start;
  iteration_.merge_time = committed.merge_time;
  iteration_.rebuild_time = absl::Now() - matched - committed.merge_time;
  iteration_.changed = committed.changed;
  ShareOutTime();
  AdvanceClocks(is_whole, epoch);
  return std::move(iteration_);
}

absl::Status Iterator::BindRules() {
  for (bool is_bound = false; !is_bound;) {
    ops_.clear();
    for (RuleState* state : rules_) {
      if (state->plans.kept == nullptr)
        state->plans.kept = std::make_shared<Plans>(*state->rule, Plans::Purpose::kActions);
      const std::vector<uint32_t>& needing_rows = state->plans.kept->Bind(shop_.egraph, shop_.database, *state->rule);
      ops_.insert(ops_.end(), needing_rows.begin(), needing_rows.end());
    }
    is_bound = ops_.empty();
    KNASTER_RETURN_IF_ERROR(MakeRowsOf(shop_, ops_));
  }
  return absl::OkStatus();
}

// Gives the rules' tables logs, and returns when each of their globals last changed.
absl::flat_hash_map<uint32_t, Epoch> Iterator::PrepareRules() {
  std::vector<uint32_t> globals;
  ops_.clear();
  for (RuleState* state : rules_) {
    Plans& plans = *state->plans.kept;
    if (!plans.FindLogs(shop_.egraph)) plans.ListRowOps(ops_);
    globals.insert(globals.end(), plans.globals().begin(), plans.globals().end());
  }
  if (!ops_.empty()) {
    shop_.BuildTables(ops_);
    for (RuleState* state : rules_) state->plans.kept->FindLogs(shop_.egraph);
  }
  absl::flat_hash_map<uint32_t, Epoch> stamps;
  if (globals.empty()) return stamps;
  std::ranges::sort(globals);
  globals.erase(std::ranges::unique(globals).begin(), globals.end());
  const std::vector<Epoch> found =
      On(*shop_.device, [&](auto& device) { return RefreshRoots(device, shop_.egraph, globals); });
  for (size_t i = 0; i < globals.size(); ++i) stamps[globals[i]] = found[i];
  return stamps;
}

uint64_t Iterator::MostFacts() const {
  return limits_.rows > UINT64_MAX / 2 ? UINT64_MAX
                                       : limits_.rows + kMostRefusedFacts - Min(limits_.rows, shop_.size().rows);
}

absl::Status Iterator::ChooseRoutes() {
  AnyDevice& device = *shop_.device;
  const absl::flat_hash_map<uint32_t, Epoch> global_stamps = PrepareRules();
  shop_.bundle.Clear(rules_.size());
  shop_.joins.Clear();
  active_.clear();
  deletes_ = 0;
  uint64_t sets = 0;
  for (uint32_t i = 0; i < rules_.size() && device.ok(); ++i) {
    if (iteration_.rules[i].banned) continue;
    const RuleState& state = *rules_[i];
    Plans& plans = *state.plans.kept;
    Epoch since = state.rule->naive ? egraph::kNever : state.clock.last_run;
    for (const uint32_t global : plans.globals()) {
      if (global_stamps.at(global) > since) since = egraph::kNever;
    }
    Plans::Choice choice = plans.Choose(device, shop_.egraph, since);
    if (explains && choice.empty_step.has_value()) {
      iteration_.rules[i].plan = {{.steps = {{.step = *choice.empty_step, .way = StepReport::Way::kEmpty}}}};
    }
    if (choice.seeds.empty()) continue;
    plans.Revise(device, shop_.egraph, shop_.database, *state.rule);
    KNASTER_RETURN_IF_ERROR(device.status());
    const uint64_t enough = back_off_ ? Doubled(back_off_->match_limit, state.clock.bans) : UINT64_MAX;
    shop_.bundle.settings(i) = {since, Low(sets), enough};
    Route route = plans.RouteOf(choice, back_off_.has_value());
    if (route != Route::kFrames && plans.FramesBeatCompiling(shop_.database, *state.rule, choice))
      route = Route::kFrames;
    Active& active = active_.emplace_back(i, std::move(choice), route);
    if (route == Route::kActingJoin) {
      shop_.joins.AddActing(plans.ForJoin(shop_.egraph, shop_.database, active.choice, route), i, sets, MostFacts());
    } else if (route != Route::kFrames) {
      const uint64_t most =
          Min(Min(shop_.MostListed(plans, *state.rule, active.choice), enough), MostCutMatches(limits_.rows));
      active.list = shop_.joins.AddListing(plans.ForJoin(shop_.egraph, shop_.database, active.choice, route), i, most);
    }
    sets += plans.sets();
    deletes_ |= plans.deletes();
  }
  if (sets <= INT32_MAX) return device.status();
  return absl::ResourceExhaustedError("the rules of an iteration have more than 2147483647 sets");
}

Cut Iterator::RunJoins() {
  if (shop_.joins.empty()) return Cut::kNone;
  const JoinSetting setting{shop_.device, limits_, [this] { return shop_.Room(limits_, true); },
                            deletes_,     false,   explains};
  return shop_.joins.Run(setting, iteration_.rules);
}

absl::Status Iterator::BundleRules() {
  chosen_.clear();
  rows_new_to_rewrites_ = 0;
  for (const Active& active : active_) {
    if (active.route == Route::kActingJoin) continue;
    const Rule& rule = *rules_[active.rule]->rule;
    Plans& plans = *rules_[active.rule]->plans.kept;
    const FactTable* list = active.route != Route::kFrames ? shop_.joins.MatchesOf(active.list) : nullptr;
    Plans::Programs programs;
    if (list != nullptr) {
      if (list->size() > 0) programs = {&plans.ForList(shop_.egraph, shop_.database, rule, active.route)};
    } else if (active.route != Route::kFrames &&
               shop_.joins.MostOf(active.list) == shop_.bundle.settings(active.rule).enough) {
      Ban(active.rule);
    } else {
      KNASTER_ASSIGN_OR_RETURN(programs, plans.ForFrames(shop_.egraph, shop_.database, rule, active.choice));
    }
    for (const Program* program : programs) {
      if (program->is_rewrite) rows_new_to_rewrites_ = Max(rows_new_to_rewrites_, active.choice.new_rows);
      chosen_.push_back({{!program->is_rewrite, program->needs.growth.classes, chosen_.size()},
                         program,
                         list == nullptr && active.choice.filters ? active.rule : active.rule | kFresh,
                         list});
    }
  }
  // Rewrites come first, for unite_first.h. Then those that make the fewest classes: a row that one rule puts in a
  // known class need not get a new one from another, nor its parents a duplicate.
  std::ranges::sort(chosen_, {}, &Chosen::order);
  for (Chosen& chosen : chosen_) chosen.address = shop_.bundle.Add(*chosen.program, chosen.rule, chosen.list);
  if (shop_.bundle.fits()) return absl::OkStatus();
  return absl::ResourceExhaustedError("the rules of an iteration have more than 4294967294 words of code");
}

void Iterator::Ban(uint32_t rule) {
  iteration_.rules[rule].banned = true;
  RuleClock& clock = rules_[rule]->clock;
  clock.banned_for = Max<uint64_t>(Doubled(back_off_.value_or(BackOff()).ban_length, clock.bans++), 1) - 1;
}

// Counts the matches, and takes the rules that have too many out of the bundle.
Cut Iterator::BanRules() {
  Bundle& bundle = shop_.bundle;
  Job job = shop_.LoadWithin(limits_);
  job.only_counts = true;
  if (const Cut cut = shop_.Explore(job).cut; cut != Cut::kNone) return cut;
  const std::span<const uint64_t> matches = bundle.ReadTallies(*shop_.device, job);
  for (size_t i = 0; i < rules_.size(); ++i) {
    if (matches[i] > bundle.settings(i).enough) Ban(i);
  }
  bundle.Remove([&](uint32_t rule) { return iteration_.rules[rule].banned || (matches[rule] == 0 && !explains); });
  return Cut::kNone;
}

Explored Iterator::RunFrames() {
  AnyDevice& device = *shop_.device;
  Bundle& bundle = shop_.bundle;
  if (!bundle.FindSources(device, shop_.Room(limits_, true), deletes_, MostFacts())) return {.cut = Cut::kMemory};
  if (limits_.bytes != UINT64_MAX) CountIndexBytes(shop_.egraph);
  if (const Cut cut = back_off_ ? BanRules() : Cut::kNone; cut != Cut::kNone) return {.cut = cut};
  Job job = shop_.LoadWithin(limits_, explains);
  job.writes = true;
  const uint64_t rewrites = ShouldUniteFirst(shop_.egraph, job, rows_new_to_rewrites_) ? bundle.LeadingRewrites() : 0;
  const Explored explored = rewrites > 0     ? ExploreUnitingFirst(device, shop_.egraph, job, rewrites, shop_.scratch)
                            : bundle.empty() ? Explored()
                                             : shop_.Explore(job);
  const std::span<const uint64_t> tallies = bundle.ReadTallies(device, job);
  for (size_t i = 0; i < rules_.size(); ++i) {
    iteration_.rules[i].matches += tallies[i];
    iteration_.rules[i].examined += tallies[rules_.size() + i];
  }
  if (explains) ReportPlans();
  bundle.ReleaseSources();
  return explored;
}

void Iterator::ReportPlans() {
  const std::vector<uint64_t> tallies = shop_.bundle.ReadStepTallies(*shop_.device);
  for (const Chosen& chosen : chosen_) {
    const uint32_t rule = chosen.rule & ~kFresh;
    if (chosen.list != nullptr || iteration_.rules[rule].banned || !shop_.device->ok()) continue;
    iteration_.rules[rule].plan.push_back(
        ReportOf(*chosen.program, *rules_[rule]->rule, std::span(tallies).subspan(chosen.address)));
  }
}

void Iterator::ShareOutTime() {
  double examined = 0;
  for (const Active& active : active_) examined += static_cast<double>(iteration_.rules[active.rule].examined);
  const double nanoseconds = absl::ToDoubleNanoseconds(iteration_.match_time);
  for (const Active& active : active_) {
    RuleReport& report = iteration_.rules[active.rule];
    if (report.examined > 0)
      report.time =
          absl::Nanoseconds(static_cast<int64_t>(nanoseconds * static_cast<double>(report.examined) / examined));
  }
}

void Iterator::AdvanceClocks(bool is_whole, Epoch epoch) {
  const bool has_changed = iteration_.changed;
  uint64_t shortest_ban = UINT64_MAX;
  for (size_t i = 0; i < rules_.size(); ++i) {
    if (iteration_.rules[i].banned) {
      iteration_.changed = true;
      shortest_ban = Min(shortest_ban, rules_[i]->clock.banned_for);
    } else if (is_whole) {
      rules_[i]->clock.last_run = epoch;
    }
  }
  // Until the first ban ends, nothing would happen.
  for (size_t i = 0; i < rules_.size() && is_whole && !has_changed; ++i) {
    if (iteration_.rules[i].banned) rules_[i]->clock.banned_for -= Min(shortest_ban, rules_[i]->clock.banned_for);
  }
}

}  // namespace knaster::rules
