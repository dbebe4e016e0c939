// The primitives, at their edges.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/kernels/rules/shared_steps.h"

namespace knaster::testing {
namespace {

using ::testing::ElementsAre;
using PrimitivesTest = SharedSteps;

TEST_P(PrimitivesTest, IntegersFailExactlyWhenTheyOverflow) {
  const std::vector<int64_t> edges = {0, 1, -1, 2, -2, 3037000500, -3037000499, int64_t{1} << 62, INT64_MAX, INT64_MIN};
  RuleBuilder block = Block();
  for (const int64_t edge : edges) block.Row(kNumber, {block.Literal(edge)});
  Execute(block);
  for (const Primitive primitive : {Primitive::kAdd, Primitive::kSubtract, Primitive::kMultiply, Primitive::kDivide}) {
    RuleBuilder query;
    const std::vector<Variable> both = {query.New(Type::kI64), query.New(Type::kI64)};
    for (const Variable operand : both) query.Row(kNumber, {operand});
    query.rule.outputs = {query.Call(primitive, both)};
    std::vector<uint64_t> expected;
    for (const __int128_t a : edges) {
      for (const __int128_t b : edges) {
        if (primitive == Primitive::kDivide && b == 0) continue;
        const __int128_t exact = primitive == Primitive::kAdd        ? a + b
                                 : primitive == Primitive::kSubtract ? a - b
                                 : primitive == Primitive::kMultiply ? a * b
                                                                     : a / b;
        if (exact >= INT64_MIN && exact <= INT64_MAX) expected.push_back(exact);
      }
    }
    EXPECT_EQ(egraph_->Search(query.rule).values, expected);
  }
}

TEST_P(PrimitivesTest, TranscendentalsGiveTheNearestDouble) {
  RuleBuilder block = Block();
  std::vector<uint64_t> expected;
  const auto expect = [&](Primitive primitive, const std::vector<double>& operands, double nearest) {
    std::vector<Variable> arguments;
    arguments.reserve(operands.size());
    for (const double operand : operands) arguments.push_back(block.Literal(BitsOf(operand), Type::kF64));
    block.rule.outputs.push_back(block.Call(primitive, arguments, Type::kF64));
    expected.push_back(BitsOf(nearest));
  };
  const std::vector<double> edges = {0,   -0.0, -3, 1,     -1,     2,        -2,        3,
                                     0.5, -0.5, 10, 1e300, -1e300, HUGE_VAL, -HUGE_VAL, std::nan("")};
  for (const double a : edges) {
    expect(Primitive::kFloatExp, {a}, std::exp(a));
    if (!(a <= 0)) expect(Primitive::kFloatLog, {a}, std::log(a));
    for (const double b : edges) expect(Primitive::kFloatPow, {a, b}, std::pow(a, b));
  }
  for (int i = 0; i < 40; ++i) {
    const double a = (1 + Below(1 << 30)) / 1e7;
    const double b = Below(1 << 30) / 1e8 - 5;
    expect(Primitive::kFloatExp, {b}, static_cast<double>(expl(b)));
    expect(Primitive::kFloatLog, {a}, static_cast<double>(logl(a)));
    expect(Primitive::kFloatPow, {a, b}, static_cast<double>(powl(a, b)));
  }
  EXPECT_EQ(Execute(block), expected);
}

TEST_P(PrimitivesTest, StringsAreMadeOnTheHost) {
  RuleBuilder block = Block();
  const Variable joined =
      block.Call(Primitive::kConcatenate,
                 {block.String("é-"), block.Call(Primitive::kIntegerToString, {block.Literal(-12)}, Type::kString)},
                 Type::kString);
  block.rule.outputs = {block.Call(Primitive::kReplace, {joined, block.String("-"), block.String("+-")}, Type::kString),
                        block.Call(Primitive::kReplace, {joined, block.String(""), block.String(".")}, Type::kString)};
  for (const double value : {3.0, 1e16, 1.5e-7, 0.0001}) {
    block.rule.outputs.push_back(
        block.Call(Primitive::kFloatToString, {block.Literal(BitsOf(value), Type::kF64)}, Type::kString));
  }
  std::vector<std::string> texts;
  for (const uint64_t number : Execute(block)) texts.push_back(egraph_->text(number));
  EXPECT_THAT(texts, ElementsAre("é+-+-12", ".é.-.-.1.2.", "3.0", "1e16", "1.5e-7", "0.0001"));
}

KNASTER_KERNEL_SUITE(PrimitivesTest);

}  // namespace
}  // namespace knaster::testing
