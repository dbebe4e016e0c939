// The typed values of program_builder.h, and their operators. Both operands of `&&`, `||` and Select are evaluated.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "client/cpp/dispatch.h"
#include "knaster/v1/programs.pb.h"

namespace knaster::client {

template <typename T>
concept Integer = std::same_as<T, uint32_t> || std::same_as<T, int32_t> || std::same_as<T, uint64_t>;
template <typename T>
concept Number = Integer<T> || std::same_as<T, float>;
template <typename T>
concept ScalarValue = Number<T> || std::same_as<T, bool>;

template <ScalarValue T>
constexpr v1::ScalarType ScalarTypeOf() {
  return static_cast<v1::ScalarType>(v1::SCALAR_TYPE_U32 + Scalar(T{}).index());
}

v1::Scalar ToProto(const Scalar& value);
v1::Size3 ToProto(const std::array<uint32_t, 3>& size);

// A program that is being written, without types. Functions return the index of a node.
class NodeTable {
 public:
  using Statements = google::protobuf::RepeatedField<uint32_t>;

  uint32_t Add(v1::Op op, std::initializer_list<uint32_t> operands, const std::string& name = "");
  uint32_t Literal(const Scalar& value);
  uint32_t NewVariable();
  // Evaluates an expression here, and returns a new variable that holds its value.
  uint32_t Let(uint32_t expression);
  void Append(uint32_t statement) { program_.add_body(statement); }
  // The statements that `write` appends.
  Statements Capture(absl::FunctionRef<void()> write);

  v1::Node& node(uint32_t index) { return *program_.mutable_nodes(static_cast<int>(index)); }
  v1::Program& program() { return program_; }
  const v1::Program& program() const { return program_; }

 private:
  v1::Program program_;
};

// A node, or a literal that has no table yet.
class AnyValue {
 public:
  uint32_t NodeIn(NodeTable& table) const { return table_ != nullptr ? node_ : table.Literal(literal_); }

 protected:
  AnyValue(NodeTable& table, uint32_t node) : table_(&table), node_(node) {}
  explicit AnyValue(Scalar literal) : literal_(literal) {}

  // At least one operand must come from a builder. `type` is for a cast.
  static AnyValue Evaluate(v1::Op op, std::initializer_list<const AnyValue*> operands,
                           v1::ScalarType type = v1::SCALAR_TYPE_UNSPECIFIED);
  // What a variable holds now, and a new value for it.
  AnyValue Snapshot() const { return {*table_, table_->Let(node_)}; }
  void Assign(const AnyValue& value) const;

 private:
  NodeTable* table_ = nullptr;
  uint32_t node_ = 0;
  Scalar literal_;
};

template <ScalarValue T>
class Variable;

template <ScalarValue T>
class Value : public AnyValue {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Value(T literal) : AnyValue(literal) {}
  Value(const Variable<T>& variable) : AnyValue(variable.Snapshot()) {}
  // NOLINTEND(google-explicit-constructor)
  Value(NodeTable& table, uint32_t node) : AnyValue(table, node) {}

  template <ScalarValue To>
  Value<To> As() const {
    return Value<To>(Evaluate(v1::OP_CAST, {this}, ScalarTypeOf<To>()));
  }

  // clang-format off
  friend Value operator+(const Value& a, const Value& b) requires Number<T> { return Of(v1::OP_ADD, a, b); }
  friend Value operator-(const Value& a, const Value& b) requires Number<T> { return Of(v1::OP_SUBTRACT, a, b); }
  friend Value operator*(const Value& a, const Value& b) requires Number<T> { return Of(v1::OP_MULTIPLY, a, b); }
  friend Value operator/(const Value& a, const Value& b) requires Number<T> { return Of(v1::OP_DIVIDE, a, b); }
  friend Value operator%(const Value& a, const Value& b) requires Number<T> { return Of(v1::OP_REMAINDER, a, b); }
  friend Value Min(const Value& a, const Value& b) requires Number<T> { return Of(v1::OP_MIN, a, b); }
  friend Value Max(const Value& a, const Value& b) requires Number<T> { return Of(v1::OP_MAX, a, b); }
  friend Value operator-(const Value& a) requires Number<T> { return Of(v1::OP_NEGATE, a); }

  friend Value operator&(const Value& a, const Value& b) requires Integer<T> { return Of(v1::OP_BIT_AND, a, b); }
  friend Value operator|(const Value& a, const Value& b) requires Integer<T> { return Of(v1::OP_BIT_OR, a, b); }
  friend Value operator^(const Value& a, const Value& b) requires Integer<T> { return Of(v1::OP_BIT_XOR, a, b); }
  friend Value operator~(const Value& a) requires Integer<T> { return Of(v1::OP_BIT_NOT, a); }
  friend Value operator<<(const Value& a, const Value& b) requires Integer<T> { return Of(v1::OP_SHIFT_LEFT, a, b); }
  friend Value operator>>(const Value& a, const Value& b) requires Integer<T> { return Of(v1::OP_SHIFT_RIGHT, a, b); }
  friend auto PopCount(const Value& a) requires Integer<T> { return Of<uint32_t>(v1::OP_POPCOUNT, a); }

  friend auto operator==(const Value& a, const Value& b) { return Of<bool>(v1::OP_EQUAL, a, b); }
  friend auto operator!=(const Value& a, const Value& b) { return Of<bool>(v1::OP_NOT_EQUAL, a, b); }
  friend auto operator<(const Value& a, const Value& b) requires Number<T> { return Of<bool>(v1::OP_LESS, a, b); }
  friend auto operator<=(const Value& a, const Value& b) requires Number<T> { return Of<bool>(v1::OP_LESS_EQUAL, a, b); }
  friend auto operator>(const Value& a, const Value& b) requires Number<T> { return b < a; }
  friend auto operator>=(const Value& a, const Value& b) requires Number<T> { return b <= a; }

  friend Value operator&&(const Value& a, const Value& b) requires (!Number<T>) { return Of(v1::OP_AND, a, b); }
  friend Value operator||(const Value& a, const Value& b) requires (!Number<T>) { return Of(v1::OP_OR, a, b); }
  friend Value operator!(const Value& a) requires (!Number<T>) { return Of(v1::OP_NOT, a); }
  // clang-format on

  // For Select, which cannot be a friend of one type only.
  template <ScalarValue Result = T, typename... Operands>
  static Value<Result> Of(v1::Op op, const Operands&... operands) {
    return Value<Result>(Evaluate(op, {&operands...}));
  }

 private:
  template <ScalarValue>
  friend class Value;

  explicit Value(const AnyValue& value) : AnyValue(value) {}
};

template <ScalarValue T>
Value<T> Select(const Value<bool>& condition, const Value<T>& if_true, const std::type_identity_t<Value<T>>& if_false) {
  return Value<T>::Of(v1::OP_SELECT, condition, if_true, if_false);
}

// A value that statements may change. Converting it to a Value takes what it holds at that point.
template <ScalarValue T>
class Variable : public Value<T> {
 public:
  Variable(NodeTable& table, uint32_t node) : Value<T>(table, node) {}
  Variable(const Variable&) = delete;

  // NOLINTBEGIN(bugprone-unhandled-self-assignment): these write statements.
  Variable& operator=(const Value<T>& value) {
    this->Assign(value);
    return *this;
  }
  Variable& operator=(const Variable& other) {
    this->Assign(other);
    return *this;
  }
  // NOLINTEND(bugprone-unhandled-self-assignment)
  Variable& operator+=(const Value<T>& value) { return *this = *this + value; }
  Variable& operator|=(const Value<T>& value) { return *this = *this | value; }
};

// A value of any integer type.
class Index : public AnyValue {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Index(uint32_t literal) : AnyValue(literal) {}
  template <Integer T>
  Index(const Value<T>& value) : AnyValue(value) {}
  // NOLINTEND(google-explicit-constructor)
};

}  // namespace knaster::client
