#include "server/egglog/run/session.h"

#include <deque>

#include "base/status_macros.h"
#include "server/egglog/check/actions.h"
#include "server/egglog/check/form_reader.h"
#include "server/egglog/check/guards.h"
#include "server/egglog/check/rules.h"
#include "server/egglog/run/facts.h"
#include "server/egglog/run/interpreter.h"
#include "server/egglog/run/scheduler.h"

namespace knaster::egglog {
namespace {

constexpr std::string_view kMustWritePayload = "egglog/must-write";

class EngineSession final : public Session {
 public:
  EngineSession(AnyDevice& device, History& history, OpNames& op_names, RuleCache* cache)
      : runtime_(device, history, op_names, cache, /*only_reads=*/false) {}
  EngineSession(AnyDevice& device, const egraph::EGraph& egraph, const State& state, OpNames& op_names)
      : unused_history_(std::in_place, const_cast<egraph::EGraph&>(egraph), const_cast<State&>(state)),
        runtime_(device, *unused_history_, op_names, nullptr, /*only_reads=*/true) {}

  absl::Status RestoreCongruence() { return runtime_.RestoreCongruence(); }

  absl::StatusOr<Outcome> Run(const Program& program, const Options& options) override {
    runtime_.Begin(options);
    return OutcomeOf(RunProgram(runtime_, program));
  }

  absl::StatusOr<Outcome> Saturate(const Saturation& saturation, const Options& options) override {
    runtime_.Begin(options);
    return OutcomeOf(RunToEnd(saturation));
  }

  absl::StatusOr<std::vector<Value>> Add(const TermsForm& terms) override {
    runtime_.Begin({});
    KNASTER_ASSIGN_OR_RETURN(ReadForm form, Read(runtime_, terms));
    KNASTER_RETURN_IF_ERROR(ResolveOps(runtime_, form, NewNames::kAdded));
    Builder builder(runtime_.scope());
    ActionLowering lowering(form.tree, ActionLowering::Lookups::kAllowed, builder);
    for (const ItemId root : form.roots) {
      KNASTER_ASSIGN_OR_RETURN(const Variable value, lowering.Evaluate(root));
      builder.Effect(Step::Kind::kDefineGlobal, 0, {{value}});
      builder.rule().outputs.push_back(value);
    }
    for (const Action& action : form.syntax.actions) KNASTER_RETURN_IF_ERROR(lowering.Lower(action));
    return runtime_.Execute(builder.compiled(), form.tree.origin);
  }

  absl::Status AddFacts(FactColumns columns) override {
    runtime_.Begin({});
    return egglog::AddFacts(runtime_, std::move(columns));
  }

  absl::StatusOr<Found> GetFacts(std::string_view table) override { return egglog::GetFacts(runtime_, table); }

  absl::StatusOr<Found> Search(const QueryForm& query, uint64_t most, const rules::Limits& limits) override {
    KNASTER_ASSIGN_OR_RETURN(ReadForm form, Read(runtime_, query, {}));
    return Find(form, most, limits);
  }

  absl::StatusOr<Found> Search(const Source& facts, uint64_t most, const rules::Limits& limits) override {
    KNASTER_ASSIGN_OR_RETURN(ReadForm form, ReadFacts(runtime_, facts));
    return Find(form, most, limits);
  }

 private:
  absl::StatusOr<Outcome> OutcomeOf(const absl::Status& status) {
    Outcome outcome = std::move(runtime_.outcome());
    outcome.error = DiagnosticOf(status);
    if (const std::optional<StopReason> limit = LimitOf(status)) {
      outcome.stop_reason = *limit;
    } else if (!outcome.error.has_value()) {
      KNASTER_RETURN_IF_ERROR(status);
    }
    outcome.size = runtime_.engine().size();
    return outcome;
  }

  absl::Status RunToEnd(const Saturation& saturation) {
    RuleList rules;
    const Origin rulesets = {.file = "rulesets"};
    KNASTER_RETURN_IF_ERROR(rules.AddRulesets(runtime_.scope(), saturation.rulesets, rulesets, {}));
    GuardCheck guards(runtime_, saturation);
    std::deque<ActiveRule> own_rules;
    Reservation memory(runtime_.budget());
    for (const RuleForm& rule : saturation.rules) {
      KNASTER_RETURN_IF_ERROR(runtime_.device().PollStop());
      KNASTER_ASSIGN_OR_RETURN(ReadForm form, Read(runtime_, rule.query, rule.actions));
      if (!saturation.guards_passed) KNASTER_RETURN_IF_ERROR(guards.Check(form, GuardCheck::Use::kRule));
      KNASTER_RETURN_IF_ERROR(ResolveOps(runtime_, form, NewNames::kAdded));
      KNASTER_ASSIGN_OR_RETURN(auto compiled, CompileRule(runtime_, form.tree, form.syntax, IdentityOf(form)));
      KNASTER_RETURN_IF_ERROR(memory.Add(compiled->bytes()));
      rules.Add(own_rules.emplace_back(NamedRule{rule.name.empty() ? rule.query.field : rule.name,
                                                 KeptOrigin(form.tree.origin), std::move(compiled)}));
    }
    Builder goal(runtime_.scope());
    if (saturation.until.has_value()) {
      KNASTER_ASSIGN_OR_RETURN(ReadForm form, Read(runtime_, *saturation.until, {}));
      KNASTER_RETURN_IF_ERROR(guards.Check(form, GuardCheck::Use::kGoal));
      KNASTER_RETURN_IF_ERROR(ResolveOps(runtime_, form, NewNames::kUnmatched));
      KNASTER_RETURN_IF_ERROR(LowerQuery(form.tree, form.syntax.facts, Shadowing::kRefused, goal).status());
      goal.rule().matches_subsumed = true;
    }
    const Origin all_rules = {.file = "rules"};
    const std::string_view name = saturation.rulesets.size() == 1 ? saturation.rulesets[0] : std::string_view();
    const egglog::Run run = {rules, name, saturation.until.has_value() ? &goal.rule() : nullptr, all_rules, nullptr};
    for (bool changed = true; changed;) {
      KNASTER_ASSIGN_OR_RETURN(changed, RunOnce(runtime_, run));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Found> Find(ReadForm& form, uint64_t most, const rules::Limits& limits) {
    const Saturation no_rules;
    KNASTER_RETURN_IF_ERROR(GuardCheck(runtime_, no_rules).Check(form, GuardCheck::Use::kSearch));
    KNASTER_RETURN_IF_ERROR(ResolveOps(runtime_, form, NewNames::kUnmatched));
    Builder builder(runtime_.scope());
    KNASTER_ASSIGN_OR_RETURN(const Bindings bindings,
                             LowerQuery(form.tree, form.syntax.facts, Shadowing::kRefused, builder));
    Found found;
    const auto add_column = [&](std::string_view name, Variable variable) {
      // A fact has no class.
      if (runtime_.scope().sort(builder.SortAt(variable)).is_of_relation()) {
        builder.BeginQuery();
        variable = builder.Literal(Type::kUnit, 0, "");
      }
      const Sort& sort = runtime_.scope().sort(builder.SortAt(variable));
      found.columns.push_back({std::string(name), sort.name, sort.type});
      builder.rule().outputs.push_back(variable);
    };
    for (const Variable row : bindings.rows) add_column("", row);
    for (const auto& [name, variable] : bindings.names) add_column(name, variable);
    KNASTER_ASSIGN_OR_RETURN(found.matches, runtime_.engine().Search(builder.rule(), most, limits));
    return found;
  }

  std::optional<History> unused_history_;
  Runtime runtime_;
};

}  // namespace

absl::Status MustWrite() {
  absl::Status status = absl::InternalError("a program that only reads would change the e-graph");
  status.SetPayload(kMustWritePayload, absl::Cord());
  return status;
}

bool IsMustWrite(const absl::Status& status) { return status.GetPayload(kMustWritePayload).has_value(); }

absl::StatusOr<egraph::EGraph> WithFactsAsRows(AnyDevice& device, const egraph::EGraph& egraph, const State& state) {
  KNASTER_ASSIGN_OR_RETURN(egraph::EGraph copy, egraph::Clone(device, egraph));
  KNASTER_ASSIGN_OR_RETURN(rules::Database database, state.database().Clone());
  KeepJournalFor(device, copy, nullptr);
  std::vector<uint32_t> ops;
  ops.reserve(copy.facts.tables.size());
  for (const auto& [number, table] : copy.facts.tables) ops.push_back(table.schema.op);
  KNASTER_RETURN_IF_ERROR(rules::Engine::Open(device, copy, database)->MakeRowsOf(ops));
  copy.facts = {};
  FreeScratch(copy);
  return copy;
}

absl::StatusOr<std::unique_ptr<Session>> Session::Open(AnyDevice& device, History& history, OpNames& op_names,
                                                       RuleCache* cache) {
  auto session = std::make_unique<EngineSession>(device, history, op_names, cache);
  KNASTER_RETURN_IF_ERROR(session->RestoreCongruence());
  return session;
}

std::unique_ptr<Session> Session::OpenToRead(AnyDevice& device, const egraph::EGraph& egraph, const State& state,
                                             OpNames& op_names) {
  return std::make_unique<EngineSession>(device, egraph, state, op_names);
}

}  // namespace knaster::egglog
