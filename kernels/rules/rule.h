// Rules as the engine takes them: flat lists of steps over typed variables, with no names and no nesting.
// The engine trusts them to be well typed and grounded.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/egraph/store/literals.h"
#include "kernels/rules/primitive.h"

namespace knaster::rules {

using egraph::Type;
using Variable = uint32_t;

struct Step {
  enum class Kind : uint8_t {
    // `result` is `bits`: an i64, a bool as 0 or 1, 0 for Unit, an f64 from egraph::BitsOf, or an index into `strings`.
    kLiteral,
    // `result` is the e-graph's root number `target`.
    kGlobal,
    // In a query, a row of op `target` with `arguments` for children and `result` for its class or value. In actions, a
    // constructor's row is made if it is missing, and a function's missing row is a fault.
    kRow,
    // `result` is Primitive `target` of one to three arguments. Failing ends a match in a query, and is a fault in
    // actions.
    kPrimitive,

    // The rest are actions only, and have no result.
    kUnion,
    // A union of `arguments[0]` with the row of the step just before, which makes `arguments[1]`. If the iteration
    // also deletes that row, the row moves to the class instead, as in egglog.
    kPlace,
    // The last of `arguments` is the value for function `target`.
    kSet,
    kSubsume,
    kDelete,
    // Always a fault.
    kPanic,
    // Makes `arguments[0]` the e-graph's next root. Only for Engine::Execute, whose later steps may read it.
    kDefineGlobal,
  };

  Kind kind;
  uint32_t target = 0;
  std::vector<Variable> arguments;
  Variable result = 0;
  uint64_t bits = 0;
  // The caller's own number for this step, which a fault reports.
  uint32_t fault_point = 0;
};

struct Rule {
  std::vector<Type> variables;
  // In any order. Steps that share a variable must agree on it, which is how equality is said: a variable may be the
  // result of several. Every variable is in a kRow step, or is the result of a step whose arguments are so grounded.
  std::vector<Step> query;
  // In order. Each result is a new variable. Unions, sets, subsumptions and deletions wait until every match has run.
  std::vector<Step> actions;
  // What Engine::Execute and Engine::Search return, and the value of a merge.
  std::vector<Variable> outputs;
  std::vector<std::string> strings;
  // Fires on every match in every iteration, and not only on new ones.
  bool naive = false;
  bool matches_subsumed = false;
};

// For a step of the kind kPrimitive. Strings are ordered by their text, which only the host has.
inline bool Orders(const Step& call) {
  const auto primitive = static_cast<Primitive>(call.target);
  return primitive == Primitive::kOrderingMin || primitive == Primitive::kOrderingMax;
}
inline bool NeedsHost(const Rule& rule, const Step& call) {
  return static_cast<Primitive>(call.target) >= kFirstHostPrimitive ||
         (Orders(call) && rule.variables[call.result] == Type::kString);
}
// It goes by bits, so its arguments must have one zero.
inline bool ComparesFloats(const Rule& rule, const Step& call) {
  return (Orders(call) || static_cast<Primitive>(call.target) == Primitive::kEqual) &&
         rule.variables[call.arguments[0]] == Type::kF64;
}

// An op whose rows map their children to a value. Any other op is a constructor.
struct Function {
  uint32_t op = 0;
  Type value = Type::kClass;
  // Without one, two values for one row are a fault.
  bool has_merge = false;
  // Actions of the kinds up to kPrimitive, from the old value in variable 0 and the new one in variable 1 to
  // `outputs[0]`. It may read only functions that were declared earlier.
  Rule merge;
  // Whether a value that equals the old one is dropped without a merge.
  bool skips_equal = false;
};

}  // namespace knaster::rules
