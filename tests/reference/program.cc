// The invocations of a workgroup take turns at each statement, which is one of the orders that barriers allow. Integers
// are computed exactly and then wrapped.
#include "tests/reference/program.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace knaster::reference {
namespace {

using Exact = __int128;
using Nodes = google::protobuf::RepeatedField<uint32_t>;
constexpr v1::ScalarType kU32 = v1::SCALAR_TYPE_U32, kI32 = v1::SCALAR_TYPE_I32, kU64 = v1::SCALAR_TYPE_U64,
                         kF32 = v1::SCALAR_TYPE_F32, kBool = v1::SCALAR_TYPE_BOOL;

struct Value {
  Exact number() const { return type == kI32 ? Exact{static_cast<int32_t>(bits)} : Exact{bits}; }
  float real() const { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }

  v1::ScalarType type = kU32;
  uint64_t bits = 0;
};

Value Wrapped(v1::ScalarType type, Exact number) {
  return {type, type == kU64 ? static_cast<uint64_t>(number) : static_cast<uint32_t>(number)};
}
Value Real(float value) { return {kF32, std::bit_cast<uint32_t>(value)}; }
Value Truth(bool value) { return {kBool, value}; }

Value Literal(const v1::Scalar& scalar) {
  if (scalar.has_f32()) return Real(scalar.f32());
  if (scalar.has_boolean()) return Truth(scalar.boolean());
  if (scalar.has_i32()) return Wrapped(kI32, scalar.i32());
  return scalar.has_u32() ? Value{kU32, scalar.u32()} : Value{kU64, scalar.u64()};
}

Value Cast(Value value, v1::ScalarType to) {
  if (value.type == to) return value;
  if (to == kBool) return Truth(value.type == kF32 ? value.real() != 0 : value.bits != 0);
  if (to == kF32) return Real(static_cast<float>(value.number()));
  if (value.type != kF32) return Wrapped(to, value.number());
  if (std::isnan(value.real())) return {to, 0};
  const long double most = to == kU64 ? UINT64_MAX : to == kU32 ? UINT32_MAX : INT32_MAX;
  return Wrapped(to, static_cast<Exact>(std::clamp<long double>(value.real(), to == kI32 ? INT32_MIN : 0, most)));
}

template <typename T>
Value Compare(v1::Op op, T a, T b) {
  return Truth(std::array{a == b, a != b, a < b, a <= b, b < a, a >= b}.at(op - v1::OP_EQUAL));
}

float OnReals(v1::Op op, float a, float b) {
  if (op == v1::OP_NEGATE) return -a;
  if (op < v1::OP_MIN) return std::array{a + b, a - b, a * b, a / b, std::fmod(a, b)}.at(op - v1::OP_ADD);
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? b : a;
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  return a_is_less == (op == v1::OP_MIN) ? a : b;
}

Exact OnIntegers(v1::Op op, v1::ScalarType type, Exact a, Exact b) {
  const auto count = static_cast<int>(b & (type == kU64 ? 63 : 31));
  switch (op) {
    case v1::OP_ADD:
    case v1::OP_ATOMIC_ADD:
      return a + b;
    case v1::OP_SUBTRACT:
      return a - b;
    case v1::OP_MULTIPLY:
      return static_cast<uint64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
    case v1::OP_DIVIDE:
      return b != 0 ? a / b : type == kI32 ? 0 : -1;
    case v1::OP_REMAINDER:
      return b != 0 ? a % b : 0;
    case v1::OP_MIN:
    case v1::OP_ATOMIC_MIN:
      return std::min(a, b);
    case v1::OP_MAX:
    case v1::OP_ATOMIC_MAX:
      return std::max(a, b);
    case v1::OP_NEGATE:
      return -a;
    case v1::OP_BIT_AND:
    case v1::OP_AND:
    case v1::OP_ATOMIC_AND:
      return a & b;
    case v1::OP_BIT_OR:
    case v1::OP_OR:
    case v1::OP_ATOMIC_OR:
      return a | b;
    case v1::OP_BIT_XOR:
    case v1::OP_ATOMIC_XOR:
      return a ^ b;
    case v1::OP_BIT_NOT:
      return ~a;
    case v1::OP_NOT:
      return a == 0;
    case v1::OP_SHIFT_LEFT:
      return a << count;
    case v1::OP_SHIFT_RIGHT:
      return a >> count;
    default:
      return b;
  }
}

struct Invocation {
  std::array<uint32_t, 3> local;
  int64_t budget;
  bool returned = false;
  std::map<std::string, Value> variables;
};
using Invocations = std::vector<Invocation*>;

class Workgroup {
 public:
  Workgroup(const v1::Program& program, Launch& launch, std::array<uint32_t, 3> id)
      : program_(program), launch_(launch), id_(id) {
    const v1::Size3& size = program.workgroup_size();
    size_ = {std::max(size.x(), 1U), std::max(size.y(), 1U), std::max(size.z(), 1U)};
    for (const auto& buffer : program.buffers()) shared_[buffer.name()].resize(buffer.length());
  }

  bool Run() {
    std::vector<Invocation> invocations(size_t{size_[0]} * size_[1] * size_[2]);
    Invocations all;
    for (uint32_t i = 0; i < invocations.size(); ++i) {
      invocations[i] = {{i % size_[0], i / size_[0] % size_[1], i / size_[0] / size_[1]}, launch_.loop_budget};
      all.push_back(&invocations[i]);
    }
    Run(program_.body(), all);
    return !exhausted_;
  }

 private:
  const v1::Node& node(uint32_t index) const { return program_.nodes(static_cast<int>(index)); }

  template <typename Declarations>
  static v1::ScalarType TypeOf(const Declarations& declarations, const std::string& name) {
    return std::ranges::find_if(declarations, [&](const auto& declared) { return declared.name() == name; })->type();
  }

  std::vector<uint64_t>& Elements(const std::string& name) {
    return shared_.at(name).empty() ? launch_.buffers.at(name) : shared_[name];
  }

  // A load, a store or an atomic.
  Value Access(const v1::Node& at, const std::vector<Value>& operands) {
    const v1::ScalarType type = TypeOf(program_.buffers(), at.name());
    std::vector<uint64_t>& elements = Elements(at.name());
    if (operands[0].number() < 0 || operands[0].number() >= static_cast<Exact>(elements.size())) return {type, 0};
    uint64_t& element = elements[operands[0].bits];
    const Value found = type == kBool ? Truth(element != 0) : Value{type, element};
    if (at.op() == v1::OP_ATOMIC_COMPARE_EXCHANGE) {
      if (element == operands[1].bits) element = operands[2].bits;
    } else if (at.op() != v1::OP_LOAD) {
      element = Wrapped(type, OnIntegers(at.op(), type, found.number(), operands[1].number())).bits;
    }
    return found;
  }

  Value Evaluate(uint32_t index, Invocation& self) {
    const v1::Node& at = node(index);
    const v1::Op op = at.op();
    std::vector<Value> operands;
    for (const uint32_t operand : at.operands()) operands.push_back(Evaluate(operand, self));
    if (op == v1::OP_LITERAL) return Literal(at.value());
    if (op == v1::OP_VARIABLE) return self.variables.at(at.name());
    if (op == v1::OP_PARAMETER) return {TypeOf(program_.parameters(), at.name()), launch_.parameters.at(at.name())};
    if (op == v1::OP_LENGTH) return {kU32, Elements(at.name()).size()};
    if (op == v1::OP_WORKGROUP_ID) return {kU32, id_[at.axis()]};
    if (op == v1::OP_LOCAL_ID) return {kU32, self.local[at.axis()]};
    if (op == v1::OP_INVOCATION_ID) return {kU32, id_[at.axis()] * size_[at.axis()] + self.local[at.axis()]};
    if (op == v1::OP_RETURN) self.returned = true;
    if (operands.empty()) return {};
    const Value a = operands.front();
    const Value b = operands.back();
    if (op == v1::OP_LET || op == v1::OP_ASSIGN) return self.variables[at.name()] = a;
    if (!at.name().empty()) return Access(at, operands);
    if (op == v1::OP_CAST) return Cast(a, at.type());
    if (op == v1::OP_SELECT) return a.bits != 0 ? operands[1] : b;
    if (op == v1::OP_POPCOUNT) return Wrapped(kU32, std::popcount(a.bits));
    if (op >= v1::OP_EQUAL && op <= v1::OP_GREATER_EQUAL) {
      return a.type == kF32 ? Compare(op, a.real(), b.real()) : Compare(op, a.number(), b.number());
    }
    return a.type == kF32 ? Real(OnReals(op, a.real(), b.real()))
                          : Wrapped(a.type, OnIntegers(op, a.type, a.number(), b.number()));
  }

  // Leaves out the bodies of loops.
  int64_t CountNodes(const Nodes& nodes) const {
    int64_t count = nodes.size();
    for (const uint32_t index : nodes) {
      const v1::Node& at = node(index);
      count +=
          CountNodes(at.operands()) + CountNodes(at.else_body()) + (at.op() == v1::OP_LOOP ? 0 : CountNodes(at.body()));
    }
    return count;
  }

  void RunLoop(const v1::Node& loop, Invocations running) {
    std::map<Invocation*, Exact> ends;
    for (Invocation* self : running) {
      const Value begin = Evaluate(loop.operands(0), *self);
      ends[self] = Evaluate(loop.operands(1), *self).number();
      self->variables[loop.name()] = begin;
    }
    const int64_t cost = CountNodes(loop.body()) + 1;
    while (!running.empty() && !exhausted_) {
      std::erase_if(running, [&](Invocation* self) {
        return self->returned || self->variables[loop.name()].number() >= ends[self];
      });
      for (Invocation* self : running) exhausted_ |= (self->budget -= cost) < 0;
      Run(loop.body(), running);
      for (Invocation* self : running) {
        Value& counter = self->variables[loop.name()];
        counter = Wrapped(counter.type, counter.number() + 1);
      }
    }
  }

  void Run(const Nodes& statements, Invocations running) {
    for (const uint32_t index : statements) {
      const v1::Node& at = node(index);
      std::erase_if(running, [](const Invocation* self) { return self->returned; });
      if (at.op() == v1::OP_LOOP) {
        RunLoop(at, running);
      } else if (at.op() == v1::OP_REGION) {
        Run(at.body(), running);
      } else if (at.op() == v1::OP_IF) {
        std::array<Invocations, 2> arms;
        for (Invocation* self : running) arms.at(Evaluate(at.operands(0), *self).bits).push_back(self);
        Run(at.body(), arms[1]);
        Run(at.else_body(), arms[0]);
      } else {
        for (Invocation* self : running) Evaluate(index, *self);
      }
    }
  }

  const v1::Program& program_;
  Launch& launch_;
  std::array<uint32_t, 3> id_;
  std::array<uint32_t, 3> size_{};
  Memory shared_;
  bool exhausted_ = false;
};

}  // namespace

bool Interpret(const v1::Program& program, Launch& launch) {
  for (const v1::BufferDeclaration& buffer : program.buffers()) {
    if (buffer.access() == v1::ACCESS_WRITE_ONLY) std::ranges::fill(launch.buffers.at(buffer.name()), 0);
  }
  const auto [x, y, z] = launch.grid;
  for (uint32_t i = 0; i < x * y * z; ++i) {
    if (!Workgroup(program, launch, {i % x, i / x % y, i / x / y}).Run()) return false;
  }
  return true;
}

}  // namespace knaster::reference
