// Rules, terms and searches without programs, and programs on uploaded e-graphs.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kernels/egraph/edit/insert.h"
#include "tests/egglog/workspace.h"

namespace knaster::egglog {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;
using testing::Unwrap;

Node Variable(std::string name) { return {.text = std::move(name)}; }
Node Integer(int64_t value) { return {.kind = Node::Kind::kI64, .integer = value}; }

Node Call(std::string name, std::vector<uint32_t> children = {}) {
  return {.kind = Node::Kind::kCall, .text = std::move(name), .children = std::move(children)};
}

Node Op(int64_t op, std::vector<uint32_t> children = {}) {
  return {.kind = Node::Kind::kOp, .integer = op, .children = std::move(children)};
}

RuleForm Rewrite(std::vector<Node> nodes, uint32_t from, uint32_t to) {
  return {.query = {"rules[0]", std::move(nodes), {{from}}}, .actions = {{ActionForm::Kind::kUnion, from, to}}};
}

// Class 12 is (+ x 0), and class 13 is (+ x x).
class UploadedTest : public ::testing::Test {
 protected:
  void Name() {
    uint32_t op = 0;
    for (const std::string_view name : {"x", "0", "+"}) CHECK_OK(workspace_.names.Add(op++, name));
  }

  // The heading, and then each match.
  std::vector<std::string> Search(const auto& query) {
    const Found found = Unwrap(workspace_.Open()->Search(query, UINT64_MAX, {}));
    std::vector<std::string> lines = {absl::StrJoin(found.columns, " ", [](std::string* text, const Column& column) {
      absl::StrAppend(text, column.variable, ":", column.sort);
    })};
    const std::vector<uint64_t> values = workspace_.device->Download(found.matches.values);
    for (uint64_t match = 0; match < found.matches.count; ++match) {
      lines.push_back(
          absl::StrJoin(std::span(values).subspan(match * found.columns.size(), found.columns.size()), " "));
    }
    return lines;
  }

  std::vector<std::string> SearchText(std::string text) { return Search(Source{{}, std::move(text)}); }

  Workspace workspace_{{{10, 0, {}}, {11, 1, {}}, {12, 2, {10, 11}}, {13, 2, {10, 10}}}};
};

TEST_F(UploadedTest, SearchesByNameAndAddsNothing) {
  Name();
  EXPECT_THAT(SearchText("(+ ?a 0)"), ElementsAre(": ?a:", "12 10"));
  EXPECT_THAT(SearchText("(= sum (+ a _))"), UnorderedElementsAre("sum: a:", "12 10", "13 10"));
  EXPECT_THAT(SearchText("(+ a b) (!= a b)"), ElementsAre(": a: b:", "12 10 11"));
  EXPECT_THAT(SearchText("(* a 1)"), ElementsAre(": a:"));
  EXPECT_THAT(SearchText("(+ a)"), ElementsAre(": a:"));
  EXPECT_THAT(Search(QueryForm{"pattern", {Variable("a"), Op(2, {0, 0}), Variable("unused")}, {{1}}}),
              ElementsAre(": a:", "13 10"));
  EXPECT_EQ(workspace_.names.Bound(), 3);
  EXPECT_REFUSAL(workspace_.Open()->Search(Source{{}, "(+ a b) c"}, 1, {}).status(), kInvalidArgument,
                 "1:9: expected a fact");
}

TEST_F(UploadedTest, SaturatesWithNewOpsAndStaysPlain) {
  Name();
  Cache cache;
  workspace_.cache = &cache;
  const Saturation saturation = {
      .rules = {Rewrite({Variable("a"), Integer(0), Call("+", {0, 1})}, 2, 0),
                Rewrite({Variable("a"), Call("+", {0, 0}), Integer(2), Call("*", {0, 2})}, 1, 3)}};
  const Outcome outcome = Unwrap(workspace_.Open()->Saturate(saturation, {}));
  EXPECT_EQ(outcome.stop_reason, StopReason::kSaturated);
  EXPECT_EQ(outcome.iterations, 2);
  EXPECT_EQ(outcome.size.rows, 6);
  EXPECT_EQ(outcome.size.classes, 4);
  EXPECT_THAT(SearchText("(* a 2) (= a (+ a 0))"), ElementsAre(": a:", "13 10"));
  EXPECT_TRUE(workspace_.state.plain());
  EXPECT_EQ(Unwrap(workspace_.Open()->Saturate(saturation, {})).rules_from_cache, 2);
}

TEST_F(UploadedTest, TestsTheGoalAfterTheLastIterationToo) {
  const Saturation saturation = {.rules = {Rewrite({Variable("a"), Variable("b"), Op(2, {0, 1}), Op(2, {1, 0})}, 2, 3)},
                                 .until = QueryForm{"until", {Op(0), Op(1), Op(2, {1, 0})}, {{2}}}};
  EXPECT_EQ(Unwrap(workspace_.Open()->Saturate(saturation, {.iterations = 0})).stop_reason,
            StopReason::kIterationLimit);
  EXPECT_EQ(Unwrap(workspace_.Open()->Saturate(saturation, {.iterations = 1})).stop_reason, StopReason::kGoalReached);
}

TEST_F(UploadedTest, AddsSharedTermsAsRoots) {
  TermsForm terms = {.field = "terms", .nodes = {Op(0)}};
  for (uint32_t node = 0; node < 100; ++node) terms.nodes.push_back(Op(2, {node, node}));
  terms.roots = {1, 100};
  terms.actions = {{ActionForm::Kind::kUnion, 100, 0}};
  const std::vector<Value> values = Unwrap(workspace_.Open()->Add(terms));
  EXPECT_EQ(values.at(0).bits, 13);
  EXPECT_EQ(values.at(1).bits, 10);
  EXPECT_EQ(workspace_.egraph.extent.roots, 2);
  EXPECT_EQ(workspace_.egraph.extent.live_rows, 103);
}

// Rows take 8 GiB to come this far, so the test moves the end of the table itself.
TEST_F(UploadedTest, RefusesRowsAndRootsWhoseOffsetsWouldWrap) {
  egraph::Extent& extent = workspace_.egraph.extent;
  const auto add_by_rule = [&](const TermsForm& terms) { return workspace_.Open()->Add(terms).status(); };
  extent.children = extent.weighed_children = egraph::kMostClassesAndChildren - extent.classes - 2;
  EXPECT_REFUSAL(add_by_rule({.nodes = {Op(0), Op(2, {0, 0, 0})}, .actions = {{.term = 1}}}), kResourceExhausted,
                 "at most 2147483647 classes and children together");
  EXPECT_EQ(extent.rows, 4);

  Workspace edited({{10, 0, {}}});
  AnyDevice& device = *edited.device;
  const auto up = [&](const std::vector<uint32_t>& values) { return device.Upload<uint32_t>(values); };
  const auto add_by_edit = [&](egraph::Additions additions) {
    return On(device, [&](auto& typed) { return egraph::AddRows(typed, edited.egraph, std::move(additions)); });
  };
  edited.egraph.extent.children = egraph::kMostClassesAndChildren - 3;
  EXPECT_REFUSAL(
      add_by_edit({.rows = {.eclass = up({11}), .op = up({1}), .children_len = up({3}), .children = up({10, 10, 10})}}),
      kResourceExhausted, "at most 2147483647 classes and children together");
  EXPECT_EQ(edited.egraph.extent.rows, 1);
  EXPECT_REFUSAL(egraph::CheckArraySizes({.roots = UINT32_MAX}, {.roots = 1}), kResourceExhausted, "roots");
}

TEST_F(UploadedTest, NamesTheNodeThatIsWrong) {
  const auto error = [&](const RuleForm& rule) {
    return Unwrap(workspace_.Open()->Saturate({.rules = {rule}}, {})).error.value_or(Diagnostic{}).ToStatus();
  };
  EXPECT_REFUSAL(error(Rewrite({Op(2, {0})}, 0, 0)), kInvalidArgument, "rules[0].nodes[0]: child 0 is not an earlier");
  EXPECT_REFUSAL(error(Rewrite({Op(0)}, 0, 7)), kInvalidArgument, "rules[0]: an action names node 7");
  EXPECT_REFUSAL(error(Rewrite({Op(0), Variable("a")}, 0, 1)), kInvalidArgument, "nodes[1]: there is no variable");
  EXPECT_REFUSAL(error(Rewrite({Op(0), Variable("")}, 0, 1)), kInvalidArgument, "nodes[1]: the name is empty");
  EXPECT_REFUSAL(error(Rewrite({Op(UINT32_MAX)}, 0, 0)), kInvalidArgument, "nodes[0]: op 4294967295 is not within");
}

TEST_F(UploadedTest, AProgramDeclaresWhatTheRowsAre) {
  EXPECT_REFUSAL(workspace_.Open()->Run(Workspace::ProgramOf(""), {}).status(), kFailedPrecondition, "op 0 has none");
  uint32_t op = 0;
  for (const std::string_view name : {"X", "Zero", "Add"}) CHECK_OK(workspace_.names.Add(op++, name));
  EXPECT_EQ(workspace_.Print("(datatype E (X) (Add E E) (Twice E)) (rewrite (Add a a) (Twice a)) (run 1) (print-size)"
                             "(extract (Add (X) (X)))"),
            "((Add 2)\n (Twice 1)\n (X 1))\n(Twice (X))\n");
  EXPECT_THAT(workspace_.Print("(constructor Zero (i64) E)"), HasSubstr("has uploaded rows of \"Zero\""));
}

TEST_F(UploadedTest, FormsUseWhatAProgramDeclared) {
  Name();
  EXPECT_EQ(workspace_.Print("(relation n (i64)) (relation copy (i64)) (let $top 3) (rule ((n i)) ((copy i)))"), "");
  Unwrap(workspace_.Open()->Add({.field = "terms", .nodes = {Integer(1), Call("n", {0})}, .roots = {1}}));
  const RuleForm count = {
      .query = {"rules[0]",
                {Variable("i"), Call("n", {0}), Variable("$top"), Integer(1), Call("+", {0, 3}), Call("n", {4})},
                {{1}, {0, 2, true}}},
      .actions = {{ActionForm::Kind::kInsert, 5}}};
  EXPECT_EQ(Unwrap(workspace_.Open()->Saturate({.rules = {count}, .rulesets = {""}}, {})).stop_reason,
            StopReason::kSaturated);
  EXPECT_THAT(SearchText("(= _ (copy i)) (> i 1) (= j (* i i))"), UnorderedElementsAre("i:i64 j:i64", "2 4", "3 9"));
  EXPECT_REFUSAL(workspace_.Open()->Search(QueryForm{"pattern", {Op(0)}, {{0}}}, 1, {}).status(), kInvalidArgument,
                 "pattern.nodes[0]: op 0 is not a declared table");
}

}  // namespace
}  // namespace knaster::egglog
