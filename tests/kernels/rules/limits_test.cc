// Limits and stops inside an iteration.
#include <gmock/gmock.h>

#include "absl/time/clock.h"
#include "tests/kernels/rules/shared_steps.h"

namespace knaster::testing {
namespace {

using ::testing::ElementsAre;
using LimitsTest = SharedSteps;

TEST_P(LimitsTest, LimitsHoldInsideAnIterationAndLoseNothing) {
  const uint32_t terms = Scaled(7, 5);
  StartSum(terms);
  EXPECT_EQ(egraph_->Iterate({.deadline = absl::Now()}).cut, Cut::kTime);
  EXPECT_EQ(egraph_->Iterate({.bytes = 1}).cut, Cut::kMemory);
  EXPECT_EQ(egraph_->rows(), 2 * terms - 1);
  for (const uint64_t rows : {15, 40, 100}) {
    Iteration iteration;
    while ((iteration = egraph_->Iterate({.rows = rows})).cut == Cut::kNone) ASSERT_TRUE(iteration.changed);
    EXPECT_EQ(iteration.cut, Cut::kRows);
    EXPECT_LE(egraph_->rows(), rows);
    EXPECT_GT(egraph_->rows(), rows / 2);
  }
  Saturate();
  ExpectAllSums(terms);
}

TEST_P(LimitsTest, TheMemoryLimitBoundsThePeak) {
  StartSum(30);
  const uint64_t bytes = Scaled(8 << 20, 200 << 10);
  Iteration iteration;
  while ((iteration = egraph_->Iterate({.bytes = bytes})).cut == Cut::kNone) ASSERT_TRUE(iteration.changed);
  EXPECT_EQ(iteration.cut, Cut::kMemory);
  EXPECT_LE(backend_->budget().peak(), bytes);
  EXPECT_GT(backend_->budget().peak(), bytes / 8);
}

TEST_P(LimitsTest, ACutIterationSetsNothingTwice) {
  egraph_->Declare(MergedBy(Primitive::kAdd, kCost));
  egraph_->Execute(SumOf(6));
  RuleBuilder count;
  const Variable sum = count.Row(kAdd, {count.New(), count.New()});
  count.Then().Add(Kind::kSet, kCost, {count.Row(kLeaf, {}), count.Literal(1)});
  count.Row(kNegate, {sum});
  egraph_->AddRule(count.rule);
  EXPECT_EQ(egraph_->Iterate({.rows = 15}).cut, Cut::kRows);
  EXPECT_THAT(Costs(), ElementsAre());
  Saturate();
  EXPECT_THAT(Costs(), ElementsAre(5));
}

TEST_P(LimitsTest, AStopAtAnyPointIsReported) {
  egraph_->Declare(MergedBy(Primitive::kMin, kCost));
  StartSum(3);
  RuleBuilder rule;
  const Variable sum = rule.Row(kAdd, {rule.New(), rule.New()});
  rule.Then().Add(Kind::kSet, kCost, {sum, rule.Call(Primitive::kCountMatches, {rule.String("aa"), rule.String("a")})});
  egraph_->AddRule(rule.rule);
  egraph_->Iterate();
  uint64_t stops = 0;
  for (uint64_t poll = 0;; poll += Scaled(1, 3), ++stops) {
    const absl::Status status = egraph_->TryIteration(*DeviceThatStopsAt(poll));
    if (status.ok()) break;
    ASSERT_EQ(status.code(), absl::StatusCode::kCancelled);
  }
  EXPECT_GT(stops, 5);
}

KNASTER_KERNEL_SUITE(LimitsTest);

}  // namespace
}  // namespace knaster::testing
