// Writes rules step by step. Steps go to the query until Then, and to the actions after it.
#pragma once

#include <optional>

#include "kernels/rules/rule.h"

namespace knaster::testing {

using rules::Primitive;
using rules::Rule;
using rules::Type;
using rules::Variable;
using Kind = rules::Step::Kind;
using egraph::BitsOf;

class RuleBuilder {
 public:
  RuleBuilder& Then() {
    in_query_ = false;
    return *this;
  }

  Variable New(Type type = Type::kClass) {
    rule.variables.push_back(type);
    return rule.variables.size() - 1;
  }

  // A step's site is its place among the actions.
  Variable Add(Kind kind, uint32_t target, std::vector<Variable> arguments, Variable result = 0, uint64_t bits = 0) {
    const uint32_t site = rule.actions.size();
    (in_query_ ? rule.query : rule.actions).push_back({kind, target, std::move(arguments), result, bits, site});
    return result;
  }

  Variable Row(uint32_t op, std::vector<Variable> children, std::optional<Variable> result = std::nullopt) {
    return Add(Kind::kRow, op, std::move(children), result ? *result : New());
  }

  Variable Literal(uint64_t bits, Type type = Type::kI64) { return Add(Kind::kLiteral, 0, {}, New(type), bits); }

  Variable String(std::string text) {
    rule.strings.push_back(std::move(text));
    return Literal(rule.strings.size() - 1, Type::kString);
  }

  Variable Call(Primitive primitive, std::vector<Variable> arguments, Type type = Type::kI64) {
    return Add(Kind::kPrimitive, static_cast<uint32_t>(primitive), std::move(arguments), New(type));
  }

  void RequireLess(Variable a, Variable b) {
    Call(Primitive::kGuard, {Call(Primitive::kLess, {a, b}, Type::kBool)}, Type::kUnit);
  }

  void Union(Variable a, Variable b) { Add(Kind::kUnion, 0, {a, b}); }

  Rule rule;

 private:
  bool in_query_ = true;
};

}  // namespace knaster::testing
