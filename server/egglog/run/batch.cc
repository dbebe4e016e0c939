#include "server/egglog/run/batch.h"

#include "base/status_macros.h"
#include "kernels/egraph/egraph.h"
#include "server/egglog/check/actions.h"
#include "server/egglog/check/declarations.h"

namespace knaster::egglog {
namespace {

constexpr uint64_t kMostSteps = uint64_t{1} << 15;

}  // namespace

Batch::Block& Batch::block() { return block_.has_value() ? *block_ : block_.emplace(runtime_.scope()); }

absl::Status Batch::Add(const Tree& tree, const Action& action) {
  if (action.kind == Action::Kind::kLet) KNASTER_RETURN_IF_ERROR(CheckNameIsFree(runtime_.scope(), tree, action.term));
  // What an action needs shows only once it is lowered, so one that cannot join is lowered again in a new block.
  for (;;) {
    std::vector<Step>& steps = block().builder.rule().actions;
    const size_t before = steps.size();
    const absl::StatusOr<Needs> needs = Append(tree, action);
    if (needs.ok() && (before == 0 || Admits(*needs))) {
      KNASTER_RETURN_IF_ERROR(Accept(tree.origin, *needs));
      return needs->alone ? Flush() : FlushIfFull();
    }
    steps.resize(before);
    KNASTER_RETURN_IF_ERROR(Flush());
    KNASTER_RETURN_IF_ERROR(needs.status());
  }
}

absl::StatusOr<Batch::Needs> Batch::Append(const Tree& tree, const Action& action) {
  Builder& builder = block().builder;
  ActionLowering lowering(tree, ActionLowering::Lookups::kAllowed, builder);
  Needs needs;
  if (action.kind == Action::Kind::kLet) {
    KNASTER_ASSIGN_OR_RETURN(const Variable value, lowering.Evaluate(action.value));
    const auto root = static_cast<uint32_t>(runtime_.egraph().extent.roots + block().globals);
    builder.DefineGlobal(root, value);
    needs.global = Global{std::string(tree[action.term].text), builder.SortAt(value), root};
  } else {
    KNASTER_RETURN_IF_ERROR(lowering.Lower(action));
  }
  if (action.kind == Action::Kind::kSet) needs = NeedsOfLastSet();
  if (action.kind == Action::Kind::kUnion || action.kind == Action::Kind::kSubsume) needs.effect = Effect::kUnions;
  needs.alone |= action.kind == Action::Kind::kDelete;
  needs.reads = lowering.reads();
  return needs;
}

Batch::Needs Batch::NeedsOfLastSet() {
  const Step& set = block().builder.rule().actions.back();
  const Table& function = *runtime_.scope().TableOfOp(set.target);
  Needs needs = {.effect = Effect::kSets, .alone = function.merge_uses_tables};
  if (function.has_merge) return needs;
  needs.may_conflict = function.op;
  // A second value for one row is most likely a conflict, and alone it gets the blame.
  needs.alone =
      !block().rows_set.emplace(function.op, std::vector(set.arguments.begin(), set.arguments.end() - 1)).second;
  return needs;
}

bool Batch::Admits(const Needs& needs) {
  if (needs.alone) return false;
  const Effect effect = block().effect;
  return effect == Effect::kNone || (!needs.reads && (needs.effect == Effect::kNone || needs.effect == effect));
}

absl::Status Batch::Accept(const Origin& origin, const Needs& needs) {
  Block& joined = block();
  joined.origins.resize(joined.builder.compiled().fault_points.size(), origin);
  if (needs.effect != Effect::kNone) {
    joined.effect = needs.effect;
    if (needs.effect == Effect::kUnions || needs.may_conflict.has_value()) {
      const auto [suspect, is_new] = joined.suspects.try_emplace(needs.may_conflict.value_or(kNone), origin);
      if (!is_new && suspect->second.text.data() != origin.text.data()) suspect->second = {};
    }
  }
  if (!needs.global.has_value()) return absl::OkStatus();
  ++joined.globals;
  return runtime_.scope().AddGlobal(*needs.global);
}

absl::Status Batch::AddRow(const Origin& origin, const Table& table, std::span<const Item> values) {
  Builder& builder = block().builder;
  std::vector<Variable> arguments;
  for (const Item& value : values) arguments.push_back(builder.Literal(value.type, value.bits, value.text));
  if (table.kind != TableKind::kFunction) {
    builder.Row(table.op, arguments, table.output);
  } else {
    builder.Effect(Step::Kind::kSet, table.op, arguments);
    KNASTER_RETURN_IF_ERROR(Accept(origin, {.effect = Effect::kSets, .may_conflict = table.op}));
  }
  return FlushIfFull();
}

absl::Status Batch::FlushIfFull() {
  return block().builder.rule().actions.size() >= kMostSteps ? Flush() : absl::OkStatus();
}

absl::Status Batch::Flush() {
  if (!block_.has_value()) return absl::OkStatus();
  Block block = *std::move(block_);
  block_.reset();
  if (block.builder.rule().actions.empty()) return absl::OkStatus();
  KNASTER_ASSIGN_OR_RETURN(const rules::Executed executed, runtime_.engine().Execute(block.builder.rule()));
  return executed.fault.has_value() ? FaultError(block, *executed.fault) : runtime_.history().Tidy(runtime_.device());
}

absl::Status Batch::FaultError(Block& block, const rules::Fault& fault) const {
  if (fault.kind == rules::Fault::Kind::kStep) {
    return StepError(block.builder.compiled(), fault.point, block.origins.at(fault.point));
  }
  const Table& function = runtime_.FunctionAt(fault.index);
  const Origin& suspect = block.suspects[block.effect == Effect::kUnions ? kNone : function.op];
  return runtime_.MergeError(fault, suspect.line > 0 ? suspect : function.origin.view());
}

}  // namespace knaster::egglog
