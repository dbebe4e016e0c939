// Steps that tests of several topics take.
#pragma once

#include <algorithm>

#include "tests/kernels/rules/engine_fixture.h"
#include "tests/kernels/rules/language.h"
#include "tests/kernels/rules/scripts.h"

namespace knaster::testing {

class SharedSteps : public EngineTest {
 protected:
  // Returns the block's outputs.
  std::vector<uint64_t> Execute(const RuleBuilder& block) {
    const Executed executed = egraph_->Execute(block.rule);
    EXPECT_FALSE(executed.fault);
    return executed.values;
  }

  void Saturate() {
    for (bool changed = true; changed;) changed = egraph_->Iterate().changed;
  }

  // The values of kCost, sorted.
  std::vector<int64_t> Costs() {
    RuleBuilder query;
    query.rule.outputs = {query.Row(kCost, {query.New()}, query.New(Type::kI64))};
    const std::vector<uint64_t> bits = egraph_->Search(query.rule).values;
    std::vector<int64_t> values(bits.begin(), bits.end());
    std::ranges::sort(values);
    return values;
  }

  void StartSum(uint32_t terms) {
    EXPECT_FALSE(egraph_->Execute(SumOf(terms)).fault);
    egraph_->AddRule(Commute(kAdd));
    egraph_->AddRule(Associate(kAdd));
  }

  void ExpectAllSums(uint32_t terms) {
    const Contents all = AllSums(terms);
    EXPECT_EQ(egraph_->classes(), (1U << terms) - 1);
    EXPECT_EQ(egraph_->rows(), all.rows.size());
    EXPECT_EQ(IdFreeDigest(egraph_->Read()), IdFreeDigest(all));
  }
};

}  // namespace knaster::testing
