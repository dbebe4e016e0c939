#include "client/cpp/program_builder.h"

#include <algorithm>

#include "absl/functional/overload.h"
#include "absl/log/check.h"
#include "absl/strings/str_cat.h"

namespace knaster::client {

v1::Scalar ToProto(const Scalar& value) {
  v1::Scalar out;
  std::visit(absl::Overload{[&](uint32_t u32) { out.set_u32(u32); }, [&](int32_t i32) { out.set_i32(i32); },
                            [&](uint64_t u64) { out.set_u64(u64); }, [&](float f32) { out.set_f32(f32); },
                            [&](bool boolean) { out.set_boolean(boolean); }},
             value);
  return out;
}

v1::Size3 ToProto(const std::array<uint32_t, 3>& size) {
  v1::Size3 out;
  out.set_x(size[0]);
  out.set_y(size[1]);
  out.set_z(size[2]);
  return out;
}

uint32_t NodeTable::Add(v1::Op op, std::initializer_list<uint32_t> operands, const std::string& name) {
  v1::Node& added = *program_.add_nodes();
  added.set_op(op);
  added.mutable_operands()->Assign(operands.begin(), operands.end());
  added.set_name(name);
  return program_.nodes_size() - 1;
}

uint32_t NodeTable::Literal(const Scalar& value) {
  const uint32_t literal = Add(v1::OP_LITERAL, {});
  *node(literal).mutable_value() = ToProto(value);
  return literal;
}

uint32_t NodeTable::NewVariable() { return Add(v1::OP_VARIABLE, {}, absl::StrCat("v", program_.nodes_size())); }

uint32_t NodeTable::Let(uint32_t expression) {
  const uint32_t variable = NewVariable();
  Append(Add(v1::OP_LET, {expression}, node(variable).name()));
  return variable;
}

NodeTable::Statements NodeTable::Capture(absl::FunctionRef<void()> write) {
  Statements statements;
  program_.mutable_body()->Swap(&statements);
  write();
  program_.mutable_body()->Swap(&statements);
  return statements;
}

AnyValue AnyValue::Evaluate(v1::Op op, std::initializer_list<const AnyValue*> operands, v1::ScalarType type) {
  const auto* built =
      std::ranges::find_if(operands, [](const AnyValue* operand) { return operand->table_ != nullptr; });
  CHECK(built != operands.end()) << "an operator needs an operand that is no literal";
  NodeTable& table = *(*built)->table_;
  const uint32_t result = table.Add(op, {});
  table.node(result).set_type(type);
  for (const AnyValue* operand : operands) table.node(result).add_operands(operand->NodeIn(table));
  return {table, table.Let(result)};
}

void AnyValue::Assign(const AnyValue& value) const {
  table_->Append(table_->Add(v1::OP_ASSIGN, {value.NodeIn(*table_)}, table_->node(node_).name()));
}

ProgramBuilder::ProgramBuilder(uint32_t x, uint32_t y, uint32_t z) {
  *table_.program().mutable_workgroup_size() = ToProto(std::array{x, y, z});
}

void ProgramBuilder::If(const Value<bool>& condition, Block body, Block else_body) {
  const uint32_t branch = table_.Add(v1::OP_IF, {condition.NodeIn(table_)});
  *table_.node(branch).mutable_body() = table_.Capture(body);
  *table_.node(branch).mutable_else_body() = table_.Capture(else_body);
  table_.Append(branch);
}

void ProgramBuilder::ReturnIf(const Value<bool>& condition) {
  If(condition, [this] { Return(); });
}

void ProgramBuilder::Region(const std::string& label, Block body) {
  const uint32_t region = table_.Add(v1::OP_REGION, {}, label);
  *table_.node(region).mutable_body() = table_.Capture(body);
  table_.Append(region);
}

void ProgramBuilder::Loop(uint32_t begin, uint32_t end, absl::FunctionRef<void(uint32_t)> body) {
  const uint32_t counter = table_.NewVariable();
  const uint32_t loop = table_.Add(v1::OP_LOOP, {begin, end}, table_.node(counter).name());
  *table_.node(loop).mutable_body() = table_.Capture([&] { body(counter); });
  table_.Append(loop);
}

void ProgramBuilder::DeclareBuffer(const std::string& name, v1::ScalarType type, v1::Access access, uint32_t length) {
  v1::BufferDeclaration& buffer = *table_.program().add_buffers();
  buffer.set_name(name);
  buffer.set_type(type);
  buffer.set_access(access);
  buffer.set_length(length);
}

uint32_t ProgramBuilder::DeclareParameter(const std::string& name, v1::ScalarType type) {
  v1::ParameterDeclaration& parameter = *table_.program().add_parameters();
  parameter.set_name(name);
  parameter.set_type(type);
  return table_.Add(v1::OP_PARAMETER, {}, name);
}

Value<uint32_t> ProgramBuilder::Id(v1::Op op, uint32_t axis) {
  const uint32_t id = table_.Add(op, {});
  table_.node(id).set_axis(axis);
  return {table_, table_.Let(id)};
}

}  // namespace knaster::client
