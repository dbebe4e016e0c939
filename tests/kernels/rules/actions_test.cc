// Sets, deletions, subsumptions and faults.
#include <gmock/gmock.h>

#include "tests/kernels/rules/shared_steps.h"

namespace knaster::testing {
namespace {

using ::testing::ElementsAre;
using ActionsTest = SharedSteps;

TEST_P(ActionsTest, ValuesMergeInOrderAndWhenRowsCollapse) {
  egraph_->Declare(MergedBy(Primitive::kSubtract, kCost));
  RuleBuilder block = Block();
  const Variable leaf = block.Row(kLeaf, {});
  for (const int value : {100, 3, 20}) block.Add(Kind::kSet, kCost, {leaf, block.Literal(value)});
  block.Add(Kind::kSet, kCost, {block.Row(kNegate, {leaf}), block.Literal(7)});
  Execute(block);
  EXPECT_THAT(Costs(), ElementsAre(7, 77));
  block = Block();
  block.Union(block.Row(kLeaf, {}), block.Row(kNegate, {block.Row(kLeaf, {})}));
  Execute(block);
  EXPECT_THAT(Costs(), ElementsAre(70));
  egraph_->ExpectSound();
}

TEST_P(ActionsTest, ADeletionComesBeforeASet) {
  egraph_->Declare(MergedBy(Primitive::kMin, kCost));
  RuleBuilder block = Block();
  block.Add(Kind::kSet, kCost, {block.Row(kLeaf, {}), block.Literal(1)});
  block.Add(Kind::kSet, kCost, {block.Row(kNegate, {block.Row(kLeaf, {})}), block.Literal(2)});
  Execute(block);
  RuleBuilder rule;
  const Variable key = rule.New();
  rule.Row(kCost, {key}, rule.New(Type::kI64));
  rule.Then().Add(Kind::kSet, kCost, {rule.Row(kLeaf, {}), rule.Literal(9)});
  rule.Add(Kind::kDelete, kCost, {key});
  egraph_->AddRule(rule.rule);
  EXPECT_TRUE(egraph_->Iterate().changed);
  EXPECT_THAT(Costs(), ElementsAre(9));
}

TEST_P(ActionsTest, SubsumedRowsMatchOnlyOnRequest) {
  RuleBuilder block = Block();
  block.Add(Kind::kSubsume, kNegate, {block.Row(kLeaf, {})});
  Execute(block);
  RuleBuilder query;
  query.Row(kNegate, {query.New()});
  EXPECT_EQ(egraph_->Search(query.rule, 5).count, 0);
  query.rule.matches_subsumed = true;
  EXPECT_EQ(egraph_->Search(query.rule, 5).count, 1);
}

TEST_P(ActionsTest, FaultsNameTheirPlace) {
  egraph_->Declare({kCost, Type::kI64});
  RuleBuilder block = Block();
  for (const int value : {1, 1, 2}) block.Add(Kind::kSet, kCost, {block.Row(kLeaf, {}), block.Literal(value)});
  EXPECT_EQ(egraph_->Execute(block.rule).fault.value_or(Fault{}).kind, Fault::Kind::kConflict);

  egraph_->AddRule(Commute(kAdd));
  RuleBuilder rule;
  const Variable leaf = rule.Row(kLeaf, {});
  rule.Then();
  rule.Row(kCost, {rule.Row(kNegate, {leaf})}, rule.New(Type::kI64));
  egraph_->AddRule(rule.rule);
  const Fault fault = egraph_->Iterate().fault.value_or(Fault{});
  EXPECT_EQ(std::tuple(fault.kind, fault.index, fault.point), std::tuple(Fault::Kind::kStep, 1, 1));
}

KNASTER_KERNEL_SUITE(ActionsTest);

}  // namespace
}  // namespace knaster::testing
