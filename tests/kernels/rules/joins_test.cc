// Joins find what nested loops find, and examine little more than they must.
#include <gmock/gmock.h>

#include "tests/kernels/rules/engine_fixture.h"
#include "tests/kernels/rules/language.h"

namespace knaster::testing {
namespace {

// The op of what a rule derives. Those of its query count from 0.
constexpr Op kOut = kCost;

// Where a rule puts the outputs of its matches.
enum class Target : uint8_t { kFacts, kRows, kLeast, kSum, kCount };

class JoinsTest : public EngineTest {
 protected:
  static RuleBuilder QueryOf(const Conjunction& query) {
    RuleBuilder rule;
    for (uint32_t i = 0; i < query.variables; ++i) rule.New(Type::kI64);
    for (const Conjunction::Atom& atom : query.atoms) rule.Row(atom.table, atom.variables);
    for (const auto& [a, b] : query.less) rule.RequireLess(a, b);
    return rule;
  }

  // Returns the keys of the target. The least is that of the last output, and the sum counts matches.
  uint32_t AddRule(const Conjunction& query, Target target) {
    RuleBuilder rule = QueryOf(query).Then();
    std::vector<Variable> outputs = query.outputs;
    if (target == Target::kSum) outputs.push_back(rule.Literal(1));
    const bool is_function = target == Target::kLeast || target == Target::kSum;
    if (is_function) egraph_->Declare(MergedBy(target == Target::kLeast ? Primitive::kMin : Primitive::kAdd, kOut));
    is_function ? rule.Add(Kind::kSet, kOut, outputs) : rule.Row(kOut, outputs);
    const uint32_t keys = outputs.size() - is_function;
    if (target != Target::kRows) egraph_->DeclareFacts(kOut, keys);
    egraph_->AddRule(rule.rule);
    return keys;
  }

  static TupleSet Expected(const std::map<Tuple, uint64_t>& counts, Target target) {
    TupleSet tuples;
    for (auto [tuple, count] : counts) {
      const bool has_key =
          !tuples.empty() && !tuple.empty() && std::equal(tuple.begin(), tuple.end() - 1, tuples.rbegin()->begin());
      Tuple own = tuple;
      if (target == Target::kSum) own.push_back(static_cast<int64_t>(count));
      if (target != Target::kLeast || !has_key) tuples.insert(own);
    }
    return tuples;
  }

  // Runs the query once on the tables, as facts and as rows and into both, and returns the most candidates that took.
  uint64_t Examined(const Conjunction& query, const std::vector<TupleSet>& tables, uint64_t derived) {
    uint64_t most = 0;
    for (const bool has_facts : {true, false}) {
      egraph_ = std::make_unique<TestedEGraph>(*device_);
      for (uint32_t op = 0; op < tables.size(); ++op) {
        if (has_facts) egraph_->DeclareFacts(op, tables[op].begin()->size());
        egraph_->Load(op, tables[op].begin()->size(), tables[op]);
      }
      AddRule(query, has_facts ? Target::kFacts : Target::kRows);
      most = std::max(most, egraph_->Iterate().rules[0].examined);
      EXPECT_EQ(egraph_->CountRows(kOps)[kOut], derived);
    }
    return most;
  }

  // `pair_of(i)` for each i from 1 to `size`.
  TupleSet Pairs(const std::function<Tuple(int64_t)>& pair_of) const {
    TupleSet pairs;
    for (int64_t i = 1; i <= size_; ++i) pairs.insert(pair_of(i));
    return pairs;
  }
  TupleSet Into(int64_t hub) const {
    return Pairs([=](int64_t i) { return Tuple{i, hub}; });
  }
  TupleSet OutOf(int64_t hub) const {
    return Pairs([=](int64_t i) { return Tuple{hub, i}; });
  }

  // Linear, with the first try that is given up.
  uint64_t Linear() const { return 24 * size_ + 200'000; }

  void SetUp() override {
    EngineTest::SetUp();
    size_ = UnlessSimulated(4000, 1200);
  }

  uint32_t size_ = 0;
};

TEST_P(JoinsTest, RandomQueriesDeriveWhatNestedLoopsDo) {
  const std::vector<uint32_t> arities = {2, 2, 3, 1};
  uint32_t compared = 0;
  const uint32_t seeds = UnlessSimulated(90, 10);
  const uint32_t first_seed = std::hash<std::string>()(GetParam().name) % 1000 * 1000;
  for (uint32_t seed = first_seed; seed < first_seed + seeds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Conjunction query = RandomConjunction(random, arities, 2 + seed % 4);
    auto target = static_cast<Target>(random() % static_cast<int>(Target::kCount));
    if (target == Target::kLeast && query.outputs.empty()) target = Target::kFacts;
    // Some values are negative, and some need 64 bits.
    const int64_t scale = std::array<int64_t, 4>{1, 1, -3, int64_t{1} << 40}[random() % 4];
    egraph_ = std::make_unique<TestedEGraph>(*device_);
    egraph_->Explain();
    for (uint32_t op = 0; op < arities.size(); ++op) {
      if (random() % 3 != 0) egraph_->DeclareFacts(op, arities[op]);
    }
    const uint32_t keys = AddRule(query, target);
    std::vector<TupleSet> tables(arities.size());
    const uint32_t values = 8 << random() % 5;
    for (const uint32_t count : {120, 3, 30}) {
      for (uint32_t op = 0; op < arities.size(); ++op) {
        TupleSet more;
        for (Tuple tuple : RandomTuples(random, arities[op], count, values, static_cast<Spread>(random() % 3))) {
          for (int64_t& value : tuple) value *= scale;
          more.insert(tuple);
        }
        egraph_->Load(op, arities[op], more);
        tables[op].merge(more);
      }
      const auto counts = CountMatches(query, tables, 4'000'000);
      if (!counts.has_value() || counts->size() > UnlessSimulated(5000, 1000)) break;
      egraph_->Iterate();
      ASSERT_EQ(egraph_->TuplesOf(kOut, keys), Expected(*counts, target));
      ++compared;
    }
  }
  EXPECT_GT(compared, seeds);
}

TEST_P(JoinsTest, ATriangleThroughAHubIsLinear) {
  TupleSet links = Into(0);
  links.merge(OutOf(0));
  links.insert({1, 2});
  EXPECT_LT(Examined({3, {{0, {0, 1}}, {0, {1, 2}}, {0, {2, 0}}}, {}, {0, 1, 2}}, {links}, 3), 8 * size_);
}

TEST_P(JoinsTest, AVariableThatNoActionUsesNeedsOneWitness) {
  EXPECT_LE(Examined({4, {{0, {0, 1}}, {0, {0, 2}}, {0, {0, 3}}}, {}, {0}}, {OutOf(0)}, 1), 2 * size_);
  // The witness must pass a test, which almost every candidate does.
  EXPECT_LT(Examined({3, {{0, {0, 1}}, {1, {1, 2}}}, {{2, 1}}, {0}}, {Into(size_), OutOf(size_)}, size_), 8 * size_);
}

TEST_P(JoinsTest, IndependentPartsAreNotMultiplied) {
  const TupleSet chain = Pairs([](int64_t i) { return Tuple{i, i + 1}; });
  // No path of two steps goes down.
  EXPECT_LT(Examined({5, {{0, {0, 1}}, {0, {2, 3}}, {0, {3, 4}}}, {{4, 2}}, {0}}, {chain}, 0), Linear());
  EXPECT_LT(Examined({5, {{0, {0, 1}}, {0, {2, 3}}, {0, {3, 4}}}, {{2, 4}}, {0}}, {chain}, size_), Linear());
}

TEST_P(JoinsTest, DeadEndsAreCutBeforeTheyAreExpanded) {
  // Both halves go through a hub, and have nothing in common.
  const TupleSet far = Pairs([&](int64_t i) { return Tuple{i + size_, -1}; });
  const Conjunction path = {5, {{0, {0, 1}}, {1, {1, 2}}, {2, {2, 3}}, {3, {3, 4}}}, {}, {0, 1, 2, 3, 4}};
  EXPECT_LT(Examined(path, {Into(0), OutOf(0), far, OutOf(-1)}, 0), Linear());
}

TEST_P(JoinsTest, APathIsProjectedAsItGoes) {
  const Conjunction path = {5, {{0, {0, 1}}, {1, {1, 2}}, {2, {2, 3}}, {3, {3, 4}}}, {}, {0, 4}};
  EXPECT_LT(Examined(path, {Into(0), OutOf(0), Into(-1), {{-1, 7}, {-1, 8}}}, uint64_t{2} * size_), Linear());
}

TEST_P(JoinsTest, ASampleThatMissesAHubCostsAConstantFactor) {
  // Of the many rows that the path may begin with, only one leads to the hubs, and no path goes on from them.
  TupleSet first = Pairs([&](int64_t i) { return Tuple{i, i + size_}; });
  first.insert({size_ / 3, -2});
  TupleSet last = Pairs([&](int64_t i) { return Tuple{-i - 9, 0}; });
  last.merge(Pairs([&](int64_t i) { return Tuple{-i - 9, 1}; }));
  TupleSet hubs = OutOf(-2);
  hubs.merge(Into(0));
  const Conjunction path = {
      6, {{0, {0, 1}}, {1, {1, 2}}, {1, {2, 3}}, {2, {3, 4}}, {3, {4, 5}}}, {}, {0, 1, 2, 3, 4, 5}};
  TupleSet spokes = OutOf(0);
  spokes.merge(OutOf(-5));
  EXPECT_LT(Examined(path, {first, hubs, spokes, last}, 0), 4 * Linear());
}

TEST_P(JoinsTest, AHubIsSharedOutAndNothingIsLost) {
  const int64_t side = UnlessSimulated(400, 200);
  TupleSet spokes;
  for (int64_t i = 0; i < side; ++i) spokes.insert({0, i});
  const Conjunction pairs = {3, {{0, {0}}, {1, {0, 1}}, {1, {0, 2}}}, {{1, 2}}, {1, 2}};
  egraph_->DeclareFacts(0, 1);
  egraph_->DeclareFacts(1, 2);
  egraph_->Load(0, 1, {{0}});
  egraph_->Load(1, 2, spokes);
  AddRule(pairs, Target::kFacts);
  EXPECT_EQ(egraph_->Iterate().rules[0].matches, side * (side - 1) / 2);
  EXPECT_EQ(egraph_->CountRows(kOps)[kOut], side * (side - 1) / 2);
}

TEST_P(JoinsTest, ANewFactCostsWhatItDerives) {
  const int64_t length = UnlessSimulated(300, 100);
  TupleSet chain;
  for (int64_t i = 0; i < length; ++i) chain.insert({i, i + 1});
  egraph_->DeclareFacts(0, 2);
  egraph_->Load(0, 2, chain);
  AddRule({3, {{kOut, {0, 1}}, {0, {1, 2}}}, {}, {0, 2}}, Target::kFacts);
  egraph_->Load(kOut, 2, chain);
  while (egraph_->Iterate().changed) {
  }
  ASSERT_EQ(egraph_->CountRows(kOps)[kOut], length * (length + 1) / 2);
  EXPECT_EQ(egraph_->classes(), 0);
  egraph_->Load(0, 2, {{5, -1}});
  EXPECT_LT(egraph_->Iterate().rules[0].examined, 10);
  EXPECT_EQ(egraph_->CountRows(kOps)[kOut], length * (length + 1) / 2 + 5);
}

TEST_P(JoinsTest, APlanTellsWhichAtomLetNothingThrough) {
  using Way = rules::StepReport::Way;
  for (const Target target : {Target::kFacts, Target::kRows}) {
    egraph_ = std::make_unique<TestedEGraph>(*device_);
    egraph_->Explain();
    egraph_->DeclareFacts(0, 2);
    egraph_->DeclareFacts(1, 2);
    egraph_->Load(0, 2, {{1, 2}, {2, 3}, {5, 4}});
    AddRule({2, {{0, {0, 1}}, {1, {1, 0}}}, {}, {0, 1}}, target);
    const rules::StepReport empty = egraph_->Iterate().rules[0].plan.at(0).steps.at(0);
    EXPECT_EQ(std::pair(empty.step, empty.way), std::pair(1U, Way::kEmpty));
    egraph_->Load(1, 2, {{1, 2}, {7, 7}, {8, 8}, {9, 9}, {2, 1}});
    const std::vector<rules::StepReport> steps = egraph_->Iterate().rules[0].plan.at(0).steps;
    ASSERT_EQ(steps.size(), 2);
    EXPECT_THAT(steps[0], ::testing::FieldsAre(1, 0, Way::kScan, true, 5, 5));
    EXPECT_THAT(steps[1], ::testing::FieldsAre(0, 0, Way::kLookUp, false, 5, 1));
  }
}

KNASTER_KERNEL_SUITE(JoinsTest);

}  // namespace
}  // namespace knaster::testing
