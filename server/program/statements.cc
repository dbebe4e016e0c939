#include <algorithm>
#include <ranges>

#include "base/status_macros.h"
#include "server/program/lowering.h"
#include "server/program/structure.h"
#include "server/text/quote.h"

namespace knaster::server {

Lowering::Lowering(CheckedProgram& checked) : checked_(checked), ir_(checked.ir) {
  const v1::Program& definition = checked.definition;
  for (int i = 0; i < definition.buffers_size(); ++i) buffers_[definition.buffers(i).name()] = i;
  for (int i = 0; i < definition.parameters_size(); ++i) parameters_[definition.parameters(i).name()] = i;
}

absl::Status Lowering::Run() {
  for (PushStatements(checked_.definition.body()); !tasks_.empty();) {
    const Task task = tasks_.back();
    tasks_.pop_back();
    origin_.node = task.node;
    const v1::Node& node = checked_.definition.nodes(static_cast<int>(task.node));
    switch (task.kind) {
      case Task::Kind::kVisit:
        Visit(node);
        break;
      case Task::Kind::kFinish:
        KNASTER_RETURN_IF_ERROR(Finish(node));
        break;
      case Task::Kind::kDropValue:
        values_.pop_back();
        break;
      case Task::Kind::kBeginElse:
        EndScope();
        EmitEffect(Op::kElse);
        break;
      case Task::Kind::kEndBlock:
        EndBlock(node);
        break;
    }
  }
  return absl::OkStatus();
}

void Lowering::PushStatements(const Nodes& statements) {
  for (const uint32_t node : std::views::reverse(statements)) {
    if (IsAtomic(checked_.definition.nodes(static_cast<int>(node)).op()))
      tasks_.push_back({Task::Kind::kDropValue, node});
    tasks_.push_back({Task::Kind::kVisit, node});
  }
}

void Lowering::Visit(const v1::Node& node) {
  if (!loops_.empty()) ++loops_.back().cost;
  tasks_.push_back({Task::Kind::kFinish, origin_.node});
  for (const uint32_t operand : std::views::reverse(node.operands())) tasks_.push_back({Task::Kind::kVisit, operand});
}

absl::Status Lowering::Finish(const v1::Node& node) {
  const std::vector<Value> operands(values_.end() - node.operands_size(), values_.end());
  values_.resize(values_.size() - operands.size());
  if (IsStatement(node.op())) return Statement(node, operands);
  KNASTER_ASSIGN_OR_RETURN(const Value value, Expression(node, operands));
  values_.push_back(value);
  return absl::OkStatus();
}

absl::Status Lowering::Statement(const v1::Node& node, Operands operands) {
  switch (node.op()) {
    case v1::OP_LET:
      return Declare(node.name(), Own(operands[0]), /*is_counter=*/false);
    case v1::OP_ASSIGN:
      return Assign(node, operands[0]);
    case v1::OP_STORE:
      return AccessBuffer(node, operands).status();
    case v1::OP_IF:
      KNASTER_RETURN_IF_ERROR(RequireBool("the condition", operands[0].type));
      EmitEffect(Op::kIf, {operands[0]});
      return BeginBlock(node);
    case v1::OP_LOOP:
      return BeginLoop(node, operands[0], operands[1]);
    case v1::OP_RETURN:
      for (Loop& loop : loops_) loop.has_return = true;
      EmitEffect(Op::kReturn);
      return absl::OkStatus();
    case v1::OP_BARRIER:
      EmitEffect(Op::kBarrier);
      return absl::OkStatus();
    default:
      return BeginBlock(node);
  }
}

absl::Status Lowering::Assign(const v1::Node& node, Value value) {
  KNASTER_ASSIGN_OR_RETURN(const Variable variable, FindVariable(node.name()));
  if (variable.is_counter) return Refuse(Quote(node.name()), " is a loop's counter, which cannot be assigned");
  if (value.type != variable.value.type) {
    return Refuse("the value is ", NameOf(value.type), ", but variable ", Quote(node.name()), " is ",
                  NameOf(variable.value.type));
  }
  EmitEffect(Op::kAssign, {value});
  ir_.instructions.back().target = variable.value.in;
  return absl::OkStatus();
}

absl::Status Lowering::BeginLoop(const v1::Node& node, Value begin, Value end) {
  KNASTER_RETURN_IF_ERROR(RequireOneType(std::array{begin, end}));
  KNASTER_RETURN_IF_ERROR(RequireInteger("a bound", begin.type));
  const Value counter = Own(begin);
  EmitEffect(Op::kLoop, {counter, Own(end)});
  loops_.push_back({ir_.instructions.size() - 1});
  KNASTER_RETURN_IF_ERROR(BeginBlock(node));
  return Declare(node.name(), counter, /*is_counter=*/true);
}

absl::Status Lowering::BeginBlock(const v1::Node& node) {
  if (blocks_.size() == kDeepestBlock) return Refuse("statements nest deeper than the limit of ", kDeepestBlock);
  blocks_.push_back({variable_names_.size(), origin_.region});
  if (node.op() == v1::OP_REGION) origin_.region = origin_.node;
  tasks_.push_back({Task::Kind::kEndBlock, origin_.node});
  if (node.op() == v1::OP_IF) {
    PushStatements(node.else_body());
    tasks_.push_back({Task::Kind::kBeginElse, origin_.node});
  }
  PushStatements(node.body());
  return absl::OkStatus();
}

void Lowering::EndScope() {
  for (; variable_names_.size() > blocks_.back().variables_before; variable_names_.pop_back()) {
    variables_.erase(variable_names_.back());
  }
}

void Lowering::EndBlock(const v1::Node& node) {
  EndScope();
  origin_.region = blocks_.back().region_before;
  blocks_.pop_back();
  if (node.op() == v1::OP_IF) EmitEffect(Op::kEndIf);
  if (node.op() != v1::OP_LOOP) return;
  const Loop loop = loops_.back();
  loops_.pop_back();
  EmitEffect(Op::kEndLoop);
  program::Instruction& head = ir_.instructions[loop.instruction];
  head.op = loop.has_return ? Op::kLeavableLoop : Op::kLoop;
  head.immediate = loop.cost;
  ir_.instructions.back().operands = head.operands;
}

absl::Status Lowering::Declare(const std::string& name, Value value, bool is_counter) {
  value.is_variable = true;
  if (!variables_.try_emplace(name, Variable{value, is_counter}).second) {
    return Refuse("variable ", Quote(name), " is already in scope");
  }
  variable_names_.push_back(name);
  return absl::OkStatus();
}

absl::StatusOr<Lowering::Variable> Lowering::FindVariable(const std::string& name) const {
  const auto found = variables_.find(name);
  if (found == variables_.end()) return Refuse("no variable ", Quote(name), " is in scope");
  return found->second;
}

Lowering::Value Lowering::Own(Value value) { return value.is_variable ? Emit(Op::kCopy, value.type, {value}) : value; }

Lowering::Value Lowering::Emit(Op op, Type result, std::initializer_list<Value> operands, uint64_t immediate) {
  EmitEffect(op, operands, immediate);
  ir_.instructions.back().target = ir_.registers.size();
  ir_.registers.push_back(RegisterTypeOf(result));
  return {ir_.instructions.back().target, result};
}

void Lowering::EmitEffect(Op op, std::initializer_list<Value> operands, uint64_t immediate) {
  ir_.instructions.push_back({.op = op, .immediate = immediate});
  std::ranges::transform(operands, ir_.instructions.back().operands.begin(), &Value::in);
  checked_.origins.push_back(origin_);
}

}  // namespace knaster::server
