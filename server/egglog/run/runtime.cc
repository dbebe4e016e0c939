#include "server/egglog/run/runtime.h"

#include <numeric>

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

absl::Status StepError(const CompiledRule& compiled, uint32_t fault_point, const Origin& origin) {
  return origin.Failed(compiled.fault_points.at(fault_point).span, compiled.fault_points.at(fault_point).message);
}

absl::Status Runtime::RestoreCongruence() {
  KNASTER_ASSIGN_OR_RETURN(const std::optional<Fault> fault, engine_->RestoreCongruence());
  return fault.has_value() ? MergeError(*fault, FunctionAt(fault->index).origin.view()) : absl::OkStatus();
}

void Runtime::Begin(Options options) {
  options_ = std::move(options);
  engine_->Explain(options_.explains);
  BeginOvertime();
  outcome_ = {};
}

absl::Status Runtime::MoveIfOutgrown() {
  if (!options_.next_device) return absl::OkStatus();
  KNASTER_ASSIGN_OR_RETURN(AnyDevice* const next, options_.next_device(engine_->size().rows));
  if (next == nullptr) return absl::OkStatus();
  engine_->MoveTo(*next);
  return history_.MoveTo(*std::exchange(device_, next), *next);
}

absl::StatusOr<std::vector<Value>> Runtime::Execute(const CompiledRule& block, const Origin& origin) {
  std::optional<rules::Executed> evaluated;
  if (only_reads_) {
    KNASTER_ASSIGN_OR_RETURN(evaluated, engine_->Evaluate(block.rule));
  } else {
    KNASTER_ASSIGN_OR_RETURN(evaluated, engine_->Execute(block.rule));
  }
  if (!evaluated.has_value()) return MustWrite();
  const rules::Executed& executed = *evaluated;
  if (const std::optional<Fault>& fault = executed.fault) {
    return fault->kind == Fault::Kind::kStep ? StepError(block, fault->point, origin) : MergeError(*fault, origin);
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
  return *scope().TableOfOp(state_.database().functions().at(index)->op);
}

absl::Status Runtime::MergeError(const Fault& fault, const Origin& origin) const {
  const Table& function = FunctionAt(fault.index);
  const std::string name = server::Quote(function.name);
  if (fault.kind == Fault::Kind::kConflict) {
    return origin.Failed(origin.whole(),
                         absl::StrCat("the function ", name, " is :no-merge, but got two values for one row"));
  }
  const FaultPoint& fault_point = function.merge_fault_points.at(fault.point);
  return function.origin.view().Failed(fault_point.span, absl::StrCat(fault_point.message, " in the merge of ", name));
}

absl::uint128 Runtime::depth() const {
  absl::uint128 depth = 0;
  for (const Pushed& pushed : state_.contents().stack) depth += pushed.levels;
  return depth;
}

absl::StatusOr<uint32_t> Runtime::UnusedOp() {
  op_bound_ = std::max({op_bound_, egraph().extent.op_bound, op_names_.Bound()});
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

absl::StatusOr<bool> Runtime::HasRows(uint32_t op) {
  // One pass over the rows serves an op's neighbours too, of which a program often asks next.
  constexpr uint32_t kOpsPerPass = 256;
  const uint64_t bound = egraph().extent.op_bound;
  if (op >= bound) return false;
  const uint32_t first = op / kOpsPerPass * kOpsPerPass;
  std::vector<uint32_t> ops(std::min<uint64_t>(kOpsPerPass, bound - first));
  std::iota(ops.begin(), ops.end(), first);
  KNASTER_ASSIGN_OR_RETURN(const std::vector<uint64_t> counts, engine_->CountRows(ops));
  return counts[op - first] > 0;
}

absl::Status Runtime::CheckOpsAreNamed() {
  const uint64_t bound = egraph().extent.op_bound;
  KNASTER_RETURN_IF_ERROR(CheckOpBound(bound));
  if (bound <= op_names_.Bound()) return absl::OkStatus();
  const uint64_t op = On(*device_, [&](auto& device) { return FindLeastOp(device, egraph(), op_names_.Bound()); });
  KNASTER_RETURN_IF_ERROR(device_->status());
  if (op < bound) {
    return absl::FailedPreconditionError(absl::StrCat("egglog needs a name for every op of the e-graph, but op ", op,
                                                      " has none; upload it with op names"));
  }
  return absl::OkStatus();
}

}  // namespace knaster::egglog
