// Runs rules on an e-graph, as docs/saturation.md defines it. An engine belongs to one thread and one device.
//
// It changes the e-graph in place, through the journal. After a fault or a limit the e-graph is congruent and usable.
// After any other error it must be undone to a mark, or discarded.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "kernels/rules/database.h"

namespace knaster::rules {

class Plans;

// What a rule has seen of one e-graph.
struct RuleClock {
  Epoch last_run = egraph::kNever;
  // For the back-off scheduler: the bans so far, and the iterations that are left of the current one.
  uint32_t bans = 0;
  uint64_t banned_for = 0;
};

// A copy starts without plans, since the e-graphs may go on in different threads.
struct KeptPlans {
  KeptPlans() = default;
  KeptPlans(const KeptPlans& /*other*/) {}
  KeptPlans(KeptPlans&&) noexcept = default;
  KeptPlans& operator=(KeptPlans other) noexcept {
    kept = std::move(other.kept);
    return *this;
  }
  ~KeptPlans() = default;

  std::shared_ptr<Plans> kept;
};

struct RuleState {
  std::shared_ptr<const Rule> rule;
  RuleClock clock;
  KeptPlans plans;
};

// A rule with more than `match_limit` new matches sits out for `ban_length` iterations. Each ban doubles both.
struct BackOff {
  uint64_t match_limit = 1000;
  uint64_t ban_length = 5;
};

struct Limits {
  bool IsLate() const { return deadline != absl::InfiniteFuture() && absl::Now() >= deadline; }

  // Counted as in Size, but with the duplicates that an iteration makes before it restores congruence.
  uint64_t rows = UINT64_MAX;
  // Device memory: the e-graph and the engine's scratch.
  uint64_t bytes = UINT64_MAX;
  absl::Time deadline = absl::InfiniteFuture();
};

enum class Cut : uint8_t { kNone, kRows, kMemory, kTime };

// What a program did wrong at run time.
struct Fault {
  enum class Kind : uint8_t {
    // A step of actions: a panic, a primitive that failed, or a function's missing row.
    kStep,
    // The same within the merge of function `index`.
    kMergeStep,
    // Function `index` has no merge, and got two values for one row.
    kConflict,
  };

  Kind kind;
  // Into Database::functions or, for kStep, into the rules of the iteration.
  uint32_t index = 0;
  uint32_t point = 0;
};

// Literals are left out of both. A fact counts as a row, and has no class.
struct Size {
  uint64_t rows = 0;
  uint64_t classes = 0;
};

// What one step of a query has got and let through.
struct StepReport {
  enum class Way : uint8_t {
    // Each row of the table is a candidate, or each that an index has for what is known.
    kScan,
    kIndex,
    // The same where it has fewer than its rivals.
    kFewest,
    // For the rest, the candidates are partial matches. It must have a row for them: the one with all their arguments,
    // any, or one that a later step takes.
    kLookUp,
    kExists,
    kLookAhead,
    // A literal, a global or a primitive.
    kTest,
    // The table is empty, so nothing was tried.
    kEmpty,
  };

  // Its place in the query. For a list that an earlier pass has made, it is kNone and `list` is that one's number.
  uint32_t step = kNone;
  uint32_t list = 0;
  Way way = Way::kTest;
  // It takes only the rows that are new to the rule.
  bool is_new = false;
  uint64_t candidates = 0;
  uint64_t passed = 0;
};

struct PassReport {
  // From 1, the number of the list that it makes for later passes. 0 if it finds matches.
  uint32_t list = 0;
  // It cost more than it was to, and another plan has taken over.
  bool is_given_up = false;
  std::vector<StepReport> steps;
};

struct RuleReport {
  // Matches that differ only in variables that no action uses may count as one.
  uint64_t matches = 0;
  // The candidates of its scans.
  uint64_t examined = 0;
  // Only if the engine explains.
  std::vector<PassReport> plan;
  uint32_t lists = 0;
  // Rules share launches, so this is the time of matching and applying, divided by the rows that each examined.
  absl::Duration time;
  bool banned = false;
};

struct Iteration {
  // False when the rules have saturated. As in egglog, a deletion alone is no change. A ban is one.
  bool changed = false;
  // An iteration that is cut, or has a fault in a rule, keeps its new rows and as a rule its unions. Its sets,
  // subsumptions and deletions are left to the next, which sees the same matches again.
  Cut cut = Cut::kNone;
  std::optional<Fault> fault;
  // One for each rule.
  std::vector<RuleReport> rules;
  absl::Duration match_time;
  absl::Duration merge_time;
  absl::Duration rebuild_time;
};

// A value is the id of a class's representative, or a literal's bits.
struct Executed {
  // One for each of the block's outputs, unless there is a fault.
  std::vector<uint64_t> values;
  std::optional<Fault> fault;
};

struct Matches {
  uint64_t count = 0;
  // For each match, a value for each of the rule's outputs.
  Buffer<uint64_t> values;
  // Only kTime or kMemory. There may then be more matches.
  Cut cut = Cut::kNone;
  // What the numbers of strings stand for. Valid until the e-graph changes.
  std::unique_ptr<Strings> strings;
};

// The columns that are wide from the start, in the fact table of a relation or of a function that is in the database.
// Empty if it cannot have one.
std::optional<uint32_t> WideColumnsOf(const egraph::FactSchema& schema, const Database& database);

// The fact tables that the rule's actions can only work on as rows: they subsume one, or use the class of a relation's.
std::vector<uint32_t> TablesNeedingRows(const Rule& rule, const egraph::FactStore& facts);

class Engine {
 public:
  // The arguments must outlive the engine. Between its calls they may be edited, undone or compacted. Any number of
  // engines may use Evaluate, Search and CountRows on one congruent e-graph at once, since those change nothing.
  static std::unique_ptr<Engine> Open(AnyDevice& device, egraph::EGraph& egraph, Database& database);
  virtual ~Engine() = default;

  // Comes before the first change, and ends an edit: collapses equal rows, merges their values, and refreshes.
  virtual absl::StatusOr<std::optional<Fault>> RestoreCongruence() = 0;

  // Makes the op a fact table (egraph/facts/table.h), if it can be one. It must have no rows, and a function must be in
  // the database.
  virtual void DeclareFacts(egraph::FactSchema schema) = 0;

  // Turns the facts of these tables into rows, for good. Actions do that themselves where they need to.
  virtual absl::Status MakeRowsOf(std::span<const uint32_t> ops) = 0;

  // Adds a row or a fact for each tuple, or sets a function in their order, and restores congruence. The tuples have
  // the bits of literals, and the places of leaders.
  virtual absl::StatusOr<std::optional<Fault>> Load(const egraph::FactSchema& schema, egraph::TupleList tuples) = 0;

  // Runs the actions of a rule without a query, once, and restores congruence. The time follows the block and not the
  // e-graph, but each call waits for the device, so join what can be joined. Functions are read as they were before
  // the block. The steps before a fault take effect.
  virtual absl::StatusOr<Executed> Execute(const Rule& block) = 0;

  // The same for a block that has only terms. Empty if it would have to add a row or a string.
  virtual absl::StatusOr<std::optional<Executed>> Evaluate(const Rule& block) = 0;

  // Matches every rule against the e-graph as it stands, applies all matches, and restores congruence. A rule that is
  // listed several times applies its matches as often.
  virtual absl::StatusOr<Iteration> Iterate(std::span<RuleState* const> rules, const Limits& limits,
                                            const std::optional<BackOff>& back_off) = 0;

  // Whether iterations report each rule's plan, which takes some time.
  virtual void Explain(bool explains) = 0;

  // The first `most` matches of a query, in a fixed order. It changes no row and no class. No output may be the result
  // of a call of a relation that has facts.
  virtual absl::StatusOr<Matches> Search(const Rule& rule, uint64_t most, const Limits& limits) = 0;

  // How many rows each op has, subsumed ones included.
  virtual absl::StatusOr<std::vector<uint64_t>> CountRows(std::span<const uint32_t> ops) = 0;

  virtual Size size() const = 0;

  // After the e-graph has moved to `device`. No later result differs for it.
  virtual void MoveTo(AnyDevice& device) = 0;
};

}  // namespace knaster::rules
