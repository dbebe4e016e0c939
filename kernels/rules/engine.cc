#include "kernels/rules/engine.h"

#include <numeric>

#include "absl/time/clock.h"
#include "base/status_macros.h"
#include "kernels/rules/compile/plans.h"
#include "kernels/rules/run/committer.h"

namespace knaster::rules {
namespace {

uint64_t Doubled(uint64_t value, uint32_t times) {
  return times < 64 && value <= UINT64_MAX >> times ? value << times : UINT64_MAX;
}

// The code of the rules that an iteration runs, back to back.
struct Bundle {
  void Add(const Program& program, uint32_t rule) {
    // A rule that runs several times has its code once.
    if (std::exchange(last, &program) == &program) return seeds.push_back(Pack(High(seeds.back()), rule));
    seeds.push_back(Pack(code.size(), rule));
    code.insert(code.end(), program.code.begin(), program.code.end());
    patterns.insert(patterns.end(), program.patterns.begin(), program.patterns.end());
    needs.Include(program.needs);
  }

  std::vector<uint32_t> code;
  std::vector<uint64_t> seeds;
  std::vector<uint32_t> patterns;
  Needs needs;
  std::vector<RuleFacts> rules;
  const Program* last = nullptr;
};

class DeviceEngine final : public Engine {
 public:
  DeviceEngine(AnyDevice& device, EGraph& egraph, Database& database)
      : device_(&device),
        egraph_(egraph),
        database_(database),
        index_(device, egraph, database),
        runner_(device, egraph, database),
        committer_(device, egraph, database, runner_) {}

  void Start() {
    if (egraph_.extent.duplicates > 0) committer_.Commit(egraph::Extent(egraph_.extent), 0, true);
    if (egraph_.slots.empty()) On(*device_, [&](auto& device) { ReserveRows(device, egraph_, database_, Growth{}); });
  }

  absl::StatusOr<Executed> Execute(const Rule& block) override {
    const egraph::Extent before = egraph_.extent;
    const uint64_t literals = database_.counts.literals;
    const std::vector<uint64_t> strings = InternStrings(*device_, database_, block);
    const Program program =
        Emitter(block, {committer_.Functions(), strings, static_cast<uint32_t>(before.roots)}).FinishBlock();
    const Buffer<uint32_t> code = device_->Upload(std::span(program.code));
    const Buffer<RuleFacts> facts = device_->UploadOne(RuleFacts{});
    Buffer<uint32_t> words = device_->Zeros<uint32_t>(program.needs.words);
    const Frames frames{code.data(), words.data(), program.needs.words};
    runner_.Settle({.code = code.data(),
                    .needs = program.needs,
                    .rules = facts.data(),
                    .visible_rows = static_cast<RowIndex>(before.rows),
                    .alone = program.growth},
                   frames, 1);
    Executed executed{.fault = StepFault()};
    const Buffer<uint64_t> yields = block.outputs.empty() ? Buffer<uint64_t>() : runner_.TakeYields();
    const Committed committed = committer_.Commit(before, literals, true);
    if (!executed.fault) executed.fault = committed.fault;
    if (!executed.fault && !yields.empty()) {
      Matches outputs;
      On(*device_, [&](auto& device) {
        AppendOutputs(device, egraph_, frames, yields, block.outputs.size(), 1, outputs.values, outputs.count);
      });
      executed.values = device_->Download(outputs.values);
    }
    KNASTER_RETURN_IF_ERROR(device_->Wait());
    return executed;
  }

  absl::StatusOr<Iteration> Iterate(std::span<RuleState* const> rules, const Limits& limits,
                                    const std::optional<BackOff>& back_off) override {
    const absl::Time start = absl::Now();
    Iteration iteration{.rules = std::vector<RuleReport>(rules.size())};
    for (size_t i = 0; i < rules.size(); ++i) {
      iteration.rules[i].banned = back_off && rules[i]->banned_for > 0;
      rules[i]->banned_for -= iteration.rules[i].banned;
      if (plans_.contains(rules[i]->rule.get())) continue;
      plans_.try_emplace(rules[i]->rule.get(), rules[i]->rule, InternStrings(*device_, database_, *rules[i]->rule),
                         index_);
    }
    const Epoch epoch = index_.TakeSnapshot(committer_.TakeFirstChanged());
    const egraph::Extent before = egraph_.extent;
    const uint64_t literals = database_.counts.literals;
    KNASTER_ASSIGN_OR_RETURN(Bundle bundle, BundleRules(rules, back_off, iteration));
    if (!bundle.seeds.empty()) MatchAndApply(bundle, rules, limits, back_off, start, iteration);
    iteration.fault = StepFault();
    iteration.match_time = absl::Now() - start;

    const bool whole = iteration.cut == Cut::kNone && !iteration.fault;
    const Committed committed = committer_.Commit(before, literals, whole);
    KNASTER_RETURN_IF_ERROR(device_->Wait());
    if (!iteration.fault) iteration.fault = committed.fault;
    iteration.merge_time = committed.merge_time;
    iteration.rebuild_time = committed.rebuild_time;
    iteration.changed = committed.changed;
    uint64_t shortest_ban = UINT64_MAX;
    for (size_t i = 0; i < rules.size(); ++i) {
      if (iteration.rules[i].banned) {
        iteration.changed = true;
        shortest_ban = Min(shortest_ban, rules[i]->banned_for);
      } else if (whole) {
        rules[i]->last_run = epoch;
      }
    }
    // Until the first ban ends, nothing would happen.
    for (size_t i = 0; i < rules.size() && whole && !committed.changed; ++i) {
      if (iteration.rules[i].banned) rules[i]->banned_for -= Min(shortest_ban, rules[i]->banned_for);
    }
    return iteration;
  }

  absl::StatusOr<Matches> Search(const Rule& rule, uint64_t most, const Limits& limits) override {
    // Lookups alone need no snapshot, and so take no longer in a large e-graph.
    bool has_snapshot = false;
    const auto get_index = [&]() -> Index& {
      if (!std::exchange(has_snapshot, true)) {
        for (const Step& step : rule.query) {
          if (step.kind == Step::Kind::kRow) index_.TableOf(TableKey(step));
        }
        index_.TakeSnapshot(committer_.TakeFirstChanged());
      }
      return index_;
    };
    const std::vector<uint64_t> strings = InternStrings(*device_, database_, rule);
    const Scope scope{committer_.Functions(), strings};
    Emitter emitter(rule, scope);
    KNASTER_RETURN_IF_ERROR(EmitQuery(rule, scope, get_index, std::nullopt, emitter));
    Bundle bundle{.rules = {RuleFacts{}}};
    const Program program = emitter.FinishWithOutputs();
    bundle.Add(program, kFresh);

    Matches matches;
    Loaded loaded = Load(bundle, limits);
    loaded.job.found = &matches;
    loaded.job.width = rule.outputs.size();
    loaded.job.most = most;
    matches.cut = loaded.fits ? runner_.Explore(loaded.job, bundle.seeds) : Cut::kMemory;
    matches.values.Truncate(matches.count * rule.outputs.size());
    KNASTER_RETURN_IF_ERROR(device_->Wait());
    return matches;
  }

  absl::StatusOr<std::vector<uint64_t>> CountRows(uint32_t ops) override {
    std::vector<uint64_t> counts = On(*device_, [&](auto& device) { return CountRowsByOp(device, egraph_, ops); });
    KNASTER_RETURN_IF_ERROR(device_->status());
    return counts;
  }

  absl::StatusOr<uint64_t> OpBound() override {
    const uint64_t bound = On(*device_, [&](auto& device) { return FindOpBound(device, egraph_); });
    KNASTER_RETURN_IF_ERROR(device_->status());
    return bound;
  }

  Size size() const override {
    const uint64_t literals = database_.counts.literals;
    return {egraph_.extent.live_rows - literals, egraph_.extent.live_classes - literals};
  }

  absl::Status MoveTo(AnyDevice& device) override {
    device_ = &device;
    TakeOver(device, egraph_, database_);
    index_.MoveTo(device);
    runner_.MoveTo(device);
    committer_.MoveTo(device);
    return device.Wait();
  }

 private:
  // A bundle on the device.
  struct Loaded {
    Buffer<uint32_t> code;
    Buffer<RuleFacts> rules;
    // Each rule's matches, and then each rule's rows examined.
    Buffer<uint64_t> tallies;
    Job job;
    bool fits = false;
  };

  std::optional<Fault> StepFault() {
    if (!runner_.faulted()) return std::nullopt;
    const uint64_t fault = runner_.effects().seen.fault;
    return Fault{Fault::Kind::kStep, High(fault), Low(fault)};
  }

  absl::StatusOr<Bundle> BundleRules(std::span<RuleState* const> rules, const std::optional<BackOff>& back_off,
                                     const Iteration& iteration) {
    KNASTER_RETURN_IF_ERROR(device_->status());
    Bundle bundle{.rules = std::vector<RuleFacts>(rules.size())};
    std::vector<std::pair<const Program*, uint32_t>> programs;
    uint64_t sets = 0;
    for (uint32_t i = 0; i < rules.size(); ++i) {
      if (iteration.rules[i].banned) continue;
      KNASTER_ASSIGN_OR_RETURN(
          const Plans::Choice choice,
          plans_.at(rules[i]->rule.get()).Choose(rules[i]->last_run, index_, committer_.Functions()));
      if (choice.programs.empty()) continue;
      bundle.rules[i] = {choice.since, Low(sets),
                         back_off ? Doubled(back_off->match_limit, rules[i]->bans) : UINT64_MAX};
      sets += choice.programs[0]->needs.sets;
      for (const Program* program : choice.programs) programs.emplace_back(program, choice.filters ? i : i | kFresh);
    }
    // A row that one rule puts in a known class need not get a new one from another, nor its parents a duplicate.
    std::ranges::stable_sort(programs, {}, [](const auto& entry) { return entry.first->growth.classes; });
    for (const auto& [program, rule] : programs) bundle.Add(*program, rule);
    if (bundle.code.size() < kNone && sets < kNone) return bundle;
    return absl::ResourceExhaustedError("the rules of an iteration have more than 4294967294 words of code, or sets");
  }

  Loaded Load(const Bundle& bundle, const Limits& limits) {
    Loaded loaded{device_->Upload(std::span(bundle.code)), device_->Upload(std::span(bundle.rules)),
                  device_->Zeros<uint64_t>(2 * bundle.rules.size())};
    Job& job = loaded.job = {.code = loaded.code.data(),
                             .needs = bundle.needs,
                             .rules = loaded.rules.data(),
                             .visible_rows = static_cast<RowIndex>(egraph_.extent.rows),
                             .limits = limits,
                             .other_bytes = index_.allocated_bytes(),
                             .matches = loaded.tallies.data(),
                             .examined = loaded.tallies.data() + loaded.tallies.size() / 2};
    const std::optional<IndexView> index = index_.Prepare(bundle.patterns, runner_.RoomLeft(job));
    loaded.fits = index.has_value();
    job.index = index.value_or(IndexView{});
    job.other_bytes = index_.allocated_bytes();
    return loaded;
  }

  // Counts the matches, and takes the rules that have too many out of the bundle.
  void BanRules(Bundle& bundle, Loaded& loaded, std::span<RuleState* const> rules, const BackOff& back_off,
                Iteration& iteration) {
    Job job = loaded.job;
    job.only_counts = true;
    iteration.cut = runner_.Explore(job, bundle.seeds);
    const std::vector<uint64_t> matches = device_->Download(loaded.tallies);
    device_->FillBytes(loaded.tallies.data(), rules.size(), 0);
    for (size_t i = 0; i < rules.size() && iteration.cut == Cut::kNone; ++i) {
      if (matches[i] <= bundle.rules[i].enough) continue;
      iteration.rules[i].banned = true;
      rules[i]->banned_for = Max<uint64_t>(Doubled(back_off.ban_length, rules[i]->bans++), 1) - 1;
    }
    std::erase_if(bundle.seeds, [&](uint64_t seed) {
      const uint32_t rule = Low(seed) & ~kFresh;
      return iteration.rules[rule].banned || matches[rule] == 0;
    });
  }

  void MatchAndApply(Bundle& bundle, std::span<RuleState* const> rules, const Limits& limits,
                     const std::optional<BackOff>& back_off, absl::Time start, Iteration& iteration) {
    Loaded loaded = Load(bundle, limits);
    if (!device_->ok()) return;
    if (!loaded.fits) iteration.cut = Cut::kMemory;
    if (iteration.cut == Cut::kNone && back_off) BanRules(bundle, loaded, rules, *back_off, iteration);
    if (iteration.cut == Cut::kNone) iteration.cut = runner_.Explore(loaded.job, bundle.seeds);
    runner_.ReleaseFrames();
    std::vector<uint64_t> tallies = device_->Download(loaded.tallies);
    const std::span matches = std::span(tallies).first(rules.size()), examined = std::span(tallies).last(rules.size());
    for (const uint64_t seed : bundle.seeds) ++examined[Low(seed) & ~kFresh];
    const absl::Duration time = absl::Now() - start;
    const auto all_examined = static_cast<double>(std::reduce(examined.begin(), examined.end()));
    for (size_t i = 0; i < rules.size(); ++i) {
      iteration.rules[i].matches = matches[i];
      if (examined[i] > 0) iteration.rules[i].time = time * (static_cast<double>(examined[i]) / all_examined);
    }
  }

  AnyDevice* device_;
  EGraph& egraph_;
  Database& database_;
  Index index_;
  Runner runner_;
  Committer committer_;
  absl::flat_hash_map<const Rule*, Plans> plans_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(AnyDevice& device, EGraph& egraph, Database& database) {
  auto engine = std::make_unique<DeviceEngine>(device, egraph, database);
  engine->Start();
  KNASTER_RETURN_IF_ERROR(device.Wait());
  return engine;
}

}  // namespace knaster::rules
