#include "kernels/saturation/planner.h"

#include <cmath>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"

namespace knaster::saturation {
namespace {

using Kind = Step::Kind;

// No table keeps statistics of its columns. A known column is taken to raise its rows to one of these powers.
constexpr double kPowerOfClass = 0.2;
constexpr double kPowerOfChild = 0.5;
constexpr double kPowerOfLiteral = 0.75;

class Planner {
 public:
  Planner(const Rule& rule, const Scope& scope, const Tables& tables, std::optional<uint32_t> seed, Emitter& emitter)
      : rule_(rule),
        scope_(scope),
        tables_(tables),
        seed_(seed),
        emitter_(emitter),
        steps_(rule.query.size()),
        variables_(rule.variables.size()) {}

  absl::Status Run() {
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      const Step& step = rule_.query[i];
      steps_[i].unknown = step.arguments.size();
      for (const Variable argument : step.arguments) variables_[argument].readers.push_back(i);
      if (step.arguments.empty()) ready_.push_back(i);
    }
    TakeReadySteps();
    for (uint32_t scans = 0;; ++scans) {
      const std::optional<uint32_t> next = seed_ && !steps_[*seed_].done ? seed_ : BestScan();
      if (!next) return absl::OkStatus();
      if (scans == kMostScans) {
        return absl::ResourceExhaustedError(
            absl::StrCat("a query has more than ", kMostScans, " calls whose arguments it must search for"));
      }
      Scan(*next);
      TakeReadySteps();
    }
  }

 private:
  struct StepState {
    uint32_t unknown = 0;
    bool done = false;
    // Of its table's rows, once they are asked for.
    double log_rows = -1;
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
      if (step.kind == Kind::kRow) {
        emitter_.LookUp(step, FlagsOf(i));
      } else {
        emitter_.Evaluate(step);
      }
      Learn(step.result, std::ranges::any_of(step.arguments, [&](Variable v) { return variables_[v].varies; }));
    }
  }

  // Lower is better. A scan that shares nothing with the match so far makes a product, and so comes last.
  std::pair<int, double> CostOf(uint32_t i) {
    const Step& step = rule_.query[i];
    if (steps_[i].log_rows < 0) steps_[i].log_rows = std::log2(Max<double>(tables_.rows_of(step), 1));
    double power = 1;
    bool connected = false;
    const auto weigh = [&](Variable variable, double power_of_class) {
      if (!variables_[variable].known) return;
      power *= rule_.variables[variable] == Type::kClass ? power_of_class : kPowerOfLiteral;
      connected |= variables_[variable].varies;
    };
    for (const Variable argument : step.arguments) weigh(argument, kPowerOfChild);
    weigh(step.result, scope_.functions.contains(step.target) ? kPowerOfChild : kPowerOfClass);
    return {!connected && steps_[i].log_rows > 0, steps_[i].log_rows * power};
  }

  std::optional<uint32_t> BestScan() {
    std::optional<uint32_t> best;
    std::pair<int, double> least;
    for (uint32_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].done || rule_.query[i].kind != Kind::kRow) continue;
      const std::pair<int, double> cost = CostOf(i);
      if (best && cost >= least) continue;
      best = i;
      least = cost;
    }
    return best;
  }

  void Scan(uint32_t i) {
    const Step& step = rule_.query[i];
    const uint32_t arity = step.arguments.size();
    Pattern pattern{.table = Pack(step.target, arity)};
    const auto offer = [&](uint32_t column, Variable variable, bool varying) {
      const VariableState& state = variables_[variable];
      if (state.known && state.varies == varying && pattern.count < Pattern::kMostColumns) {
        pattern.columns[pattern.count++] = column;
      }
    };
    for (const bool varying : {true, false}) {
      offer(arity, step.result, varying);
      for (uint32_t column = 0; column < arity; ++column) offer(column, step.arguments[column], varying);
    }
    const std::span columns(pattern.columns, pattern.count);
    emitter_.Scan(step, FlagsOf(i), tables_.number_of(pattern), columns);
    steps_[i].done = true;
    for (const Variable argument : step.arguments) Learn(argument, true);
    Learn(step.result, true);
  }

  const Rule& rule_;
  const Scope& scope_;
  const Tables& tables_;
  std::optional<uint32_t> seed_;
  Emitter& emitter_;
  std::vector<StepState> steps_;
  std::vector<VariableState> variables_;
  // The steps whose arguments are known, and how many of them have been taken.
  std::vector<uint32_t> ready_;
  size_t taken_ = 0;
};

}  // namespace

absl::Status EmitQuery(const Rule& rule, const Scope& scope, const Tables& tables, std::optional<uint32_t> seed,
                       Emitter& emitter) {
  return Planner(rule, scope, tables, seed, emitter).Run();
}

}  // namespace knaster::saturation
