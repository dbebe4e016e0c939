#include "kernels/rules/compile/planner.h"

#include <cmath>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "kernels/rules/compile/estimates.h"

namespace knaster::rules {
namespace {

using Kind = Step::Kind;

// Every call of a query this short is tried as its first scan.
constexpr size_t kMostTriedSteps = 8;

class Planner {
 public:
  // Without an emitter it only estimates the work.
  Planner(const Rule& rule, const Database& database, EstimateOf estimate_of, std::optional<uint32_t> seed,
          Emitter* emitter)
      : rule_(rule),
        database_(database),
        estimate_of_(estimate_of),
        seed_(seed),
        emitter_(emitter),
        steps_(rule.query.size()),
        variables_(rule.variables.size()) {}

  // Takes the steps that need no scan, and returns the calls that are left.
  std::vector<uint32_t> Begin() {
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      const Step& step = rule_.query[i];
      steps_[i].unknown = step.arguments.size();
      for (const Variable argument : step.arguments) variables_[argument].readers.push_back(i);
      if (step.arguments.empty()) ready_.push_back(i);
    }
    TakeReadySteps();
    std::vector<uint32_t> calls;
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      if (!steps_[i].done && rule_.query[i].kind == Kind::kRow) calls.push_back(i);
    }
    return calls;
  }

  absl::Status Finish(std::optional<uint32_t> first) {
    for (uint32_t scans = 0;; ++scans) {
      const std::optional<uint32_t> next = first && !steps_[*first].done ? first : BestScan();
      if (!next) return absl::OkStatus();
      if (scans == kMostScans) {
        return absl::ResourceExhaustedError(
            absl::StrCat("a query has more than ", kMostScans, " calls whose arguments it must search for"));
      }
      Scan(*next);
      TakeReadySteps();
    }
  }

  // The rows examined.
  double work() const { return work_; }

 private:
  struct StepState {
    uint32_t unknown = 0;
    bool done = false;
    // Once they are asked for.
    const Estimate* estimate = nullptr;
  };

  struct VariableState {
    absl::InlinedVector<uint32_t, 4> readers;
    bool known = false;
    // Whether it differs between partial matches.
    bool varies = false;
  };

  uint8_t FlagsOf(uint32_t i) const {
    const uint8_t age = !seed_ || i > *seed_ ? 0 : i == *seed_ ? Instruction::kNewRow : Instruction::kOldRow;
    return age | (rule_.matches_subsumed ? Instruction::kSeesSubsumed : 0);
  }

  void Learn(Variable variable, bool varies) {
    VariableState& state = variables_[variable];
    if (std::exchange(state.known, true)) return;
    state.varies = varies;
    for (const uint32_t reader : state.readers) {
      if (--steps_[reader].unknown == 0) ready_.push_back(reader);
    }
  }

  void TakeReadySteps() {
    for (; taken_ < ready_.size(); ++taken_) {
      const uint32_t i = ready_[taken_];
      if (std::exchange(steps_[i].done, true)) continue;
      const Step& step = rule_.query[i];
      if (emitter_ != nullptr) emitter_->BeginStep(i);
      if (emitter_ != nullptr) step.kind == Kind::kRow ? emitter_->LookUp(step, FlagsOf(i)) : emitter_->Evaluate(step);
      Learn(step.result, std::ranges::any_of(step.arguments, [&](Variable v) { return variables_[v].varies; }));
    }
  }

  // Whether a scan shares nothing with the match so far, and so makes a product; and the log of its rows a match.
  std::pair<int, double> CostOf(uint32_t i) {
    const Step& step = rule_.query[i];
    StepState& state = steps_[i];
    if (state.estimate == nullptr) state.estimate = &estimate_of_(step);
    ScanEstimate scan(*state.estimate, state.estimate->rows);
    bool connected = false;
    for (uint32_t column = 0; column <= step.arguments.size(); ++column) {
      const bool is_result = column == step.arguments.size();
      const Variable variable = is_result ? step.result : step.arguments[column];
      if (!variables_[variable].known) continue;
      connected |= variables_[variable].varies;
      const bool is_class = rule_.variables[variable] == Type::kClass;
      is_result ? scan.KnowResult(is_class, database_.TraitsOf(step.target) != nullptr)
                : scan.KnowArgument(column, is_class);
    }
    return {!connected && state.estimate->rows > 1, scan.log_rows()};
  }

  // The last that is left needs no estimate.
  std::optional<uint32_t> BestScan() {
    std::optional<uint32_t> best;
    std::optional<std::pair<int, double>> least;
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].done || rule_.query[i].kind != Kind::kRow) continue;
      if (best.has_value()) {
        if (!least.has_value()) least = CostOf(*best);
        const std::pair<int, double> cost = CostOf(i);
        if (cost >= least) continue;
        least = cost;
      }
      best = i;
    }
    return best;
  }

  void EmitScan(uint32_t i) {
    const Step& step = rule_.query[i];
    const uint32_t arity = step.arguments.size();
    egraph::Pattern pattern{.op = step.target, .arity = arity};
    const auto offer = [&](uint32_t column, Variable variable, bool varying) {
      const VariableState& state = variables_[variable];
      if (state.known && state.varies == varying && pattern.count < egraph::Pattern::kMostColumns) {
        pattern.columns[pattern.count++] = column;
      }
    };
    for (const bool varying : {true, false}) {
      offer(arity, step.result, varying);
      for (uint32_t column = 0; column < arity; ++column) offer(column, step.arguments[column], varying);
    }
    emitter_->BeginStep(i);
    emitter_->Scan(step, FlagsOf(i), pattern);
  }

  void Scan(uint32_t i) {
    if (emitter_ != nullptr) {
      EmitScan(i);
    } else {
      matches_ *= std::exp2(CostOf(i).second);
      work_ += matches_;
    }
    const Step& step = rule_.query[i];
    steps_[i].done = true;
    for (const Variable argument : step.arguments) Learn(argument, true);
    Learn(step.result, true);
  }

  const Rule& rule_;
  const Database& database_;
  EstimateOf estimate_of_;
  std::optional<uint32_t> seed_;
  Emitter* emitter_;
  double matches_ = 1;
  double work_ = 0;
  std::vector<StepState> steps_;
  std::vector<VariableState> variables_;
  // The steps whose arguments are known, and how many of them have been taken.
  std::vector<uint32_t> ready_;
  size_t taken_ = 0;
};

}  // namespace

absl::Status EmitQuery(const Rule& rule, const Database& database, EstimateOf estimate_of, std::optional<uint32_t> seed,
                       Emitter& emitter) {
  Planner planner(rule, database, estimate_of, seed, &emitter);
  const std::vector<uint32_t> calls = planner.Begin();
  if (seed.has_value() || calls.size() < 2 || rule.query.size() > kMostTriedSteps) return planner.Finish(seed);
  std::optional<uint32_t> first;
  double least_work = HUGE_VAL;
  for (const uint32_t call : calls) {
    Planner trial(rule, database, estimate_of, seed, nullptr);
    trial.Begin();
    if (!trial.Finish(call).ok() || trial.work() >= least_work) continue;
    first = call;
    least_work = trial.work();
  }
  return planner.Finish(first);
}

double EstimateWork(const Rule& rule, const Database& database, EstimateOf estimate_of, std::optional<uint32_t> seed) {
  Planner trial(rule, database, estimate_of, seed, nullptr);
  trial.Begin();
  return trial.Finish(seed).ok() ? trial.work() : HUGE_VAL;
}

}  // namespace knaster::rules
