// One request's work on an e-graph, in the language of docs/saturation.md. It belongs to one thread.
//
// A session changes the e-graph, its state and its op names in place. After a limit they are consistent. After any
// error the caller must roll their history back, or discard them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kernels/rules/engine.h"
#include "server/egglog/run/state.h"
#include "server/egglog/syntax/forms.h"
#include "server/egglog/syntax/source.h"

namespace knaster::egglog {

// The e-graph's op names. A table's op is the one with its name, which stays when `pop` forgets the table.
class OpNames {
 public:
  virtual ~OpNames() = default;
  virtual std::optional<uint32_t> OpOf(std::string_view name) const = 0;
  virtual std::optional<std::string> NameOf(uint32_t op) const = 0;
  // One more than the greatest op with a name. Every op below it has one.
  virtual uint64_t Bound() const = 0;
  virtual absl::Status Add(uint32_t op, std::string_view name) = 0;
};

struct CompiledRule;
struct NamedRule;

// Compiled rules, by a digest of the rule and of the declarations before it.
class RuleCache {
 public:
  virtual ~RuleCache() = default;
  // Null when it is not there.
  virtual std::shared_ptr<const CompiledRule> Find(const std::string& digest) = 0;
  virtual void Insert(const std::string& digest, std::shared_ptr<const CompiledRule> rule, uint64_t bytes) = 0;
};

struct Program {
  std::vector<Source> sources;
  // The contents of the files that `input` names, by the name as the program spells it.
  absl::flat_hash_map<std::string, std::string> inputs;
};

struct Output {
  // Empty for what egglog prints. Otherwise as the program spells it.
  std::string_view file;
  // Whether the file is emptied first. Long text comes in pieces, of which only the first may say so.
  bool replace = false;
  std::string_view text;
};

struct RuleProgress {
  std::string_view name;
  const rules::RuleReport& report;
  const NamedRule& rule;
};

// A step of a plan as users see it.
struct SpelledStep {
  std::string text;
  rules::StepReport report;
};

// The steps of one fact are taken together, and the literals that let everything through are left out.
std::vector<SpelledStep> SpellSteps(const NamedRule& rule, const rules::PassReport& pass);

struct IterationReport {
  // From 1, within the session.
  uint64_t iteration = 0;
  std::string_view ruleset;
  rules::Size size;
  bool changed = false;
  absl::Duration match_time;
  absl::Duration merge_time;
  absl::Duration rebuild_time;
  std::vector<RuleProgress> rules;
};

struct Options {
  rules::Limits limits;
  // How long checks and extractions may go on after `limits.deadline` has stopped the rules. See overtime.h.
  absl::Duration allowance = absl::InfiniteDuration();
  // Of all schedules together.
  uint64_t iterations = UINT64_MAX;
  std::optional<rules::BackOff> back_off;
  // Whether the reports have each rule's plan.
  bool explains = false;
  // A CPU, whose threads read the files of `input`. Without one the session's thread does.
  Backend* host = nullptr;
  // Any may be empty. An error from one ends the work, and is returned.
  std::function<absl::Status(const Output&)> on_output;
  std::function<absl::Status(const IterationReport&)> on_progress;
  // Is asked before each iteration, with the rows of the e-graph. A session on the CPU goes on with the device that
  // this returns, unless that is null.
  std::function<absl::StatusOr<AnyDevice*>(uint64_t)> next_device;
};

enum class StopReason : uint8_t {
  // A program ran to its end, and its last iteration, if any, changed something.
  kFinished,
  // The last iteration changed nothing.
  kSaturated,
  // The facts of the last :until held.
  kGoalReached,
  // A limit ends a schedule and skips the later ones. A program's other commands still run.
  kIterationLimit,
  kRowLimit,
  kMemoryLimit,
  kTimeLimit,
};

struct Outcome {
  // What the program or the rules did wrong. Output before it has been delivered.
  std::optional<Diagnostic> error;
  StopReason stop_reason = StopReason::kFinished;
  // The command that met a limit.
  std::optional<Location> stopped_at;
  uint64_t iterations = 0;
  rules::Size size;
  uint64_t rules_compiled = 0;
  uint64_t rules_from_cache = 0;
};

struct Saturation {
  // Used for this call alone.
  std::vector<RuleForm> rules;
  // Declared by programs, where "" is the default one. They run together with `rules`.
  std::vector<std::string> rulesets;
  std::optional<QueryForm> until;

  // For a batch, whose guards are checked once. This visits the terms of all its problems, and may be empty.
  std::function<void(absl::FunctionRef<void(const TermsForm&)>)> for_each_problem;
  // Whether the guards of `rules` have passed in such a call.
  bool guards_passed = false;
};

struct Column {
  // Empty for the value of a fact.
  std::string variable;
  std::string sort;
  egraph::Type type = egraph::Type::kClass;
};

struct Found {
  // The value of each fact that is a table's call and no equation, and then the variables in order of appearance.
  std::vector<Column> columns;
  rules::Matches matches;
};

struct FactColumns {
  std::string_view table;
  std::vector<egraph::Type> types;
  uint64_t rows = 0;
  // Column by column: a literal's bits, a class's id, or a place in `strings`.
  Buffer<uint64_t> values;
  std::vector<std::string_view> strings;
};

struct Value {
  egraph::Type type = egraph::Type::kClass;
  // The id of a class's representative, or a literal's bits.
  uint64_t bits = 0;
};

// Whether it has nothing but checks, extractions and prints.
bool OnlyAsks(const Program& program, MemoryBudget& budget);

absl::Status MustWrite();
bool IsMustWrite(const absl::Status& status);

// A copy in which every fact is a row with a class, and its numbers and strings are literals. The other classes keep
// their ids, and the same e-graph always gives the same copy.
absl::StatusOr<egraph::EGraph> WithFactsAsRows(AnyDevice& device, const egraph::EGraph& egraph, const State& state);

class History;

class Session {
 public:
  // Restores congruence, which also ends an edit. The arguments must outlive the session, and `cache` may be null.
  static absl::StatusOr<std::unique_ptr<Session>> Open(AnyDevice& device, History& history, OpNames& op_names,
                                                       RuleCache* cache);

  // For searches, and for programs that only ask. Any number may share a congruent e-graph. A program that needs a
  // term that is missing ends with MustWrite, before any output.
  static std::unique_ptr<Session> OpenToRead(AnyDevice& device, const egraph::EGraph& egraph, const State& state,
                                             OpNames& op_names);
  virtual ~Session() = default;

  // A constructor whose name is an op with uploaded rows stands for those rows, and may have only declared sorts.
  // FAILED_PRECONDITION if an uploaded op has no name.
  virtual absl::StatusOr<Outcome> Run(const Program& program, const Options& options) = 0;

  // Iterates until nothing changes, the goal holds, or a limit is met. In a plain state, an unknown name is a new op.
  virtual absl::StatusOr<Outcome> Saturate(const Saturation& saturation, const Options& options) = 0;

  // Inserts terms, runs the actions, makes the roots the e-graph's next roots, and gives the value of each.
  virtual absl::StatusOr<std::vector<Value>> Add(const TermsForm& terms) = 0;

  // Adds rows to a declared table, or sets a function's.
  virtual absl::Status AddFacts(FactColumns columns) = 0;
  // The rows of a declared table, as the matches of a search.
  virtual absl::StatusOr<Found> GetFacts(std::string_view table) = 0;

  // The first `most` matches. They add no row, class or name. The text is one or more facts.
  virtual absl::StatusOr<Found> Search(const QueryForm& query, uint64_t most, const rules::Limits& limits) = 0;
  virtual absl::StatusOr<Found> Search(const Source& facts, uint64_t most, const rules::Limits& limits) = 0;
};

}  // namespace knaster::egglog
