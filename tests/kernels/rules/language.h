// The tables and the rules that the tests share.
#pragma once

#include "tests/kernels/rules/rule_builder.h"

namespace knaster::testing {

enum Op : uint8_t {
  // Constructors. The child of kNumber is an i64, and the others take classes unless a test says otherwise.
  kLeaf,
  kNumber,
  kNegate,
  kAdd,
  kMultiply,
  kChoose,
  kMark,
  // Functions of one class. The value of kAlias is a class, and the others are i64s.
  kCost,
  kLevel,
  kTally,
  kAlias,
  kOps,
};

inline RuleBuilder Block() { return RuleBuilder().Then(); }

inline rules::Function MergedBy(Primitive merge, Op op) {
  RuleBuilder rule = Block();
  const std::vector<Variable> both = {rule.New(Type::kI64), rule.New(Type::kI64)};
  rule.rule.outputs = {rule.Call(merge, both)};
  return {op, Type::kI64, true, rule.rule};
}

inline Rule Commute(Op op) {
  RuleBuilder rule;
  const Variable a = rule.New();
  const Variable b = rule.New();
  const Variable sum = rule.Row(op, {a, b});
  rule.Then().Union(sum, rule.Row(op, {b, a}));
  return rule.rule;
}

inline Rule Associate(Op op) {
  RuleBuilder rule;
  const Variable a = rule.New();
  const Variable b = rule.New();
  const Variable c = rule.New();
  const Variable sum = rule.Row(op, {a, rule.Row(op, {b, c})});
  rule.Then();
  rule.Union(sum, rule.Row(op, {rule.Row(op, {a, b}), c}));
  return rule.rule;
}

inline Rule NumbersBelow(uint32_t bound) {
  RuleBuilder block = Block();
  for (uint32_t i = 0; i < bound; ++i) block.Row(kNumber, {block.Literal(i)});
  return block.rule;
}

// Adds the sum of the numbers below `terms`.
inline Rule SumOf(uint32_t terms) {
  RuleBuilder block = Block();
  Variable sum = block.Row(kNumber, {block.Literal(0)});
  for (uint32_t i = 1; i < terms; ++i) sum = block.Row(kAdd, {block.Row(kNumber, {block.Literal(i)}), sum});
  return block.rule;
}

}  // namespace knaster::testing
