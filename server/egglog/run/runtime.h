// What the parts of a session share: the e-graph and its engine, the state, and the limits of the current call.
// A fault of the program comes back as an error of its Origin, and a limit as LimitMet.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/numeric/int128.h"
#include "server/egglog/run/contents.h"
#include "server/egglog/run/overtime.h"
#include "server/egglog/run/session.h"

namespace knaster::egglog {

// Costs and row counts are arrays by op.
inline constexpr uint64_t kMostOps = uint64_t{1} << 24;

class Runtime {
 public:
  Runtime(AnyDevice& device, egraph::EGraph& egraph, State& state, OpNames& op_names, RuleCache* cache)
      : device_(&device), egraph_(egraph), state_(state), op_names_(op_names), cache_(cache) {}

  // Before anything else.
  absl::Status OpenEngine();

  // Starts a call, with a new outcome.
  void Begin(Options options);

  // Between two pieces of work: whether the request has been stopped.
  absl::Status Poll() const { return device_->PollStop(); }

  // After a limit has stopped the rules. The time that they took to stop is not taken from what follows.
  void BeginOvertime() { overtime_ = Overtime(options_.limits.deadline, options_.allowance); }

  // Between two iterations: moves to the options' next device, if there is one.
  absl::Status MoveIfOutgrown();

  // Gives the block's outputs.
  absl::StatusOr<std::vector<Value>> Execute(const CompiledRule& block, const Origin& origin);
  absl::StatusOr<bool> Holds(const rules::Rule& query, const rules::Limits& limits);
  // For a command, which needs all of the first `most` matches, and fails when the overtime ends.
  absl::StatusOr<rules::Matches> Find(const rules::Rule& query, uint64_t most);

  // For any fault but kStep. A conflict between two values of a function is blamed on `origin`.
  absl::Status MergeError(const rules::Fault& fault, const Origin& origin) const;
  const Table& FunctionAt(uint32_t index) const;

  absl::Status Push(uint64_t levels);
  // False if there are fewer levels, which are then all popped.
  absl::StatusOr<bool> Pop(uint64_t levels);
  // The levels that are pushed.
  absl::uint128 depth() const;

  // An op that has no name and no rows.
  absl::StatusOr<uint32_t> UnusedOp();
  // The op with this name, which is new if there is none.
  absl::StatusOr<uint32_t> OpFor(std::string_view name);
  // For an op that a form gives by its number, so that no new name gets it.
  void KeepOp(uint32_t op) { op_bound_ = std::max(op_bound_, uint64_t{op} + 1); }
  // For an op that is no table.
  absl::StatusOr<bool> HasUploadedRows(uint32_t op);
  absl::Status CheckOpsAreNamed();

  AnyDevice& device() { return *device_; }
  const egraph::EGraph& egraph() const { return egraph_; }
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
  absl::StatusOr<std::span<const uint64_t>> RowCounts();

  AnyDevice* device_;
  egraph::EGraph& egraph_;
  State& state_;
  OpNames& op_names_;
  RuleCache* cache_;
  std::unique_ptr<rules::Engine> engine_;
  Options options_;
  Overtime overtime_;
  Outcome outcome_;
  // Above the ops of forms, and once it is complete above those with names or rows.
  uint64_t op_bound_ = 0;
  bool op_bound_complete_ = false;
  // By op. Only the counts of ops that are no tables stay right, and only until the engine is replaced.
  std::optional<std::vector<uint64_t>> row_counts_;
};

// OK for Cut::kNone.
absl::Status StatusOf(rules::Cut cut);

// For a step of `compiled`, whose text is `origin`.
absl::Status StepError(const CompiledRule& compiled, uint32_t site, const Origin& origin);

}  // namespace knaster::egglog
