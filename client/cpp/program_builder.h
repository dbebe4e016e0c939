// Writes a program as C++ code. docs/programs.md gives the rules of the language.
//
//   ProgramBuilder b(256);
//   const auto x = b.Input<float>("x");
//   const auto y = b.InOut<float>("y");
//   const auto i = b.InvocationId();
//   y.Store(i, b.Parameter<float>("a") * x[i] + y[i]);
//   const v1::Program saxpy = b.Build();
//
// As in C++, an expression is evaluated where it is written, so a Value never changes. Types and access modes are
// checked by the C++ compiler, and the other rules by the daemon. Values and buffers must not outlive their builder.
#pragma once

#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "client/cpp/program_value.h"

namespace knaster::client {

template <ScalarValue T, v1::Access kAccess>
class ProgramBuffer {
  static constexpr bool kReads = kAccess != v1::ACCESS_WRITE_ONLY;
  static constexpr bool kWrites = kAccess != v1::ACCESS_READ_ONLY;
  static constexpr bool kHasAtomics = kReads && kWrites && Integer<T>;

 public:
  ProgramBuffer(NodeTable& table, std::string name) : table_(&table), name_(std::move(name)) {}

  Value<uint32_t> Length() const { return {*table_, table_->Add(v1::OP_LENGTH, {}, name_)}; }

  // clang-format off
  Value<T> operator[](const Index& i) const requires kReads { return Evaluate(v1::OP_LOAD, i); }
  void Store(const Index& i, const Value<T>& value) const requires kWrites {
    table_->Append(table_->Add(v1::OP_STORE, {i.NodeIn(*table_), value.NodeIn(*table_)}, name_));
  }

  // Each gives the value that it found.
  Value<T> AtomicAdd(const Index& i, const Value<T>& value) const requires kHasAtomics {
    return Evaluate(v1::OP_ATOMIC_ADD, i, value);
  }
  Value<T> AtomicAnd(const Index& i, const Value<T>& value) const requires kHasAtomics {
    return Evaluate(v1::OP_ATOMIC_AND, i, value);
  }
  Value<T> AtomicOr(const Index& i, const Value<T>& value) const requires kHasAtomics {
    return Evaluate(v1::OP_ATOMIC_OR, i, value);
  }
  Value<T> AtomicXor(const Index& i, const Value<T>& value) const requires kHasAtomics {
    return Evaluate(v1::OP_ATOMIC_XOR, i, value);
  }
  Value<T> AtomicMin(const Index& i, const Value<T>& value) const requires kHasAtomics {
    return Evaluate(v1::OP_ATOMIC_MIN, i, value);
  }
  Value<T> AtomicMax(const Index& i, const Value<T>& value) const requires kHasAtomics {
    return Evaluate(v1::OP_ATOMIC_MAX, i, value);
  }
  Value<T> AtomicExchange(const Index& i, const Value<T>& value) const requires kHasAtomics {
    return Evaluate(v1::OP_ATOMIC_EXCHANGE, i, value);
  }
  Value<T> AtomicCompareExchange(const Index& i, const Value<T>& expected, const Value<T>& value) const
      requires kHasAtomics {
    return Evaluate(v1::OP_ATOMIC_COMPARE_EXCHANGE, i, expected, value);
  }
  // clang-format on

 private:
  template <typename... Operands>
  Value<T> Evaluate(v1::Op op, const Operands&... operands) const {
    return {*table_, table_->Let(table_->Add(op, {operands.NodeIn(*table_)...}, name_))};
  }

  NodeTable* table_;
  std::string name_;
};

class ProgramBuilder {
 public:
  using Block = absl::FunctionRef<void()>;

  // The size of a workgroup.
  explicit ProgramBuilder(uint32_t x = 256, uint32_t y = 1, uint32_t z = 1);
  ProgramBuilder(const ProgramBuilder&) = delete;
  ProgramBuilder& operator=(const ProgramBuilder&) = delete;

  template <ScalarValue T>
  auto Input(const std::string& name) {
    return Declare<T, v1::ACCESS_READ_ONLY>(name, 0);
  }
  template <ScalarValue T>
  auto Output(const std::string& name) {
    return Declare<T, v1::ACCESS_WRITE_ONLY>(name, 0);
  }
  template <ScalarValue T>
  auto InOut(const std::string& name) {
    return Declare<T, v1::ACCESS_READ_WRITE>(name, 0);
  }
  template <ScalarValue T>
  auto Shared(const std::string& name, uint32_t length) {
    return Declare<T, v1::ACCESS_SHARED>(name, length);
  }
  template <ScalarValue T>
  Value<T> Parameter(const std::string& name) {
    return {table_, DeclareParameter(name, ScalarTypeOf<T>())};
  }

  Value<uint32_t> InvocationId(uint32_t axis = 0) { return Id(v1::OP_INVOCATION_ID, axis); }
  Value<uint32_t> WorkgroupId(uint32_t axis = 0) { return Id(v1::OP_WORKGROUP_ID, axis); }
  Value<uint32_t> LocalId(uint32_t axis = 0) { return Id(v1::OP_LOCAL_ID, axis); }

  // As in `auto sum = b.Var<uint32_t>(0);`.
  template <ScalarValue T>
  Variable<T> Var(const Value<T>& first) {
    return {table_, table_.Let(first.NodeIn(table_))};
  }

  void If(const Value<bool>& condition, Block body, Block else_body = [] {});

  // Calls `body(counter)` once, to write the loop. The bounds have the type of `end`.
  template <Integer T, typename Body>
  void For(const std::type_identity_t<Value<T>>& begin, const Value<T>& end, Body body) {
    Loop(begin.NodeIn(table_), end.NodeIn(table_), [&](uint32_t counter) { body(Value<T>(table_, counter)); });
  }
  template <Integer T, typename Body>
  void For(const std::type_identity_t<Value<T>>& begin, T end, Body body) {
    For(begin, Value<T>(end), body);
  }

  void Return() { table_.Append(table_.Add(v1::OP_RETURN, {})); }
  void ReturnIf(const Value<bool>& condition);
  void Barrier() { table_.Append(table_.Add(v1::OP_BARRIER, {})); }
  // Messages about the statements within name the label.
  void Region(const std::string& label, Block body);

  v1::Program Build() const { return table_.program(); }

 private:
  template <ScalarValue T, v1::Access kAccess>
  ProgramBuffer<T, kAccess> Declare(const std::string& name, uint32_t length) {
    DeclareBuffer(name, ScalarTypeOf<T>(), kAccess, length);
    return {table_, name};
  }

  void DeclareBuffer(const std::string& name, v1::ScalarType type, v1::Access access, uint32_t length);
  uint32_t DeclareParameter(const std::string& name, v1::ScalarType type);
  Value<uint32_t> Id(v1::Op op, uint32_t axis);
  void Loop(uint32_t begin, uint32_t end, absl::FunctionRef<void(uint32_t)> body);

  NodeTable table_;
};

}  // namespace knaster::client
