// Walks the tree of a program whose structure is sound, checks its types, scopes and access modes, and emits its
// instructions. statements.cc has the walk, which keeps its own stack, and expressions.cc the operators.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "server/program/checked_program.h"

namespace knaster::server {

class Lowering {
 public:
  explicit Lowering(CheckedProgram& checked);

  absl::Status Run();

 private:
  using Op = program::Op;
  using Type = program::Type;
  using Register = program::Register;
  using Nodes = google::protobuf::RepeatedField<uint32_t>;

  struct Value {
    Register in;
    Type type;
    // The register is a variable's, and so may change.
    bool is_variable = false;
  };
  using Operands = std::span<const Value>;

  struct Variable {
    Value value;
    bool is_counter;
  };

  struct Task {
    enum class Kind : uint8_t { kVisit, kFinish, kDropValue, kBeginElse, kEndBlock };
    Kind kind;
    uint32_t node;
  };

  struct Block {
    size_t variables_before;
    std::optional<uint32_t> region_before;
  };

  struct Loop {
    size_t instruction;
    // The nodes visited in its body, apart from the bodies of loops within, and one more.
    uint64_t cost = 1;
    bool has_return = false;
  };

  void PushStatements(const Nodes& statements);
  void Visit(const v1::Node& node);
  absl::Status Finish(const v1::Node& node);
  absl::Status Statement(const v1::Node& node, Operands operands);
  absl::Status Assign(const v1::Node& node, Value value);
  absl::Status BeginLoop(const v1::Node& node, Value begin, Value end);
  absl::Status BeginBlock(const v1::Node& node);
  void EndScope();
  void EndBlock(const v1::Node& node);
  absl::Status Declare(const std::string& name, Value value, bool is_counter);
  // The same value in a register that nothing else changes.
  Value Own(Value value);

  absl::StatusOr<Value> Expression(const v1::Node& node, Operands operands);
  absl::StatusOr<Value> Leaf(const v1::Node& node);
  absl::StatusOr<Value> Arithmetic(v1::Op op, Operands operands);
  absl::StatusOr<Value> Bitwise(v1::Op op, Operands operands);
  absl::StatusOr<Value> Logic(v1::Op op, Operands operands);
  // A load, a store or an atomic.
  absl::StatusOr<Value> AccessBuffer(const v1::Node& node, Operands operands);
  absl::StatusOr<Value> IndexOf(Value value);
  Value Cast(Value value, Type type);
  Value Literal(Type type, uint64_t bits);

  absl::StatusOr<uint32_t> FindBuffer(const std::string& name) const;
  absl::StatusOr<Variable> FindVariable(const std::string& name) const;
  absl::Status RequireOneType(Operands operands) const;
  absl::Status RequireInteger(const char* what, Type type) const;
  absl::Status RequireBool(const char* what, Type type) const;

  Value Emit(Op op, Type result, std::initializer_list<Value> operands = {}, uint64_t immediate = 0);
  // An instruction without a new register.
  void EmitEffect(Op op, std::initializer_list<Value> operands = {}, uint64_t immediate = 0);

  template <typename... Pieces>
  absl::Status Refuse(const Pieces&... rule) const {
    return absl::InvalidArgumentError(absl::StrCat(checked_.Describe(origin_), ": ", rule...));
  }

  CheckedProgram& checked_;
  program::Ir& ir_;
  absl::flat_hash_map<std::string_view, uint32_t> buffers_;
  absl::flat_hash_map<std::string_view, int> parameters_;
  absl::flat_hash_map<std::string_view, Variable> variables_;
  // In order of declaration.
  std::vector<std::string_view> variable_names_;
  std::vector<Task> tasks_;
  std::vector<Value> values_;
  std::vector<Block> blocks_;
  std::vector<Loop> loops_;
  Origin origin_;
};

}  // namespace knaster::server
