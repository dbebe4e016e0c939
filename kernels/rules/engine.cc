#include "kernels/rules/engine.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "absl/container/node_hash_map.h"
#include "base/status_macros.h"
#include "kernels/egraph/edit/refresh.h"
#include "kernels/egraph/egraph.h"
#include "kernels/egraph/index/table_logs.h"
#include "kernels/rules/compile/planner.h"
#include "kernels/rules/compile/plans.h"
#include "kernels/rules/run/bundle.h"
#include "kernels/rules/run/commit.h"
#include "kernels/rules/run/effects.h"
#include "kernels/rules/run/unite_first.h"

namespace knaster::rules {
namespace {

constexpr uint64_t kMostIndexShare = 4;
constexpr uint64_t kFewIndexBytes = 1 << 16;

uint64_t Doubled(uint64_t value, uint32_t times) {
  return times < 64 && value <= UINT64_MAX >> times ? value << times : UINT64_MAX;
}

std::optional<Fault> StepFault(const Explored& explored) {
  const uint64_t fault = explored.counts.fault;
  return fault == UINT64_MAX ? std::nullopt : std::optional(Fault{Fault::Kind::kStep, High(fault), Low(fault)});
}

class DeviceEngine final : public Engine {
 public:
  DeviceEngine(AnyDevice& device, EGraph& egraph, Database& database)
      : device_(&device), egraph_(egraph), database_(database), committer_(egraph, database, scratch_) {}

  absl::StatusOr<std::optional<Fault>> RestoreCongruence() override {
    On(*device_, [&](auto& device) { StartTime(device, egraph_); });
    Committed committed;
    committer_.RestoreCongruence(*device_, 0, 0, committed);
    KNASTER_RETURN_IF_ERROR(device_->Wait());
    return committed.fault;
  }

  absl::StatusOr<Executed> Execute(const Rule& block) override {
    const Growth before = SizesOf(egraph_.extent);
    const Job job = LoadBlock(block, *database_.strings, /*writes=*/true);
    const Explored explored = Explore(job);
    Executed executed{.fault = StepFault(explored)};
    const Committed committed = committer_.Commit(*device_, before, explored);
    if (!executed.fault) executed.fault = committed.fault;
    if (!executed.fault) executed.values = ValuesOf(block, job);
    KNASTER_RETURN_IF_ERROR(device_->Wait());
    return executed;
  }

  absl::StatusOr<std::optional<Executed>> Evaluate(const Rule& block) override {
    Strings strings(database_.strings.get());
    const Job job = LoadBlock(block, strings, /*writes=*/false);
    const Explored explored = Explore(job);
    Executed executed{.fault = StepFault(explored)};
    if (explored.counts.returned) executed.values = ValuesOf(block, job);
    KNASTER_RETURN_IF_ERROR(device_->Wait());
    if (!executed.fault && (!explored.counts.returned || strings.size() > database_.strings->size()))
      return std::nullopt;
    return executed;
  }

  absl::StatusOr<Iteration> Iterate(std::span<RuleState* const> rules, const Limits& limits,
                                    const std::optional<BackOff>& back_off) override {
    const absl::Time start = absl::Now();
    Iteration iteration{.rules = std::vector<RuleReport>(rules.size())};
    for (size_t i = 0; i < rules.size(); ++i) {
      iteration.rules[i].banned = back_off && rules[i]->clock.banned_for > 0;
      rules[i]->clock.banned_for -= iteration.rules[i].banned;
    }
    const auto epoch = Epoch(egraph_.extent.epoch - 1);
    const Growth before = SizesOf(egraph_.extent);
    KNASTER_RETURN_IF_ERROR(BundleRules(rules, back_off, iteration));
    const Explored explored = bundle_.empty() ? Explored() : MatchAndApply(rules, limits, back_off, iteration);
    const absl::Time matched = absl::Now();
    iteration.cut = explored.cut;
    iteration.fault = StepFault(explored);
    iteration.match_time = matched - start;
    const bool is_whole = iteration.cut == Cut::kNone && !iteration.fault;
    const Committed committed = bundle_.empty() ? Committed() : committer_.Commit(*device_, before, explored);
    KNASTER_RETURN_IF_ERROR(device_->Wait());
    if (!iteration.fault) iteration.fault = committed.fault;
    iteration.merge_time = committed.merge_time;
    iteration.rebuild_time = absl::Now() - matched - committed.merge_time;
    iteration.changed = committed.changed;
    ShareOutTime(iteration);
    AdvanceClocks(rules, is_whole, epoch, iteration);
    return iteration;
  }

  absl::StatusOr<Matches> Search(const Rule& rule, uint64_t most, const Limits& limits) override {
    Matches matches{.strings = std::make_unique<Strings>(database_.strings.get())};
    KNASTER_ASSIGN_OR_RETURN(const bool fits, BundleSearch(rule, *matches.strings, limits));
    Job job = LoadWithin(limits);
    job.strings = matches.strings.get();
    job.found = &matches;
    job.found_width = rule.outputs.size();
    job.most_found = most;
    matches.cut = fits ? Explore(job).cut : Cut::kMemory;
    matches.values.Truncate(matches.count * rule.outputs.size());
    KNASTER_RETURN_IF_ERROR(device_->Wait());
    bundle_.ReleaseSources();
    return matches;
  }

  absl::StatusOr<std::vector<uint64_t>> CountRows(std::span<const uint32_t> ops) override {
    const egraph::IndexLock lock(*device_, egraph_);
    if (lock) BuildTables(ops);
    KNASTER_RETURN_IF_ERROR(device_->status());
    std::vector<uint64_t> counts;
    counts.reserve(ops.size());
    for (const uint32_t op : ops) counts.push_back(FindTable(egraph_, op)->live_rows());
    return counts;
  }

  Size size() const override {
    const egraph::Extent& extent = egraph_.extent;
    return {extent.live_rows - extent.literals, extent.live_classes - extent.literals};
  }

  void MoveTo(AnyDevice& device) override {
    device_ = &device;
    scratch_ = {};
    bundle_ = {};
    committer_.Reset();
  }

 private:
  Explored Explore(const Job& job) {
    if (!device_->ok()) return {};
    return On(*device_, [&](auto& device) { return rules::Explore(device, egraph_, job, scratch_); });
  }

  void BuildTables(std::span<const uint32_t> ops) {
    On(*device_, [&](auto& device) { egraph::BuildTables(device, egraph_, ops); });
  }

  Job LoadBlock(const Rule& block, Strings& strings, bool writes) {
    const std::vector<uint64_t> numbers = InternStrings(*device_, strings, block);
    bundle_.Clear(1);
    bundle_.Add(Emitter(block, {database_, numbers, static_cast<uint32_t>(egraph_.extent.roots)}).FinishBlock(), 0);
    Job job = bundle_.Load(*device_, block.outputs.size());
    job.strings = &strings;
    job.writes = writes;
    return job;
  }

  std::vector<uint64_t> ValuesOf(const Rule& block, const Job& job) {
    return On(*device_,
              [&](auto& device) { return ReadReturned(device, egraph_, job.returned, block.outputs.size()); });
  }

  // The caller has the indexes to itself.
  bool FindSourcesWithin(const Limits& limits) {
    if (limits.bytes == UINT64_MAX) return bundle_.FindSources(*device_, egraph_, UINT64_MAX);
    CountIndexBytes(*egraph_.indexes);
    const bool fits = bundle_.FindSources(
        *device_, egraph_, RoomLeft(egraph_, {.strings = database_.strings.get(), .limits = limits}, scratch_));
    CountIndexBytes(*egraph_.indexes);
    return fits;
  }

  Job LoadWithin(const Limits& limits) {
    Job job = bundle_.Load(*device_);
    job.strings = database_.strings.get();
    job.limits = limits;
    if (limits.bytes != UINT64_MAX) job.other_bytes = bundle_.transient_bytes();
    return job;
  }

  // Lookups alone need no index. Returns whether those that it does need fit the limit.
  absl::StatusOr<bool> BundleSearch(const Rule& rule, Strings& strings, const Limits& limits) {
    std::optional<egraph::IndexLock> lock;
    absl::node_hash_map<uint32_t, Estimate> estimates;
    const auto estimate_of = [&](const Step& call) -> const Estimate& {
      if (!lock.has_value() && lock.emplace(*device_, egraph_)) BuildTables(Plans(rule).ops());
      const auto [known, is_new] = estimates.try_emplace(call.target);
      if (is_new && device_->ok()) known->second = PeekEstimate(*device_, egraph_, database_, call);
      return known->second;
    };
    const std::vector<uint64_t> numbers = InternStrings(*device_, strings, rule);
    Emitter emitter(rule, {database_, numbers});
    KNASTER_RETURN_IF_ERROR(EmitQuery(rule, database_, estimate_of, std::nullopt, emitter));
    const Program program = emitter.FinishWithOutputs();
    bundle_.Clear(1);
    bundle_.Add(program, kFresh);
    if (program.scans.empty()) return true;
    ops_.clear();
    for (const Program::ScanPlace& scan : program.scans) ops_.push_back(scan.pattern.op);
    if (lock.has_value() ? device_->ok() : bool(lock.emplace(*device_, egraph_))) BuildTables(ops_);
    KNASTER_RETURN_IF_ERROR(device_->status());
    // Searches for ever new patterns must not fill the memory. Those that are under way hold their own runs.
    if (egraph_.indexes->bytes > kMostIndexShare * BytesWithoutIndexes(egraph_) + kFewIndexBytes) {
      egraph_.indexes->patterns.clear();
    }
    return FindSourcesWithin(limits);
  }

  // Gives the rules their plans and their tables logs, and returns when each of their globals last changed.
  absl::flat_hash_map<uint32_t, Epoch> PrepareRules(std::span<RuleState* const> rules) {
    std::vector<uint32_t> globals;
    ops_.clear();
    for (RuleState* state : rules) {
      if (state->plans.kept == nullptr) state->plans.kept = std::make_shared<Plans>(*state->rule);
      Plans& plans = *state->plans.kept;
      if (!plans.FindLogs(egraph_)) ops_.insert(ops_.end(), plans.ops().begin(), plans.ops().end());
      globals.insert(globals.end(), plans.globals().begin(), plans.globals().end());
    }
    if (!ops_.empty()) {
      BuildTables(ops_);
      for (RuleState* state : rules) state->plans.kept->FindLogs(egraph_);
    }
    absl::flat_hash_map<uint32_t, Epoch> stamps;
    if (globals.empty()) return stamps;
    std::ranges::sort(globals);
    globals.erase(std::ranges::unique(globals).begin(), globals.end());
    const std::vector<Epoch> found = On(*device_, [&](auto& device) { return RefreshRoots(device, egraph_, globals); });
    for (size_t i = 0; i < globals.size(); ++i) stamps[globals[i]] = found[i];
    return stamps;
  }

  absl::Status BundleRules(std::span<RuleState* const> rules, const std::optional<BackOff>& back_off,
                           const Iteration& iteration) {
    const absl::flat_hash_map<uint32_t, Epoch> global_stamps = PrepareRules(rules);
    KNASTER_RETURN_IF_ERROR(device_->status());
    bundle_.Clear(rules.size());
    chosen_.clear();
    uint64_t sets = 0;
    rows_new_to_rewrites_ = 0;
    for (uint32_t i = 0; i < rules.size(); ++i) {
      if (iteration.rules[i].banned) continue;
      const RuleState& state = *rules[i];
      Plans& plans = *state.plans.kept;
      Epoch since = state.rule->naive ? egraph::kNever : state.clock.last_run;
      for (const uint32_t global : plans.globals()) {
        if (global_stamps.at(global) > since) since = egraph::kNever;
      }
      KNASTER_ASSIGN_OR_RETURN(const Plans::Choice choice,
                               plans.Choose(*device_, egraph_, database_, *state.rule, since));
      if (choice.programs.empty()) continue;
      bundle_.facts(i) = {choice.since, Low(sets),
                          back_off ? Doubled(back_off->match_limit, state.clock.bans) : UINT64_MAX};
      sets += choice.programs[0]->needs.sets;
      if (choice.programs[0]->is_rewrite) rows_new_to_rewrites_ = Max(rows_new_to_rewrites_, choice.new_rows);
      for (const Program* program : choice.programs) {
        chosen_.push_back({{!program->is_rewrite, program->needs.growth.classes, chosen_.size()},
                           program,
                           choice.filters ? i : i | kFresh});
      }
    }
    // Rewrites come first, for unite_first.h. Then those that make the fewest classes: a row that one rule puts in a
    // known class need not get a new one from another, nor its parents a duplicate.
    std::ranges::sort(chosen_, {}, &Chosen::order);
    for (const Chosen& chosen : chosen_) bundle_.Add(*chosen.program, chosen.rule);
    if (bundle_.fits() && sets < kNone) return absl::OkStatus();
    return absl::ResourceExhaustedError("the rules of an iteration have more than 4294967294 words of code, or sets");
  }

  // Counts the matches, and takes the rules that have too many out of the bundle.
  Cut BanRules(std::span<RuleState* const> rules, const Limits& limits, const BackOff& back_off, Iteration& iteration) {
    Job job = LoadWithin(limits);
    job.only_counts = true;
    if (const Cut cut = Explore(job).cut; cut != Cut::kNone) return cut;
    const std::span<const uint64_t> matches = bundle_.ReadTallies(*device_, job);
    for (size_t i = 0; i < rules.size(); ++i) {
      if (matches[i] <= bundle_.facts(i).enough) continue;
      iteration.rules[i].banned = true;
      RuleClock& clock = rules[i]->clock;
      clock.banned_for = Max<uint64_t>(Doubled(back_off.ban_length, clock.bans++), 1) - 1;
    }
    bundle_.Remove([&](uint32_t rule) { return iteration.rules[rule].banned || matches[rule] == 0; });
    return Cut::kNone;
  }

  Explored MatchAndApply(std::span<RuleState* const> rules, const Limits& limits,
                         const std::optional<BackOff>& back_off, Iteration& iteration) {
    frames_by_rule_.clear();
    if (!FindSourcesWithin(limits)) return {.cut = Cut::kMemory};
    if (const Cut cut = back_off ? BanRules(rules, limits, *back_off, iteration) : Cut::kNone; cut != Cut::kNone) {
      return {.cut = cut};
    }
    Job job = LoadWithin(limits);
    job.writes = true;
    const uint64_t rewrites = ShouldUniteFirst(egraph_, job, rows_new_to_rewrites_) ? bundle_.LeadingRewrites() : 0;
    const Explored explored = rewrites > 0      ? ExploreUnitingFirst(*device_, egraph_, job, rewrites, scratch_)
                              : bundle_.empty() ? Explored()
                                                : Explore(job);
    const std::span<const uint64_t> tallies = bundle_.ReadTallies(*device_, job);
    for (size_t i = 0; i < rules.size() && !explored.has_stray_unions; ++i) iteration.rules[i].matches = tallies[i];
    frames_by_rule_.assign(tallies.begin() + std::ssize(rules), tallies.end());
    bundle_.ReleaseSources();
    return explored;
  }

  void ShareOutTime(Iteration& iteration) {
    const auto frames = static_cast<double>(std::reduce(frames_by_rule_.begin(), frames_by_rule_.end()));
    const double nanoseconds = absl::ToDoubleNanoseconds(iteration.match_time);
    for (size_t i = 0; i < frames_by_rule_.size(); ++i) {
      if (frames_by_rule_[i] == 0) continue;
      const double share = static_cast<double>(frames_by_rule_[i]) / frames;
      iteration.rules[i].time = absl::Nanoseconds(static_cast<int64_t>(nanoseconds * share));
    }
    frames_by_rule_.clear();
  }

  static void AdvanceClocks(std::span<RuleState* const> rules, bool is_whole, Epoch epoch, Iteration& iteration) {
    const bool has_changed = iteration.changed;
    uint64_t shortest_ban = UINT64_MAX;
    for (size_t i = 0; i < rules.size(); ++i) {
      if (iteration.rules[i].banned) {
        iteration.changed = true;
        shortest_ban = Min(shortest_ban, rules[i]->clock.banned_for);
      } else if (is_whole) {
        rules[i]->clock.last_run = epoch;
      }
    }
    // Until the first ban ends, nothing would happen.
    for (size_t i = 0; i < rules.size() && is_whole && !has_changed; ++i) {
      if (iteration.rules[i].banned) rules[i]->clock.banned_for -= Min(shortest_ban, rules[i]->clock.banned_for);
    }
  }

  struct Chosen {
    std::tuple<bool, uint64_t, size_t> order;
    const Program* program;
    uint32_t rule;
  };

  AnyDevice* device_;
  EGraph& egraph_;
  Database& database_;
  Scratch scratch_;
  Bundle bundle_;
  Committer committer_;
  uint64_t rows_new_to_rewrites_ = 0;
  // These keep their memory from one iteration to the next.
  std::vector<uint32_t> ops_;
  std::vector<Chosen> chosen_;
  std::vector<uint64_t> frames_by_rule_;
};

}  // namespace

std::unique_ptr<Engine> Engine::Open(AnyDevice& device, EGraph& egraph, Database& database) {
  return std::make_unique<DeviceEngine>(device, egraph, database);
}

}  // namespace knaster::rules
