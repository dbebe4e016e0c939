#include "kernels/dataflow/explode.h"

#include "tests/kernels/harness.h"
#include "tests/reference/graph.h"

namespace knaster::testing {
namespace {

using reference::Rules;

class ExplodeTest : public KernelTest {
 protected:
  absl::StatusOr<std::shared_ptr<const graph::Graph>> Explode(const Rules& rules, AnyDevice* on = nullptr) {
    return On(on != nullptr ? *on : *device_, [&](auto& device) {
      return dataflow::Explode(device, {rules.procs, rules.blocks, rules.facts, Flatten(rules.intra),
                                        Flatten(rules.inter), Flatten(rules.gens), Flatten(rules.kills)});
    });
  }

  Rules RandomRules(uint32_t procs, uint32_t blocks, uint32_t facts, uint32_t most) {
    Rules rules{procs, blocks, facts};
    const auto fact = [&] { return Below(3) == 0 ? 0 : Below(facts); };
    for (uint32_t i = Below(most); i > 0; --i) rules.intra.push_back({Below(procs), Below(blocks), Below(blocks)});
    for (uint32_t i = Below(most); i > 0; --i)
      rules.inter.push_back({Below(procs), Below(blocks), Below(procs), Below(blocks)});
    for (uint32_t i = Below(most); i > 0; --i) rules.gens.push_back({Below(procs), Below(blocks), fact()});
    for (uint32_t i = Below(most); i > 0; --i) rules.kills.push_back({Below(procs), Below(blocks), fact()});
    return rules;
  }

  void Check(const Rules& rules) {
    const auto graph = Unwrap(Explode(rules));
    const reference::Csr expected =
        reference::ToCsr(uint64_t{rules.procs} * rules.blocks * rules.facts, reference::Explode(rules));
    EXPECT_EQ(Down(graph->forward.offsets), expected.offsets);
    EXPECT_EQ(Down(graph->forward.neighbours), expected.targets);
  }
};

TEST_P(ExplodeTest, GenWinsOverKillAndInterEdgesIgnoreBoth) {
  const auto graph = Unwrap(Explode({2, 2, 2, {{0, 0, 1}}, {{0, 0, 1, 0}}, {{0, 0, 1}}, {{0, 0, 1}}}));
  EXPECT_EQ(Down(graph->forward.offsets), (std::vector<uint64_t>{0, 3, 4, 4, 4, 4, 4, 4, 4}));
  EXPECT_EQ(Down(graph->forward.neighbours), (std::vector<uint32_t>{2, 3, 4, 5}));
}

TEST_P(ExplodeTest, SmallRulesMatchTheReference) {
  for (uint32_t seed = 0; seed < Scaled(400, 40) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    random_.seed(seed);
    const uint32_t procs = 1 + Below(3);
    const uint32_t blocks = 1 + Below(4);
    Check(RandomRules(procs, blocks, std::array{1U, 2U, 5U, 32U, 33U, 70U}[seed % 6], 25));
  }
}

TEST_P(ExplodeTest, LargeAndSkewedRulesMatchTheReference) {
  Check(RandomRules(40, 30, 130, 2500));
  Check(RandomRules(1, 2, 40'000, 8));
  Check(RandomRules(1, 2, 3, 700));
}

TEST_P(ExplodeTest, AZeroDimensionGivesOneOffset) {
  Check({0, 5, 5});
  Check({5, 0, 5});
  Check({UINT32_MAX, UINT32_MAX, 0});
}

TEST_P(ExplodeTest, NamesTheListAndTheIndexOfABadRule) {
  EXPECT_REFUSAL(Explode({2, 3, 4, {{0, 0, 0}, {1, 2, 3}}}).status(), kInvalidArgument,
                 "rules.intra_edges[1] names block 3, but blocks_per_proc is 3");
  EXPECT_REFUSAL(Explode({2, 3, 4, {}, {{0, 0, 2, 0}}}).status(), kInvalidArgument, "inter_edges[0] names procedure 2");
  EXPECT_REFUSAL(Explode({2, 3, 4, {}, {}, {{0, 0, 4}}}).status(), kInvalidArgument, "flow_gen[0] names fact 4");
  EXPECT_REFUSAL(Explode({0, 3, 4, {}, {}, {}, {{0, 0, 0}}}).status(), kInvalidArgument,
                 "flow_kill[0] names procedure 0");
  EXPECT_REFUSAL(Explode({65'536, 65'536, 1}).status(), kInvalidArgument, "overflows");
  EXPECT_REFUSAL(Explode({UINT32_MAX, UINT32_MAX, UINT32_MAX}).status(), kInvalidArgument, "overflows");
}

TEST_P(ExplodeTest, StopsAtAnyPoint) {
  const Rules rules = RandomRules(3, 4, 40, 60);
  for (uint64_t poll = 0;; ++poll) {
    const absl::Status status = Explode(rules, DeviceThatStopsAt(poll).get()).status();
    if (status.ok() && poll > 0) break;
    ASSERT_TRUE(absl::IsCancelled(status)) << status;
  }
}

KNASTER_KERNEL_SUITE(ExplodeTest);

}  // namespace
}  // namespace knaster::testing
