#include "server/egglog/run/runtime.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "server/text/quote.h"

namespace knaster::egglog {
namespace {

using rules::Fault;

absl::Status CheckOpBound(uint64_t bound) {
  if (bound <= kMostOps) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("egglog and ops by name need op numbers below ", kMostOps, ", but would use op ", bound - 1));
}

}  // namespace

absl::Status StatusOf(rules::Cut cut) {
  switch (cut) {
    case rules::Cut::kRows:
      return LimitMet(StopReason::kRowLimit);
    case rules::Cut::kMemory:
      return LimitMet(StopReason::kMemoryLimit);
    case rules::Cut::kTime:
      return LimitMet(StopReason::kTimeLimit);
    case rules::Cut::kNone:
      break;
  }
  return absl::OkStatus();
}

absl::Status StepError(const CompiledRule& compiled, uint32_t site, const Origin& origin) {
  return origin.Failed(compiled.sites.at(site).span, compiled.sites.at(site).message);
}

absl::Status Runtime::OpenEngine() {
  row_counts_.reset();
  KNASTER_ASSIGN_OR_RETURN(engine_, rules::Engine::Open(*device_, egraph_, state_.database()));
  return absl::OkStatus();
}

void Runtime::Begin(Options options) {
  options_ = std::move(options);
  BeginOvertime();
  outcome_ = {};
  row_counts_.reset();
}

absl::Status Runtime::MoveIfOutgrown() {
  if (!options_.next_device) return absl::OkStatus();
  KNASTER_ASSIGN_OR_RETURN(AnyDevice* const next, options_.next_device(engine_->size().rows));
  if (next == nullptr) return absl::OkStatus();
  // The image shares what was pushed, and stays where it is.
  for (auto& [saved, levels] : state_.contents().stack) {
    KNASTER_ASSIGN_OR_RETURN(Snapshot own, TakeSnapshot(*device_, *saved->scope, saved->database, saved->egraph));
    TakeOver(*next, own.egraph, own.database);
    saved = std::make_shared<Snapshot>(std::move(own));
  }
  device_ = next;
  return engine_->MoveTo(*next);
}

absl::StatusOr<std::vector<Value>> Runtime::Execute(const CompiledRule& block, const Origin& origin) {
  KNASTER_ASSIGN_OR_RETURN(const rules::Executed executed, engine_->Execute(block.rule));
  if (const std::optional<Fault>& fault = executed.fault) {
    return fault->kind == Fault::Kind::kStep ? StepError(block, fault->site, origin) : MergeError(*fault, origin);
  }
  std::vector<Value> values;
  values.reserve(executed.values.size());
  for (const uint64_t bits : executed.values) {
    values.push_back({block.rule.variables[block.rule.outputs[values.size()]], bits});
  }
  return values;
}

absl::StatusOr<bool> Runtime::Holds(const rules::Rule& query, const rules::Limits& limits) {
  KNASTER_ASSIGN_OR_RETURN(const rules::Matches matches, engine_->Search(query, 1, limits));
  if (matches.count == 0) KNASTER_RETURN_IF_ERROR(StatusOf(matches.cut));
  return matches.count > 0;
}

absl::StatusOr<rules::Matches> Runtime::Find(const rules::Rule& query, uint64_t most) {
  KNASTER_ASSIGN_OR_RETURN(rules::Matches matches, engine_->Search(query, most, {.deadline = overtime_.end()}));
  if (matches.cut != rules::Cut::kNone) return overtime_.Error();
  return matches;
}

const Table& Runtime::FunctionAt(uint32_t index) const {
  return *scope().TableOfOp(state_.database().functions.at(index)->op);
}

absl::Status Runtime::MergeError(const Fault& fault, const Origin& origin) const {
  const Table& function = FunctionAt(fault.index);
  const std::string name = server::Quote(function.name);
  if (fault.kind == Fault::Kind::kConflict) {
    return origin.Failed(origin.whole(),
                         absl::StrCat("the function ", name, " is :no-merge, but got two values for one row"));
  }
  const Site& site = function.merge_sites.at(fault.site);
  return function.origin.view().Failed(site.span, absl::StrCat(site.message, " in the merge of ", name));
}

absl::Status Runtime::Push(uint64_t levels) {
  if (levels == 0) return absl::OkStatus();
  KNASTER_ASSIGN_OR_RETURN(Snapshot snapshot, TakeSnapshot(*device_, scope(), state_.database(), egraph_));
  state_.contents().stack.push_back({std::make_shared<Snapshot>(std::move(snapshot)), levels});
  return absl::OkStatus();
}

absl::StatusOr<bool> Runtime::Pop(uint64_t levels) {
  State::Contents& contents = state_.contents();
  std::shared_ptr<Snapshot> saved;
  while (levels > 0 && !contents.stack.empty()) {
    State::Contents::Pushed& top = contents.stack.back();
    saved = top.snapshot;
    const uint64_t popped = std::min(levels, top.levels);
    levels -= popped;
    top.levels -= popped;
    if (top.levels == 0) contents.stack.pop_back();
  }
  if (saved == nullptr) return levels == 0;
  engine_.reset();
  egraph_ = {};
  KNASTER_ASSIGN_OR_RETURN(Snapshot restored, saved.use_count() == 1 ? std::move(*saved)
                                                                     : TakeSnapshot(*device_, *saved->scope,
                                                                                    saved->database, saved->egraph));
  contents.scope = std::move(restored.scope);
  contents.database = std::move(restored.database);
  egraph_ = std::move(restored.egraph);
  KNASTER_RETURN_IF_ERROR(OpenEngine());
  return levels == 0;
}

absl::uint128 Runtime::depth() const {
  absl::uint128 depth = 0;
  for (const auto& [saved, levels] : state_.contents().stack) depth += levels;
  return depth;
}

absl::StatusOr<uint32_t> Runtime::UnusedOp() {
  if (!std::exchange(op_bound_complete_, true)) {
    KNASTER_ASSIGN_OR_RETURN(const uint64_t bound, engine_->OpBound());
    op_bound_ = std::max({op_bound_, bound, op_names_.Bound()});
  }
  KNASTER_RETURN_IF_ERROR(CheckOpBound(op_bound_ + 1));
  return op_bound_;
}

absl::StatusOr<uint32_t> Runtime::OpFor(std::string_view name) {
  if (const std::optional<uint32_t> op = op_names_.OpOf(name)) {
    KNASTER_RETURN_IF_ERROR(CheckOpBound(uint64_t{*op} + 1));
    return *op;
  }
  KNASTER_ASSIGN_OR_RETURN(const uint32_t op, UnusedOp());
  KNASTER_RETURN_IF_ERROR(op_names_.Add(op, name));
  KeepOp(op);
  return op;
}

absl::StatusOr<std::span<const uint64_t>> Runtime::RowCounts() {
  if (row_counts_.has_value()) return *row_counts_;
  KNASTER_ASSIGN_OR_RETURN(const uint64_t bound, engine_->OpBound());
  KNASTER_RETURN_IF_ERROR(CheckOpBound(bound));
  KNASTER_ASSIGN_OR_RETURN(std::vector<uint64_t> counts, engine_->CountRows(bound));
  return row_counts_.emplace(std::move(counts));
}

absl::StatusOr<bool> Runtime::HasUploadedRows(uint32_t op) {
  KNASTER_ASSIGN_OR_RETURN(const std::span<const uint64_t> counts, RowCounts());
  return op < counts.size() && counts[op] > 0;
}

absl::Status Runtime::CheckOpsAreNamed() {
  KNASTER_ASSIGN_OR_RETURN(const std::span<const uint64_t> counts, RowCounts());
  for (uint32_t op = 0; op < counts.size(); ++op) {
    if (counts[op] == 0 || op_names_.NameOf(op).has_value()) continue;
    return absl::FailedPreconditionError(absl::StrCat("egglog needs a name for every op of the e-graph, but op ", op,
                                                      " has none; upload it with op names"));
  }
  return absl::OkStatus();
}

}  // namespace knaster::egglog
