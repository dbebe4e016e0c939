// Which matches fire, and what an iteration makes of them.
#include <gmock/gmock.h>

#include "tests/kernels/rules/shared_steps.h"

namespace knaster::testing {
namespace {

using ::testing::ElementsAre;
using MatchingTest = SharedSteps;

TEST_P(MatchingTest, SumsSaturateAtTheKnownSize) {
  const uint32_t terms = Scaled(9, 5);
  StartSum(terms);
  Saturate();
  ExpectAllSums(terms);
  EXPECT_EQ(egraph_->Iterate().rules[1].matches, 0);
}

TEST_P(MatchingTest, EveryMatchFiresOnceOverManySmallIterations) {
  const uint32_t length = Scaled(60, 12);
  RuleBuilder block = Block();
  for (uint32_t i = 0; i < length; ++i) block.Row(kMultiply, {block.Literal(i), block.Literal(i + 1)});
  block.Row(kAdd, {block.Literal(0), block.Literal(0)});
  Execute(block);
  RuleBuilder extend;
  const Variable from = extend.New(Type::kI64);
  const Variable by = extend.New(Type::kI64);
  const Variable to = extend.New(Type::kI64);
  extend.Row(kAdd, {from, by});
  extend.Row(kMultiply, {by, to});
  extend.Then().Row(kAdd, {from, to});
  extend.Row(kAdd, {to, to});
  egraph_->AddRule(extend.rule);
  uint64_t matches = 0;
  for (uint32_t i = 0; i <= length; ++i) matches += egraph_->Iterate().rules[0].matches;
  EXPECT_EQ(egraph_->CountRows(kOps)[kAdd], (length + 1) * (length + 2) / 2);
  EXPECT_EQ(matches, length * (length + 1) / 2);
}

TEST_P(MatchingTest, BackOffBansAndStillSaturates) {
  StartSum(4);
  uint32_t bans = 0;
  for (Iteration iteration; (iteration = egraph_->Iterate({}, BackOff{4, 2})).changed;) {
    for (size_t i = 0; i < iteration.rules.size(); ++i) {
      bans += iteration.rules[i].banned;
      EXPECT_LE(iteration.rules[i].matches, iteration.rules[i].banned ? 0 : 4U << egraph_->bans(i));
    }
  }
  EXPECT_GT(bans, 2);
  ExpectAllSums(4);
}

TEST_P(MatchingTest, ADeepTermTakesTurnsAndFewWaits) {
  const uint32_t depth = Scaled(100000, 17000);
  RuleBuilder block = Block();
  Variable term = block.Row(kLeaf, {});
  for (uint32_t i = 0; i < depth; ++i) term = block.Row(kNegate, {term});
  block.rule.outputs = {term};
  const uint64_t waits = device_->counters().host_waits;
  EXPECT_THAT(Execute(block), ElementsAre(depth));
  std::swap(block.rule.query, block.rule.actions);
  EXPECT_THAT(egraph_->Search(block.rule, 1).values, ElementsAre(depth));
  EXPECT_LT(device_->counters().host_waits - waits, 100);
}

TEST_P(MatchingTest, NewClassesFollowSparseIds) {
  const std::vector<TestedEGraph::PlainRow> rows = {
      {70, kLeaf, {}, 1}, {900, kNegate, {70}, 2}, {5000, kAdd, {70, 900}, 3}, {6000, kAdd, {70, 900}, 4}};
  egraph_ = std::make_unique<TestedEGraph>(*device_, rows);
  EXPECT_EQ(egraph_->rows(), 3);
  RuleBuilder rule;
  const Variable sum = rule.Row(kAdd, {rule.New(), rule.New()});
  rule.Then().Row(kNegate, {sum});
  egraph_->AddRule(rule.rule);
  Saturate();
  EXPECT_THAT(egraph_->Representatives({6000, 6001}), ElementsAre(5000, 6001));
}

KNASTER_KERNEL_SUITE(MatchingTest);

}  // namespace
}  // namespace knaster::testing
