#include "server/egglog/run/interpreter.h"

#include "absl/functional/overload.h"
#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/egglog/check/claims.h"
#include "server/egglog/check/declarations.h"
#include "server/egglog/check/queries.h"
#include "server/egglog/check/rules.h"
#include "server/egglog/run/batch.h"
#include "server/egglog/run/facts.h"
#include "server/egglog/run/printing.h"
#include "server/egglog/run/scheduler.h"
#include "server/egglog/syntax/parser.h"
#include "server/egglog/syntax/reader.h"

namespace knaster::egglog {
namespace {

// Only one command's tree is held at a time, so a program is read once to check it and once to run it.
absl::Status ForEachCommand(MemoryBudget& budget, const Program& program,
                            absl::FunctionRef<absl::Status(const Tree&, const Command&)> visit) {
  Tree tree;
  for (const Source& source : program.sources) {
    KNASTER_ASSIGN_OR_RETURN(Reader reader, Reader::Open(source, budget));
    for (;;) {
      KNASTER_ASSIGN_OR_RETURN(const bool more, reader.Next(tree));
      if (!more) break;
      KNASTER_ASSIGN_OR_RETURN(const Command command, ParseCommand(tree));
      KNASTER_RETURN_IF_ERROR(visit(tree, command));
    }
  }
  return absl::OkStatus();
}

bool FailedAtRunTime(const absl::Status& status) {
  return absl::IsFailedPrecondition(status) && DiagnosticOf(status).has_value();
}

absl::Status UnexpectedSuccess(const Tree& tree) {
  return tree.Failed(tree.root(), "the command was expected to fail, but it succeeded");
}

std::string_view NameOfLimit(StopReason reason) {
  if (reason == StopReason::kIterationLimit) return "iteration";
  if (reason == StopReason::kRowLimit) return "row";
  return reason == StopReason::kMemoryLimit ? "memory" : "time";
}

class Interpreter {
 public:
  Interpreter(Runtime& runtime, const Program& program) : runtime_(runtime), program_(program), batch_(runtime) {}

  absl::Status RunAll() {
    absl::Status status = ForEachCommand(runtime_.budget(), program_, [&](const Tree& tree, const Command& command) {
      current_ = tree.origin;
      KNASTER_RETURN_IF_ERROR(runtime_.Poll());
      return command.fails == 0 ? Perform(tree, command) : ExpectFailure(tree, command);
    });
    // The actions that are waiting came first, so their error does too.
    if (status.ok() || DiagnosticOf(status).has_value()) {
      if (absl::Status waiting = batch_.Flush(); !waiting.ok()) status = std::move(waiting);
    }
    if (status.ok()) return limit_;
    if (Overtime::RanOut(status)) return current_.Exhausted(status.message());
    if (!absl::IsResourceExhausted(status) && !absl::IsInvalidArgument(status)) return status;
    if (DiagnosticOf(status).has_value()) return status;
    return Diagnostic{status.code(), std::string(status.message()), current_.location(), ""}.ToStatus();
  }

 private:
  absl::Status Perform(const Tree& tree, const Command& command) {
    return std::visit([&](const auto& body) { return Do(tree, body); }, command.body);
  }

  absl::Status ExpectFailure(const Tree& tree, Command command) {
    KNASTER_RETURN_IF_ERROR(batch_.Flush());
    if (const auto* check = std::get_if<Check>(&command.body)) return Verify(tree, *check, command.fails);
    // A `let` that is to fail defines nothing.
    if (auto* action = std::get_if<Action>(&command.body);
        action != nullptr && action->kind == Action::Kind::kLet && command.fails % 2 == 1) {
      *action = {Action::Kind::kInsert, action->span, action->value};
    }
    absl::Status status = Perform(tree, command);
    if (status.ok()) status = batch_.Flush();
    if (!status.ok() && !FailedAtRunTime(status)) return status;
    const bool is_to_fail = command.fails % 2 == 1;
    if (is_to_fail && !limit_.ok() && std::holds_alternative<Schedule>(command.body)) return Unproved(tree);
    if (status.ok() == is_to_fail) return UnexpectedSuccess(tree);
    const bool evaluates = std::holds_alternative<Action>(command.body) ||
                           std::holds_alternative<Extract>(command.body) ||
                           std::holds_alternative<WriteOutput>(command.body);
    if (!is_to_fail || !evaluates || !unfinished_.has_value()) return absl::OkStatus();
    return copied_.has_value() || MentionsEGraph(runtime_.scope(), tree) ? Unproved(tree) : absl::OkStatus();
  }

  // A check within so many `fail`s. It passes only if the rules that a limit has stopped could not change its answer.
  absl::Status Verify(const Tree& tree, const Check& check, uint32_t fails) {
    const Scope& scope = runtime_.scope();
    Builder builder(scope);
    KNASTER_RETURN_IF_ERROR(LowerQuery(tree, check.facts, Shadowing::kRefused, builder).status());
    rules::Rule& query = builder.rule();
    query.matches_subsumed = true;
    KNASTER_ASSIGN_OR_RETURN(const rules::Matches matches, runtime_.Find(query, 1));
    const bool holds = matches.count > 0;
    if (holds != (fails % 2 == 0)) {
      if (fails > 0) return UnexpectedSuccess(tree);
      return tree.Failed(tree.root(), unfinished_.has_value() ? "the check failed, after a limit stopped the rules"
                                                              : "the check failed");
    }
    if (!unfinished_.has_value()) return absl::OkStatus();
    if (copied_.has_value()) return Unproved(tree);
    return (holds ? MayLoseMatches(scope, query) : MayGainMatches(scope, query)) ? Unproved(tree) : absl::OkStatus();
  }

  absl::Status Unproved(const Tree& tree) const {
    return tree.Failed(tree.root(), absl::StrCat("the ", NameOfLimit(LimitOf(limit_).value_or(StopReason::kTimeLimit)),
                                                 " limit stopped the rules, and left this claim unproved"));
  }

  absl::Status Do(const Tree& tree, const Action& action) {
    if (unfinished_.has_value() && !copied_.has_value() && CopiesUnsettledValue(runtime_.scope(), tree, action)) {
      copied_ = runtime_.depth();
    }
    return batch_.Add(tree, action);
  }

  // Declarations do not look at the e-graph, so actions may go on waiting.
  absl::Status Do(const Tree& tree, const DeclareTypes& types) { return Declare(runtime_, tree, types); }
  absl::Status Do(const Tree& tree, const DeclareRuleset& ruleset) { return Declare(runtime_.scope(), tree, ruleset); }
  absl::Status Do(const Tree& tree, const DeclareRules& rules) { return Declare(runtime_, tree, rules); }

  template <typename Body>
  absl::Status Do(const Tree& tree, const Body& body) {
    KNASTER_RETURN_IF_ERROR(batch_.Flush());
    return AfterActions(tree, body);
  }

  template <typename Printing>
  absl::Status AfterActions(const Tree& tree, const Printing& printing) {
    return Print(runtime_, tree, printing);
  }

  absl::Status AfterActions(const Tree& tree, const Schedule& schedule) {
    if (limit_.ok()) {
      absl::Status status = RunSchedule(runtime_, tree, schedule);
      if (!LimitOf(status).has_value()) return status;
      limit_ = std::move(status);
      runtime_.outcome().stopped_at = current_.location();
      runtime_.BeginOvertime();
    }
    if (!unfinished_.has_value()) unfinished_ = runtime_.depth();
    return absl::OkStatus();
  }

  absl::Status AfterActions(const Tree& tree, const Check& check) { return Verify(tree, check, 0); }

  absl::Status AfterActions(const Tree& /*tree*/, const Push& push) {
    return runtime_.history().Push(runtime_.device(), push.levels);
  }

  absl::Status AfterActions(const Tree& tree, const Pop& pop) {
    KNASTER_ASSIGN_OR_RETURN(const bool enough, runtime_.history().Pop(runtime_.device(), pop.levels));
    if (runtime_.depth() < unfinished_) unfinished_.reset();
    if (runtime_.depth() < copied_) copied_.reset();
    return enough ? absl::OkStatus() : tree.Failed(tree.root(), "there are more pops than pushes");
  }

  absl::Status AfterActions(const Tree& tree, const ReadInput& input) {
    const Scope& scope = runtime_.scope();
    KNASTER_ASSIGN_OR_RETURN(const Table* table, TableNamed(scope, tree, input.table));
    if (std::ranges::count(scope.SchemaOf(*table).types, Type::kClass) > 0) {
      return tree.Failed(input.table, "a file cannot give values of a declared sort");
    }
    const auto found = program_.inputs.find(tree[input.file].text);
    if (found == program_.inputs.end()) return tree.Failed(input.file, "this file was not sent with the program");
    KNASTER_ASSIGN_OR_RETURN(const Origin file, CheckedText(found->first, 1, 1, found->second));
    return LoadFile(runtime_, tree.origin, *table, file);
  }

  Runtime& runtime_;
  const Program& program_;
  Batch batch_;
  Origin current_;
  // The limit that has ended all schedules.
  absl::Status limit_;
  // While the e-graph lacks the work of a schedule: how many levels were pushed when that was cut or skipped.
  std::optional<absl::uint128> unfinished_;
  // The same for the first action since then that copied a value which the schedule might have changed. Where the copy
  // goes is not followed, so every later claim is in doubt.
  std::optional<absl::uint128> copied_;
};

}  // namespace

bool OnlyAsks(const Program& program, MemoryBudget& budget) {
  const auto asks = absl::Overload{[](const Check&) { return true; },         [](const Extract&) { return true; },
                                   [](const WriteOutput&) { return true; },   [](const PrintSize&) { return true; },
                                   [](const PrintFunction&) { return true; }, [](const PrintStats&) { return true; },
                                   [](const auto&) { return false; }};
  return ForEachCommand(budget, program,
                        [&](const Tree&, const Command& command) {
                          return std::visit(asks, command.body) ? absl::OkStatus() : MustWrite();
                        })
      .ok();
}

absl::Status RunProgram(Runtime& runtime, const Program& program) {
  KNASTER_RETURN_IF_ERROR(ForEachCommand(runtime.budget(), program, [&](const Tree& tree, const Command& command) {
    return runtime.only_reads() && WouldAddTerm(runtime, tree, command) ? MustWrite() : runtime.device().PollStop();
  }));
  if (runtime.state().plain()) KNASTER_RETURN_IF_ERROR(runtime.CheckOpsAreNamed());
  return Interpreter(runtime, program).RunAll();
}

}  // namespace knaster::egglog
