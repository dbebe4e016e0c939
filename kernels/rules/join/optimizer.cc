#include "kernels/rules/join/optimizer.h"

#include <algorithm>
#include <cmath>

#include "kernels/rules/compile/estimates.h"
#include "kernels/rules/join/passes.h"
#include "kernels/rules/join/report.h"

namespace knaster::rules {
namespace {

// Costs are counted in candidates.
constexpr uint32_t kSamples = 256;
constexpr double kCostOfSample = 8 * kSamples;
constexpr double kCostOfListed = 4;
constexpr double kCostOfIndexed = 2;
// A pipeline that takes no more for each row of its first scan is left as it is.
constexpr double kCheapWorkPerRow = 8;
constexpr double kBudgetPerEstimate = 6;
constexpr double kLeastBudget = 1 << 16;
// An atom is reduced at most so often: down a tree, up, and down again.
constexpr uint32_t kMostReductions = 3;
constexpr size_t kMostStarts = 4;

// A way to run the query or one of its passes.
struct Attempt {
  // Null for the query itself.
  const Pass* pass = nullptr;
  Pipeline pipeline;
  double work = 0;
  double matches = 0;
  // With the indexes that it lacks, and its list.
  double cost = 0;
};

class Optimizer {
 public:
  Optimizer(const JoinTools& tools, JoinJob& job, bool acts, RuleReport& report)
      : tools_(tools), job_(job), acts_(acts), report_(report), query_(*job.query), histories_(query_.atoms.size()) {}

  Cut Run() {
    Attempt whole{.pipeline = *job_.pipeline};
    least_work_ = kBudgetPerEstimate * static_cast<double>(job_.budget);
    for (bool has_changed = true; goes_on();) {
      if (std::exchange(has_changed, false)) Sample({&whole, 1});
      if (IsCostly(whole)) ChooseStart(whole);
      const std::vector<Pass> passes = IsCostly(whole) ? OpenPasses() : std::vector<Pass>();
      const double avoidable = Max(whole.work, least_work_) - (query_.Projects() ? 0 : whole.matches);
      if (const std::optional<Attempt> best = BestPass(passes, avoidable / 2 - spent_)) {
        if (!RunPass(*best)) continue;
        if (query_.atoms.back().rows == 0) break;
        whole = {.pipeline = Compile(query_, std::nullopt, acts_)};
        has_changed = true;
      } else if (goes_on() && RunWhole(whole)) {
        break;
      }
    }
    return cut_;
  }

 private:
  // What has been done to an atom.
  struct History {
    uint32_t reductions = 0;
    // No neighbour has changed since it was made.
    bool is_reduced = false;
  };

  bool goes_on() const { return cut_ == Cut::kNone && tools_.setting.device->ok(); }

  Pipeline Compile(const JoinQuery& query, std::optional<uint32_t> start, bool acts) const {
    return CompileJoin(query, start, acts ? &tools_.egraph.facts : nullptr, tools_.database);
  }

  const JoinQuery& QueryOf(const Attempt& attempt) const {
    return attempt.pass != nullptr ? attempt.pass->query : query_;
  }

  double StartRowsOf(const Attempt& attempt) const {
    const std::optional<uint32_t>& start = attempt.pipeline.start;
    return start.has_value() ? static_cast<double>(QueryOf(attempt).atoms[*start].rows) : 0;
  }

  bool IsCostly(const Attempt& whole) const {
    return Max(whole.work, least_work_) > kCheapWorkPerRow * StartRowsOf(whole) + kLeastBudget;
  }

  double IndexCostOf(const Attempt& attempt) const {
    std::optional<egraph::IndexLock> lock;
    if (tools_.setting.is_reader && !lock.emplace(*tools_.setting.device, tools_.egraph)) return 0;
    return kCostOfIndexed * static_cast<double>(tools_.runner.MissingEntries(QueryOf(attempt), attempt.pipeline));
  }

  void RunJobs(std::span<JoinJob> jobs) {
    if (goes_on()) cut_ = tools_.runner.Run(tools_.setting, jobs);
    if (goes_on() && tools_.setting.limits.IsLate()) cut_ = Cut::kTime;
  }

  void Sample(std::span<Attempt> attempts) {
    std::vector<JoinJob> jobs(attempts.size());
    for (size_t i = 0; i < attempts.size(); ++i) {
      jobs[i].query = &QueryOf(attempts[i]);
      jobs[i].pipeline = &attempts[i].pipeline;
      jobs[i].samples = kSamples;
    }
    RunJobs(jobs);
    for (size_t i = 0; i < attempts.size(); ++i) {
      Attempt& attempt = attempts[i];
      attempt.work = static_cast<double>(jobs[i].counts.work);
      attempt.matches = static_cast<double>(jobs[i].counts.matches);
      if (const auto known = too_dear_.find(KeyOf(attempt)); known != too_dear_.end())
        attempt.work = Max(attempt.work, known->second);
      attempt.cost = attempt.work + (attempt.pass != nullptr ? kCostOfListed * attempt.matches : 0);
    }
  }

  static std::pair<uint64_t, uint32_t> KeyOf(const Attempt& attempt) {
    return {attempt.pass != nullptr ? attempt.pass->members : 0, attempt.pipeline.start.value_or(kNone)};
  }

  // Takes it for a sample if the least that it can cost is allowed.
  void Consider(Attempt attempt, double allowance, std::vector<Attempt>& attempts) {
    const auto is_same = [&](const Attempt& other) { return KeyOf(other) == KeyOf(attempt); };
    const double index_cost = IndexCostOf(attempt);
    if (std::ranges::any_of(attempts, is_same) || StartRowsOf(attempt) + index_cost > allowance) return;
    attempts.push_back(std::move(attempt));
  }

  // Tries the smallest atoms as the first scan.
  void ChooseStart(Attempt& whole) {
    const double work = Max(whole.work, least_work_);
    std::vector<uint32_t> starts;
    for (uint32_t i = 0; i < query_.atoms.size(); ++i) {
      if (i != whole.pipeline.start && static_cast<double>(query_.atoms[i].rows) < work / kCheapWorkPerRow)
        starts.push_back(i);
    }
    std::ranges::stable_sort(starts, {}, [&](uint32_t i) { return query_.atoms[i].rows; });
    starts.resize(Min(starts.size(), kMostStarts));
    std::vector<Attempt> attempts;
    for (const uint32_t start : starts) Consider({.pipeline = Compile(query_, start, acts_)}, work / 4, attempts);
    Sample(attempts);
    for (Attempt& attempt : attempts) {
      // Samples differ by chance too.
      if (attempt.work < 0.7 * whole.work) whole = std::move(attempt);
    }
  }

  std::vector<Pass> OpenPasses() const {
    std::vector<Pass> passes = PassesOf(query_);
    std::erase_if(passes, [&](const Pass& pass) {
      if (pass.projects || std::popcount(pass.members) > 1) return false;
      const History& history = histories_[std::countr_zero(pass.members)];
      return !pass.has_neighbours || history.is_reduced || history.reductions >= kMostReductions;
    });
    return passes;
  }

  // The share of the query's work that a pass may well save. One that leaves its tuples as many is a long shot.
  static double PromiseOf(const Attempt& attempt) {
    const Pass& pass = *attempt.pass;
    double rows = 0;
    for (const Atom& member : std::span(pass.query.atoms).first(std::popcount(pass.members)))
      rows += static_cast<double>(member.rows);
    const double dropped = 1 - Min(attempt.matches / Max(rows, 1.0), 1.0);
    return 0.1 + Max(0.9 * dropped, pass.projects ? 0.5 : 0);
  }

  std::optional<Attempt> BestPass(const std::vector<Pass>& passes, double allowance) {
    const double cost_of_samples = kCostOfSample * static_cast<double>(passes.size());
    if (passes.empty() || allowance < cost_of_samples) return std::nullopt;
    spent_ += cost_of_samples;
    std::vector<Attempt> attempts;
    for (const Pass& pass : passes) {
      const auto members = std::span(pass.query.atoms).first(std::popcount(pass.members));
      const uint32_t least = std::ranges::min_element(members, {}, &Atom::rows) - members.begin();
      // A neighbour may be smaller, but may also lead to the same tuples many times.
      for (const std::optional<uint32_t> start : {std::optional(least), std::optional<uint32_t>()}) {
        Consider({.pass = &pass, .pipeline = Compile(pass.query, start, false)}, allowance / 2, attempts);
      }
    }
    Sample(attempts);
    const auto best = std::ranges::min_element(
        attempts, {}, [](const Attempt& attempt) { return attempt.cost / PromiseOf(attempt); });
    if (best == attempts.end() || best->cost > allowance * PromiseOf(*best) || !goes_on()) return std::nullopt;
    return std::move(*best);
  }

  // Returns whether it has finished.
  bool RunWithin(const Attempt& attempt, double least_budget, uint32_t list, JoinJob& job) {
    const double budget = Max(kBudgetPerEstimate * attempt.work + kLeastBudget, least_budget);
    job.query = &QueryOf(attempt);
    job.pipeline = &attempt.pipeline;
    job.budget = budget < 0x1p62 ? static_cast<uint64_t>(budget) : UINT64_MAX;
    RunJobs({&job, 1});
    report_.examined += job.counts.work;
    if (tools_.setting.wants_tallies) report_.plan.push_back(ReportOf(job, list));
    if (!job.has_finished()) too_dear_[KeyOf(attempt)] = budget;
    return job.has_finished() && goes_on();
  }

  bool RunWhole(Attempt& whole) {
    JoinJob job = job_;
    job.counts = {};
    const bool has_finished = RunWithin(whole, query_.HasAlternatives() ? least_work_ : HUGE_VAL, 0, job);
    job_.counts = job.counts;
    job_.has_overflowed = job.has_overflowed;
    whole.work = Max(whole.work, static_cast<double>(job.budget));
    least_work_ = kBudgetPerEstimate * whole.work;
    return has_finished || job.has_overflowed;
  }

  // Returns whether the query has changed.
  bool RunPass(const Attempt& attempt) {
    const Pass& pass = *attempt.pass;
    AnyDevice& device = *tools_.setting.device;
    Pending* list = &tools_.lists.Add(SchemaOfOutputs(pass.query));
    JoinJob job{.sinks = {list}};
    const bool has_finished = RunWithin(attempt, 0, ++report_.lists, job);
    spent_ += static_cast<double>(job.counts.work) + kCostOfListed * static_cast<double>(list->tuples.size);
    if (!has_finished) {
      tools_.lists.Truncate(tools_.lists.size() - 1);
      return false;
    }
    SettleLists(device, tools_.egraph, {&list, 1});
    const VariableSet changed = pass.query.Wanted();
    History own{.is_reduced = true};
    for (size_t i = query_.atoms.size(); i-- > 0;) {
      if ((query_.atoms[i].Variables() & changed).any()) histories_[i].is_reduced = false;
      if (!(pass.members >> i & 1)) continue;
      own.reductions = std::popcount(pass.members) == 1 ? histories_[i].reductions + 1 : 0;
      histories_.erase(histories_.begin() + static_cast<ptrdiff_t>(i));
    }
    histories_.push_back(own);
    const FactTable& table = *list->table;
    Replace(query_, pass,
            {.pass = report_.lists,
             .facts = &table,
             .rows = table.size(),
             .estimate = std::make_shared<const Estimate>(SampleFacts(device, table))});
    too_dear_.clear();
    least_work_ /= 2;
    job_.counts = {};
    return true;
  }

  const JoinTools& tools_;
  JoinJob& job_;
  const bool acts_;
  RuleReport& report_;
  JoinQuery query_;
  std::vector<History> histories_;
  // What attempts have been seen to exceed.
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, double> too_dear_;
  // What the query is taken to cost, whatever its samples say, since they have been wrong.
  double least_work_ = 0;
  double spent_ = 0;
  Cut cut_ = Cut::kNone;
};

}  // namespace

Cut RunOptimized(const JoinTools& tools, JoinJob& job, bool acts, RuleReport& report) {
  const size_t lists = tools.lists.size();
  const Cut cut = Optimizer(tools, job, acts, report).Run();
  tools.lists.Truncate(lists);
  return cut;
}

}  // namespace knaster::rules
