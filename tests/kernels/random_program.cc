// Invocations never race: each has its own elements of the outputs, shared memory is read only between two barriers,
// and a buffer that all of them update takes one commutative atomic, whose result is dropped.
#include "tests/kernels/random_program.h"

#include <bit>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"

namespace knaster::testing {
namespace {

using Type = v1::ScalarType;
using Statements = std::vector<uint32_t>;
constexpr Type kU32 = v1::SCALAR_TYPE_U32, kI32 = v1::SCALAR_TYPE_I32, kU64 = v1::SCALAR_TYPE_U64,
               kF32 = v1::SCALAR_TYPE_F32, kBool = v1::SCALAR_TYPE_BOOL;
constexpr uint32_t kOwnElements = 4;

class Generator : Case {
 public:
  explicit Generator(std::mt19937_64& random) : random_(random) {}

  Case Generate() {
    constexpr std::array<std::array<uint32_t, 3>, 8> kSizes = {
        {{1, 1, 1}, {7, 1, 1}, {32, 1, 1}, {64, 1, 1}, {4, 3, 2}, {1, 5, 1}, {300, 1, 1}, {2, 1, 70}}};
    size_ = kSizes[Below(kSizes.size())];
    program.mutable_workgroup_size()->set_x(size_[0]);
    program.mutable_workgroup_size()->set_y(size_[1]);
    program.mutable_workgroup_size()->set_z(size_[2]);
    const uint32_t lanes = size_[0] * size_[1] * size_[2];
    launch.grid = Below(2) ? std::array{1 + Below(1 + 800 / lanes), 1U, 1U}
                           : std::array{1 + Below(3), 1 + Below(2), 1 + Below(2)};
    invocations_ = lanes * launch.grid[0] * launch.grid[1] * launch.grid[2];
    if (Below(4) == 0) launch.loop_budget = Below(1500);
    has_barriers_ = Below(2);
    for (const Type type : kAllTypes) DeclareAll(type, lanes);

    Statements body = {Add(v1::OP_LET, {Flat(v1::OP_INVOCATION_ID, launch.grid)}, "self"),
                       Add(v1::OP_LET, {Flat(v1::OP_LOCAL_ID, {1, 1, 1})}, "lane")};
    variables_ = {{"self", kU32, false, false}, {"lane", kU32, false, false}};
    for (const uint32_t statement : RandomBlock(3, true, 12)) body.push_back(statement);
    program.mutable_body()->Assign(body.begin(), body.end());
    return {program, launch};
  }

 private:
  struct Variable {
    std::string name;
    Type type;
    bool uniform;
    bool assignable;
  };

  uint32_t Below(uint64_t bound) { return random_() % bound; }
  Type AnyType(uint32_t of_the_first = 5) { return kAllTypes[Below(of_the_first)]; }
  Type IntegerType() { return AnyType(3); }
  v1::Op Among(v1::Op first, v1::Op last) { return static_cast<v1::Op>(first + Below(last - first + 1)); }
  static std::string Name(const char* role, Type type) { return absl::StrCat(role, static_cast<int>(type)); }
  static bool IsInteger(Type type) { return type <= kU64; }

  uint64_t Bits(Type type) {
    const std::vector<uint64_t> edges = EdgeValues(type);
    if (type == kBool || Below(2)) return edges[Below(edges.size())];
    if (type == kF32) return std::bit_cast<uint32_t>(static_cast<float>(Below(4000)) / 7 - 100);
    return Below(2) ? Below(40) : random_() >> (type == kU64 ? 0 : 32);
  }

  std::vector<uint64_t> Elements(Type type, uint32_t length) {
    std::vector<uint64_t> elements(length);
    for (uint64_t& element : elements) element = type == kBool ? Below(3) * uint64_t{127} : Bits(type);
    return elements;
  }

  void DeclareAll(Type type, uint32_t lanes) {
    Declare(Name("in", type), type, v1::ACCESS_READ_ONLY, Elements(type, Below(8) ? Below(invocations_ + 40) : 0));
    Declare(Name("out", type), type, v1::ACCESS_WRITE_ONLY, Elements(type, invocations_ * kOwnElements - Below(3)));
    Declare(Name("own", type), type, v1::ACCESS_READ_WRITE, Elements(type, invocations_ * kOwnElements - Below(3)));
    Declare(Name("shared", type), type, v1::ACCESS_SHARED, std::vector<uint64_t>(std::max(1U, lanes - Below(2))));
    if (IsInteger(type)) Declare(Name("total", type), type, v1::ACCESS_READ_WRITE, Elements(type, Below(9)));
    total_op_[type] = Among(v1::OP_ATOMIC_ADD, v1::OP_ATOMIC_MAX);
    v1::ParameterDeclaration& parameter = *program.add_parameters();
    parameter.set_name(Name("p", type));
    parameter.set_type(type);
    launch.parameters[parameter.name()] = Bits(type);
  }

  uint32_t Flat(v1::Op id, std::array<uint32_t, 3> groups) {
    const uint32_t row = Add(v1::OP_ADD, {Add(v1::OP_MULTIPLY, {Id(id, 2), U32(size_[1] * groups[1])}), Id(id, 1)});
    return Add(v1::OP_ADD, {Add(v1::OP_MULTIPLY, {row, U32(size_[0] * groups[0])}), Id(id, 0)});
  }

  // One of the invocation's own elements or, by low bits that would look like one, none.
  uint32_t OwnIndex(int depth) {
    const uint32_t which = Below(3) ? U32(Below(kOwnElements))
                                    : Add(v1::OP_REMAINDER, {Expression(kU32, depth, false), U32(kOwnElements)});
    const uint32_t index =
        Add(v1::OP_ADD, {Add(v1::OP_MULTIPLY, {which, U32(invocations_)}), Add(v1::OP_VARIABLE, {}, "self")});
    if (Below(12) == 0) return Add(v1::OP_ADD, {Cast(index, kU64), Literal(kU64, uint64_t{1} << 32)});
    if (Below(12) == 0) return Add(v1::OP_BIT_OR, {Cast(index, kI32), Literal(kI32, 1U << 31)});
    return Cast(index, IntegerType());
  }

  uint32_t AnyIndex(int depth, bool uniform) {
    if (!uniform && Below(3) == 0)
      return Add(v1::OP_ADD, {Add(v1::OP_VARIABLE, {}, Below(2) ? "self" : "lane"), U32(Below(5) - 2)});
    const Type type = IntegerType();
    const uint32_t index = Expression(type, depth, uniform);
    return Below(4) ? Add(v1::OP_REMAINDER, {index, Literal(type, 1 + Below(40))}) : index;
  }

  uint32_t Leaf(Type type, bool uniform) {
    for (int attempt = Below(4) ? 12 : 0; attempt > 0; --attempt) {
      const Variable& variable = variables_[Below(variables_.size())];
      if (variable.type == type && (variable.uniform || !uniform)) return Add(v1::OP_VARIABLE, {}, variable.name);
    }
    const uint32_t choice = Below(type == kU32 ? 7 : 4);
    if (choice < 2) return Add(v1::OP_LOAD, {AnyIndex(0, uniform)}, Name("in", type));
    if (choice == 2) return Literal(type, Bits(type));
    if (choice == 3) return Add(v1::OP_PARAMETER, {}, Name("p", type));
    if (choice == 4) return Add(v1::OP_LENGTH, {}, Name(Below(2) ? "in" : "shared", AnyType()));
    return Id(uniform ? v1::OP_WORKGROUP_ID : Among(v1::OP_INVOCATION_ID, v1::OP_LOCAL_ID), Below(3));
  }

  uint32_t OwnAtomic(Type type, int depth) {
    const v1::Op op = Among(v1::OP_ATOMIC_ADD, v1::OP_ATOMIC_COMPARE_EXCHANGE);
    std::vector<uint32_t> operands = {OwnIndex(depth), Expression(type, depth, false)};
    if (op == v1::OP_ATOMIC_COMPARE_EXCHANGE) {
      const uint32_t expected = Below(2) ? Add(v1::OP_LOAD, {operands[0]}, Name("own", type)) : Leaf(type, false);
      operands.insert(operands.begin() + 1, expected);
    }
    return Add(op, operands, Name("own", type));
  }

  uint32_t Expression(Type type, int depth, bool uniform) {
    if (depth < 0) return Literal(type, Bits(type));
    if (depth == 0 || Below(6) == 0)
      return depth == 0 && Below(3) == 0 ? Literal(type, Bits(type)) : Leaf(type, uniform);
    const auto of = [&](Type wanted) { return Expression(wanted, depth - 1, uniform); };
    const uint32_t choice = Below(14);
    if (choice == 0) return Cast(of(AnyType()), type);
    if (choice == 1) return Add(v1::OP_SELECT, {of(kBool), of(type), of(type)});
    if (choice == 2) return Add(v1::OP_LOAD, {AnyIndex(depth - 1, uniform)}, Name("in", type));
    if (choice == 3 && !uniform) return Add(v1::OP_LOAD, {OwnIndex(depth - 1)}, Name("own", type));
    if (type == kBool) {
      if (choice == 4) return Add(v1::OP_NOT, {of(kBool)});
      if (choice <= 6) return Add(Among(v1::OP_AND, v1::OP_OR), {of(kBool), of(kBool)});
      const Type compared = AnyType();
      return Add(Among(v1::OP_EQUAL, compared == kBool ? v1::OP_NOT_EQUAL : v1::OP_GREATER_EQUAL),
                 {of(compared), of(compared)});
    }
    if (choice == 4) return Add(IsInteger(type) && Below(2) ? v1::OP_BIT_NOT : v1::OP_NEGATE, {of(type)});
    if (choice == 5 && type == kU32) return Add(v1::OP_POPCOUNT, {of(IntegerType())});
    if (choice == 6 && IsInteger(type))
      return Add(Among(v1::OP_SHIFT_LEFT, v1::OP_SHIFT_RIGHT), {of(type), of(IntegerType())});
    if (choice == 7 && IsInteger(type) && !uniform) return OwnAtomic(type, depth - 1);
    const uint32_t first = of(type);
    const uint32_t second = Below(8) ? of(type) : first;
    return Add(choice <= 9 && IsInteger(type) ? Among(v1::OP_BIT_AND, v1::OP_BIT_XOR) : Among(v1::OP_ADD, v1::OP_MAX),
               {first, second});
  }

  std::string NewVariable(Type type, bool uniform, bool assignable) {
    return variables_.emplace_back(Variable{absl::StrCat("v", variables_.size()), type, uniform, assignable}).name;
  }

  uint32_t Let(uint32_t value, Type type, bool uniform) {
    return Add(v1::OP_LET, {value}, NewVariable(type, uniform, !uniform));
  }
  uint32_t StoreOwn(const char* role, Type type, uint32_t value) {
    return Add(v1::OP_STORE, {OwnIndex(1), value}, Name(role, type));
  }

  // Adds a variable's value into the invocation's own elements, so that no wrong value goes unseen.
  uint32_t Publish(const Variable& variable) {
    const uint32_t value = Add(v1::OP_VARIABLE, {}, variable.name);
    if (IsInteger(variable.type)) return Add(v1::OP_ATOMIC_ADD, {OwnIndex(-1), value}, Name("own", variable.type));
    return StoreOwn("out", variable.type, value);
  }

  void ExchangeThroughSharedMemory(Statements& statements) {
    const Type type = AnyType();
    const std::string shared = Name("shared", type);
    const uint32_t value = Expression(type, 2, false);
    statements.push_back(IsInteger(type) && Below(2)
                             ? Add(total_op_[type], {AnyIndex(1, false), value}, shared)
                             : Add(v1::OP_STORE, {Add(v1::OP_VARIABLE, {}, "lane"), value}, shared));
    statements.push_back(Add(v1::OP_BARRIER));
    statements.push_back(Let(Add(v1::OP_LOAD, {AnyIndex(1, Below(3) == 0)}, shared), type, false));
    statements.push_back(Add(v1::OP_BARRIER));
  }

  void AddLoop(Statements& statements, int depth, bool together) {
    const bool uniform = Below(2);
    const Type type = IntegerType();
    statements.push_back(Let(Expression(type, 1, uniform), type, uniform));
    const uint32_t begin = Add(v1::OP_VARIABLE, {}, variables_.back().name);
    const uint32_t end =
        Add(v1::OP_ADD, {begin, Add(v1::OP_BIT_AND, {Expression(type, 1, uniform), Literal(type, 3)})});
    const std::string counter = NewVariable(type, uniform, false);
    statements.push_back(Block(v1::OP_LOOP, {begin, end}, counter, RandomBlock(depth - 1, together && uniform, 4)));
    variables_.pop_back();
  }

  // `together`: all invocations of the workgroup run the block, or none does.
  Statements RandomBlock(int depth, bool together, uint32_t most) {
    const size_t variables_before = variables_.size();
    Statements statements;
    for (uint32_t left = most / 2 + Below(most); left > 0; --left) {
      const Type type = AnyType();
      const bool uniform = Below(3) == 0;
      const Variable target = variables_[Below(variables_.size())];
      const uint32_t choice = Below(depth > 0 ? 12 : 8);
      if (choice < 2) {
        statements.push_back(Let(Expression(type, 3, uniform), type, uniform));
      } else if (choice < 4 && target.assignable) {
        statements.push_back(Add(v1::OP_ASSIGN, {Expression(target.type, 2, uniform)}, target.name));
      } else if (choice < 6) {
        statements.push_back(StoreOwn(Below(2) ? "out" : "own", type, Expression(type, 3, uniform)));
      } else if (choice == 6 && IsInteger(type)) {
        statements.push_back(
            Add(total_op_[type], {AnyIndex(1, uniform), Expression(type, 2, false)}, Name("total", type)));
      } else if (choice < 8 && has_barriers_ && together) {
        ExchangeThroughSharedMemory(statements);
      } else if (choice < 8 && (together || !has_barriers_)) {
        const uint32_t rarely =
            Add(v1::OP_AND, {Expression(kBool, 2, has_barriers_), Expression(kBool, 2, has_barriers_)});
        statements.push_back(depth < 2 && Below(4) == 0 ? Add(v1::OP_RETURN)
                                                        : Block(v1::OP_IF, {rarely}, "", {Add(v1::OP_RETURN)}));
      } else if (choice == 8 || choice == 9) {
        const uint32_t condition = Expression(kBool, 2, uniform);
        const Statements body = RandomBlock(depth - 1, together && uniform, Below(8) ? 4 : 1);
        statements.push_back(
            Block(v1::OP_IF, {condition}, "", body, RandomBlock(depth - 1, together && uniform, 1 + Below(3))));
      } else if (choice == 10) {
        AddLoop(statements, depth, together);
      } else if (choice == 11) {
        statements.push_back(Block(v1::OP_REGION, {}, "*/ #include \"label\"", RandomBlock(depth - 1, together, 2)));
      }
    }
    for (; variables_.size() > variables_before; variables_.pop_back())
      statements.push_back(Publish(Variable(variables_.back())));
    return statements;
  }

  std::mt19937_64& random_;
  std::array<uint32_t, 3> size_{};
  uint32_t invocations_ = 0;
  bool has_barriers_ = false;
  std::map<Type, v1::Op> total_op_;
  std::vector<Variable> variables_;
};

}  // namespace

std::vector<uint64_t> EdgeValues(v1::ScalarType type) {
  if (type == kBool) return {0, 1};
  if (type == kF32) {
    using Limits = std::numeric_limits<float>;
    std::vector<uint64_t> bits;
    for (const float value :
         {0.0F, 0.1F, 0.999F, 1.0F, 3.0F, 0x1p24F, 0x1.fffffep30F, 0x1p31F, 0x1.fffffep31F, 0x1p32F, 0x1p63F, 0x1p64F,
          Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
      bits.insert(bits.end(), {std::bit_cast<uint32_t>(value), std::bit_cast<uint32_t>(-value)});
    }
    return bits;
  }
  std::vector<uint64_t> bits = {
      0, 1, 2, 7, 31, 32, 33, 63, 64, (1 << 24) + 1, INT32_MAX, 1U << 31, (1U << 31) + 1, UINT32_MAX - 6, UINT32_MAX};
  if (type == kU64)
    bits.insert(bits.end(), {1ULL << 32, (1ULL << 32) + 1, INT64_MAX, 1ULL << 63, 0x8000008000000001, UINT64_MAX});
  return bits;
}

uint32_t Case::Add(v1::Op op, const std::vector<uint32_t>& operands, const std::string& name) {
  v1::Node& added = *program.add_nodes();
  added.set_op(op);
  added.mutable_operands()->Assign(operands.begin(), operands.end());
  added.set_name(name);
  return program.nodes_size() - 1;
}

uint32_t Case::Literal(v1::ScalarType type, uint64_t bits) {
  const uint32_t literal = Add(v1::OP_LITERAL);
  v1::Scalar& value = *node(literal).mutable_value();
  if (type == kU32) value.set_u32(bits);
  if (type == kI32) value.set_i32(static_cast<int32_t>(bits));
  if (type == kU64) value.set_u64(bits);
  if (type == kF32) value.set_f32(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  if (type == kBool) value.set_boolean(bits != 0);
  return literal;
}

uint32_t Case::Cast(uint32_t value, v1::ScalarType type) {
  const uint32_t cast = Add(v1::OP_CAST, {value});
  node(cast).set_type(type);
  return cast;
}

uint32_t Case::Id(v1::Op op, uint32_t axis) {
  const uint32_t id = Add(op);
  node(id).set_axis(axis);
  return id;
}

uint32_t Case::Block(v1::Op op, const std::vector<uint32_t>& operands, const std::string& name,
                     const std::vector<uint32_t>& body, const std::vector<uint32_t>& else_body) {
  const uint32_t block = Add(op, operands, name);
  node(block).mutable_body()->Assign(body.begin(), body.end());
  node(block).mutable_else_body()->Assign(else_body.begin(), else_body.end());
  return block;
}

void Case::Declare(const std::string& name, v1::ScalarType type, v1::Access access, std::vector<uint64_t> elements) {
  v1::BufferDeclaration& buffer = *program.add_buffers();
  buffer.set_name(name);
  buffer.set_type(type);
  buffer.set_access(access);
  if (access == v1::ACCESS_SHARED) return buffer.set_length(elements.size());
  launch.buffers[name] = std::move(elements);
}

Case RandomValidCase(std::mt19937_64& random) { return Generator(random).Generate(); }

}  // namespace knaster::testing
