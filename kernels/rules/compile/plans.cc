#include "kernels/rules/compile/plans.h"

#include "base/status_macros.h"
#include "kernels/egraph/index/table_logs.h"
#include "kernels/rules/compile/planner.h"

namespace knaster::rules {
namespace {

// What one more program costs for each of its calls, in rows examined.
constexpr uint64_t kOverheadPerCall = 4;
// So little work is not worth a list.
constexpr double kMostWorkOfAnyPlan = 1 << 16;

}  // namespace

Plans::Plans(const Rule& rule, Purpose purpose) : purpose_(purpose) {
  for (uint32_t i = 0; i < rule.query.size(); ++i) {
    const Step& step = rule.query[i];
    if (step.kind == Step::Kind::kGlobal) globals_.push_back(step.target);
    if (step.kind == Step::Kind::kRow) calls_.push_back({i, step.target});
  }
  for (const Step& step : rule.actions) {
    if (step.kind == Step::Kind::kDelete) deletes_ |= uint64_t{1} << step.target % 64;
    sets_ += step.kind == Step::Kind::kSet;
  }
  compiled_.resize(calls_.size() + 1);
}

void Plans::Forget() {
  for (Compiled& compiled : compiled_) compiled = {};
}

const std::vector<uint32_t>& Plans::Bind(const egraph::EGraph& egraph, const Database& database, const Rule& rule) {
  if (std::exchange(generation_, egraph.facts.generation) == egraph.facts.generation) return needing_rows_;
  for (Call& call : calls_) call.facts = egraph.facts.Find(call.op);
  needing_rows_ = TablesNeedingRows(rule, egraph.facts);
  shape_ = ShapeOf(rule, egraph.facts, database, purpose_ == Purpose::kOneWitness);
  Forget();
  actions_ = {};
  return needing_rows_;
}

bool Plans::FindLogs(const egraph::EGraph& egraph) {
  const std::vector<egraph::TableLog>& tables = egraph.indexes->tables;
  for (Call& call : calls_) {
    if (call.facts != nullptr ||
        (call.log < tables.size() && tables[call.log].op == call.op && tables[call.log].built()))
      continue;
    const egraph::TableLog* table = FindTable(egraph, call.op);
    if (table == nullptr) return false;
    call.log = table - tables.data();
  }
  return true;
}

void Plans::ListRowOps(std::vector<uint32_t>& ops) const {
  for (const Call& call : calls_) {
    if (call.facts == nullptr) ops.push_back(call.op);
  }
}

Plans::Choice Plans::Choose(AnyDevice& device, const egraph::EGraph& egraph, Epoch since) {
  Choice choice{.since = since};
  uint64_t most_rows = 0;
  for (Call& call : calls_) {
    call.rows = call.facts != nullptr ? call.facts->live() : egraph.indexes->tables[call.log].live_rows();
    if (call.rows == 0) return {.empty_step = call.step};
    most_rows = Max(most_rows, call.rows);
  }
  uint64_t seeded_work = 0;
  double share_of_new = since == egraph::kNever ? 1 : 0;
  double product = 1;
  for (uint32_t i = 0; i < calls_.size(); ++i) {
    Call& call = calls_[i];
    product *= static_cast<double>(call.rows);
    if (since == egraph::kNever) continue;
    if (call.facts != nullptr) {
      call.new_rows = call.facts->size() - call.facts->FirstAfter(since);
    } else {
      // Logs differ in their outdated entries, so only exact counts may decide.
      const egraph::TableLog& log = egraph.indexes->tables[call.log];
      call.new_rows = PlaceAfter(log, since) == log.size()
                          ? 0
                          : On(device, [&](auto& own) { return CountChangedRows(own, egraph, log, since); });
    }
    if (call.new_rows == 0) continue;
    choice.seeds.push_back(i);
    choice.new_rows = Max(choice.new_rows, call.new_rows);
    seeded_work += call.new_rows + calls_.size() * kOverheadPerCall;
    share_of_new += static_cast<double>(call.new_rows) / static_cast<double>(call.rows);
  }
  if (since == egraph::kNever) {
    choice.seeds = {Low(calls_.size())};
    choice.new_rows = most_rows;
  }
  choice.filters = choice.seeds.size() > 1 && seeded_work >= most_rows;
  choice.most_work = product * (choice.filters ? 1 : share_of_new);
  return choice;
}

Route Plans::RouteOf(const Choice& choice, bool counts_all) const {
  if (shape_.only_adds_facts && !counts_all) return Route::kActingJoin;
  if (shape_.suits_frames || choice.most_work <= kMostWorkOfAnyPlan) return Route::kFrames;
  const std::vector<Variable>& listed = counts_all ? shape_.distinct : shape_.query.outputs;
  return listed.size() > egraph::kMostFactColumns ? Route::kFrames
         : counts_all                             ? Route::kListOfAll
                                                  : Route::kListOfNeeded;
}

void Plans::Revise(AnyDevice& device, const egraph::EGraph& egraph, Database& database, const Rule& rule,
                   Strings* of_reader) {
  if (of_reader != nullptr || !database.strings->Are(strings_, rule.strings)) {
    strings_ = InternStrings(device, of_reader != nullptr ? *of_reader : *database.strings, rule);
    Forget();
    actions_ = {};
  }
  // One call leaves nothing to choose.
  if (calls_.size() < 2) return;
  for (Call& call : calls_) {
    const Step& step = rule.query[call.step];
    if (of_reader != nullptr) {
      call.estimate = std::make_shared<const Estimate>(PeekEstimate(device, egraph, database, step));
    } else if (const auto& estimate = UpdateEstimate(device, egraph, database, step); estimate != call.estimate) {
      call.estimate = estimate;
      Forget();
    }
  }
}

const Estimate& Plans::EstimateOf(const Rule& rule, const Step& step) const {
  return *std::ranges::lower_bound(calls_, &step - rule.query.data(), {}, &Call::step)->estimate;
}

std::optional<uint32_t> Plans::StepOf(uint32_t seed) const {
  return seed < calls_.size() ? std::optional(calls_[seed].step) : std::nullopt;
}

absl::StatusOr<Plans::Programs> Plans::ForFrames(const egraph::EGraph& egraph, const Database& database,
                                                 const Rule& rule, const Choice& choice) {
  const auto estimate_of = [&](const Step& step) -> const Estimate& { return EstimateOf(rule, step); };
  const uint32_t all = calls_.size();
  Programs programs;
  for (const uint32_t seed : choice.filters ? std::span(&all, 1) : std::span(choice.seeds)) {
    std::unique_ptr<Program>& program = compiled_[seed].program;
    if (program == nullptr) {
      Emitter emitter(rule, {database, egraph.facts, strings_});
      KNASTER_RETURN_IF_ERROR(EmitQuery(rule, database, estimate_of, StepOf(seed), emitter));
      program = std::make_unique<Program>(Finish(emitter));
    }
    programs.push_back(program.get());
  }
  return programs;
}

bool Plans::FramesBeatCompiling(const Database& database, const Rule& rule, const Choice& choice) const {
  constexpr double kWorkOfCompiling = 1 << 22;
  // The estimates of a long query multiply their errors, and are far too high on tables this small.
  constexpr uint64_t kFewRows = 1 << 13;
  if (calls_.size() < kLeastCallsOfLongQuery) return false;
  return std::ranges::all_of(calls_, [](const Call& call) { return call.rows <= kFewRows; }) ||
         WorkOfFrames(database, rule, choice) <= kWorkOfCompiling;
}

double Plans::WorkOfFrames(const Database& database, const Rule& rule, const Choice& choice) const {
  const auto estimate_of = [&](const Step& step) -> const Estimate& { return EstimateOf(rule, step); };
  double work = 0;
  for (const uint32_t seed : choice.seeds) {
    const double share =
        seed == calls_.size() ? 1 : static_cast<double>(calls_[seed].new_rows) / static_cast<double>(calls_[seed].rows);
    work += share * EstimateWork(rule, database, estimate_of, StepOf(seed));
  }
  return work;
}

absl::InlinedVector<const JoinPlan*, 4> Plans::ForJoin(const egraph::EGraph& egraph, const Database& database,
                                                       const Choice& choice, Route route) {
  static const auto kNoEstimate = std::make_shared<const Estimate>();
  absl::InlinedVector<const JoinPlan*, 4> plans;
  for (const uint32_t seed : choice.seeds) {
    Compiled& compiled = compiled_[seed];
    const bool is_new = std::exchange(compiled.route, route) != route;
    if (is_new) compiled.join = std::make_unique<JoinPlan>(shape_.query);
    JoinQuery& query = compiled.join->query;
    query.since = choice.since;
    for (uint32_t i = 0; i < calls_.size(); ++i) {
      Atom& atom = query.atoms[i];
      atom.age = seed == calls_.size() || i > seed ? Age::kAny : i == seed ? Age::kNew : Age::kOld;
      atom.rows = i == seed ? calls_[i].new_rows : calls_[i].rows;
      if (is_new) atom.estimate = calls_[i].estimate != nullptr ? calls_[i].estimate : kNoEstimate;
    }
    if (is_new) {
      query.strings = strings_;
      if (route == Route::kListOfAll) query.outputs = shape_.distinct;
      compiled.join->pipeline = CompileJoin(query, seed < calls_.size() ? std::optional(seed) : std::nullopt,
                                            route == Route::kActingJoin ? &egraph.facts : nullptr, database);
      compiled.join->has_alternatives = query.HasAlternatives();
    }
    plans.push_back(compiled.join.get());
    // The later plans would need an old row of this call.
    if (seed < calls_.size() && calls_[seed].facts == nullptr && calls_[seed].new_rows == calls_[seed].rows) break;
    if (seed < calls_.size() && calls_[seed].facts != nullptr && calls_[seed].new_rows == calls_[seed].facts->size())
      break;
  }
  return plans;
}

const Program& Plans::ForList(const egraph::EGraph& egraph, const Database& database, const Rule& rule, Route route) {
  std::unique_ptr<Program>& program = actions_[route == Route::kListOfAll];
  if (program != nullptr) return *program;
  const std::vector<Variable>& listed = route == Route::kListOfAll ? shape_.distinct : shape_.query.outputs;
  uint32_t boxed = 0;
  for (size_t i = 0; i < listed.size(); ++i) boxed |= uint32_t{shape_.query.boxed[listed[i]]} << i;
  Emitter emitter(rule, {database, egraph.facts, strings_});
  emitter.ScanList(listed, boxed, /*in_order=*/false);
  program = std::make_unique<Program>(Finish(emitter));
  return *program;
}

}  // namespace knaster::rules
