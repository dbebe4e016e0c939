// The options and the forms of an extraction. tests/kernels compares the costs with a reference.
#include <cmath>

#include "tests/server/harness.h"
#include "tests/server/rules.h"

namespace knaster::test {
namespace {

using client::Resident;
using ::testing::ElementsAre;

// `top` is (pair big big), a tree of 21 and a DAG of 11, or else `flat` at 15. `loop` has only itself for a child.
client::EGraph Choices() {
  return {.rows = {.eclass = {0, 1, 1, 2},
                   .op = {0, 1, 2, 3},
                   .children_len = {0, 2, 0, 1},
                   .children = {0, 0, 2},
                   .cost = {10, 1, 15, 1},
                   .names = {"n0", "n1", "n2", "n3"}},
          .roots = {1, 2, 0},
          .op_names = {"big", "pair", "flat", "again"},
          .classes = {.names = {"leaf", "top", "loop"}}};
}

class ExtractionTest : public ServiceTest {
 protected:
  void SetUp() override { Must(knaster().UploadEGraph("e", Choices())); }

  absl::StatusOr<client::ExtractResult> Extract(const client::ExtractionOptions& options, const Names& roots = {}) {
    return knaster().Extract(Resident{"e"}, {.roots = {.names = roots}, .extraction = options, .as_names = true});
  }
};

TEST_F(ExtractionTest, GivesEachRootItsCostAndTerm) {
  const client::Extraction tree = Must(Extract({})).extraction;
  EXPECT_THAT(tree.roots.names, ElementsAre("top", "loop", "leaf"));
  EXPECT_THAT(tree.costs, ElementsAre(15, INFINITY, 10));
  EXPECT_EQ(TextOf(tree.terms, tree.nodes.at(0)), "flat");
  EXPECT_EQ(tree.terms.row_names.at(tree.nodes[0]), "n2");
  EXPECT_EQ(tree.terms.eclass.names.at(tree.nodes[0]), "top");
  EXPECT_EQ(tree.nodes.at(1), client::kNoTerm);

  const client::EGraph choices = Choices();
  const auto packed = Must(knaster().Extract(choices, {.extraction = {.omit_terms = true}}));
  EXPECT_EQ(packed.extraction.costs, tree.costs);
  EXPECT_EQ(packed.extraction.roots.ids, choices.roots);
  EXPECT_TRUE(packed.extraction.terms.children_len.empty());
  EXPECT_EQ(packed.image.version, 0);
}

TEST_F(ExtractionTest, FollowsTheCostModelAndTheCostsOfOps) {
  const client::Extraction dag = Must(Extract({.model = client::CostModel::kDag}, {"top", "leaf"})).extraction;
  EXPECT_EQ(dag.total_cost, 11);
  EXPECT_EQ(TextOf(dag.terms, dag.nodes.at(0)), "(pair big big)");
  EXPECT_THAT(Must(Extract({.op_costs = {{"big", 0.25}}}, {"top"})).extraction.costs, ElementsAre(1.5));
  EXPECT_THAT(Must(Extract({.op_costs = {{client::OpNumber{2}, INFINITY}}}, {"top"})).extraction.costs,
              ElementsAre(21));

  const client::Extraction variants = Must(Extract({.variants = UINT64_MAX})).extraction;
  EXPECT_THAT(variants.variant_counts, ElementsAre(2, 0, 1));
  EXPECT_THAT(variants.costs, ElementsAre(15, 21, 10));
}

TEST_F(ExtractionTest, ManyRootsComeInParts) {
  const uint32_t depth = OnCuda() ? 500 : 100'000;
  client::EGraph chains = TwoChains(depth);
  chains.roots = chains.rows.eclass;
  const client::Extraction all = Must(knaster().Extract(chains, {.as_names = true})).extraction;
  std::vector<double> expected;
  for (const uint32_t id : chains.roots) expected.push_back(uint32_t{id / 2 + 1});
  EXPECT_TRUE(all.costs == expected);
  EXPECT_EQ(all.terms.op.names.size(), chains.roots.size());
}

TEST_F(ExtractionTest, RefusesBadRequestsByField) {
  const auto invalid = [](const char* text) { return FailsWith(Code::kInvalidArgument, text); };
  EXPECT_THAT(Extract({}, {"top", "absent"}), FailsWith(Code::kNotFound, "roots.names[1]"));
  EXPECT_THAT(Extract({}, {"77"}), FailsWith(Code::kNotFound, "77"));
  EXPECT_THAT(Extract({.op_costs = {{"absent", 1}}}), FailsWith(Code::kNotFound, "options.op_costs[0]"));
  EXPECT_THAT(Extract({.op_costs = {{"big", -1}}}), invalid("options.op_costs[0].cost is -1"));
  EXPECT_THAT(Extract({.op_costs = {{"big", NAN}}}), invalid("options.op_costs[0].cost is nan"));
  EXPECT_THAT(Extract({.op_costs = {{"big", 1}, {client::OpNumber{0}, 2}}}), invalid("op_costs[1] repeats an op"));
  EXPECT_THAT(Extract({.op_costs = {{client::OpNumber{UINT32_MAX}, 2}}}), invalid("only ops below"));
  EXPECT_THAT(Extract({.model = client::CostModel::kDag, .variants = 2}), invalid("variants needs tree costs"));
  client::EGraph negative = Choices();
  negative.rows.cost[2] = -3;
  EXPECT_THAT(knaster().Extract(negative), invalid("row 2 (\"n2\") has the negative cost -3"));
  EXPECT_THAT(knaster().Extract(Resident{"absent"}), FailsWith(Code::kNotFound, "no image"));
}

}  // namespace
}  // namespace knaster::test
