// What the parts of a session share: the e-graph and its engine, the state, and the limits of the current call.
// A fault of the program comes back as an error of its Origin, and a limit as LimitMet.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/numeric/int128.h"
#include "server/egglog/run/contents.h"
#include "server/egglog/run/history.h"
#include "server/egglog/run/overtime.h"
#include "server/egglog/run/session.h"

namespace knaster::egglog {

// Costs and row counts are arrays by op.
inline constexpr uint64_t kMostOps = uint64_t{1} << 24;

class Runtime {
 public:
  // With `only_reads`, nothing may change the history's e-graph or state.
  Runtime(AnyDevice& device, History& history, OpNames& op_names, RuleCache* cache, bool only_reads)
      : device_(&device),
        history_(history),
        state_(history.state()),
        op_names_(op_names),
        cache_(cache),
        only_reads_(only_reads),
        engine_(rules::Engine::Open(device, history.egraph(), state_.database())) {}

  // Before the first change, and after an edit.
  absl::Status RestoreCongruence();

  // Starts a call, with a new outcome.
  void Begin(Options options);

  // Between two pieces of work: whether the request has been stopped.
  absl::Status Poll() const { return device_->PollStop(); }

  // After a limit has stopped the rules. The time that they took to stop is not taken from what follows.
  void BeginOvertime() { overtime_ = Overtime(options_.limits.deadline, options_.allowance); }

  // Between two iterations: moves to the options' next device, if there is one.
  absl::Status MoveIfOutgrown();

  // Gives the block's outputs. A session that only reads gets MustWrite if it lacks a term.
  absl::StatusOr<std::vector<Value>> Execute(const CompiledRule& block, const Origin& origin);
  absl::StatusOr<bool> Holds(const rules::Rule& query, const rules::Limits& limits);
  // For a command, which needs all of the first `most` matches, and fails when the overtime ends.
  absl::StatusOr<rules::Matches> Find(const rules::Rule& query, uint64_t most);

  // For any fault but kStep. A conflict between two values of a function is blamed on `origin`.
  absl::Status MergeError(const rules::Fault& fault, const Origin& origin) const;
  const Table& FunctionAt(uint32_t index) const;

  // The levels that are pushed.
  absl::uint128 depth() const;

  // An op that has no name and no rows.
  absl::StatusOr<uint32_t> UnusedOp();
  // The op with this name, which is new if there is none.
  absl::StatusOr<uint32_t> OpFor(std::string_view name);
  // For an op that a form gives by its number, so that no new name gets it.
  void KeepOp(uint32_t op) { op_bound_ = std::max(op_bound_, uint64_t{op} + 1); }
  absl::StatusOr<bool> HasRows(uint32_t op);
  absl::Status CheckOpsAreNamed();

  AnyDevice& device() { return *device_; }
  const egraph::EGraph& egraph() const { return history_.egraph(); }
  History& history() { return history_; }
  bool only_reads() const { return only_reads_; }
  rules::Engine& engine() { return *engine_; }
  State& state() { return state_; }
  // `pop` replaces it.
  Scope& scope() const { return *state_.contents().scope; }
  MemoryBudget& budget() { return state_.contents().budget; }
  const OpNames& op_names() const { return op_names_; }
  RuleCache* cache() { return cache_; }
  const Options& options() const { return options_; }
  const Overtime& overtime() const { return overtime_; }
  Outcome& outcome() { return outcome_; }

 private:
  AnyDevice* device_;
  History& history_;
  State& state_;
  OpNames& op_names_;
  RuleCache* cache_;
  const bool only_reads_;
  std::unique_ptr<rules::Engine> engine_;
  Options options_;
  Overtime overtime_;
  Outcome outcome_;
  // Above the ops of forms.
  uint64_t op_bound_ = 0;
};

// OK for Cut::kNone.
absl::Status StatusOf(rules::Cut cut);

// For a step of `compiled`, whose text is `origin`.
absl::Status StepError(const CompiledRule& compiled, uint32_t fault_point, const Origin& origin);

}  // namespace knaster::egglog
