#include "kernels/rules/engine.h"

#include <gmock/gmock.h>

#include <cmath>

#include "absl/time/clock.h"
#include "kernels/egraph/egraph.h"
#include "tests/kernels/harness.h"
#include "tests/kernels/rules/reference.h"
#include "tests/kernels/rules/rule_builder.h"

namespace knaster::testing {
namespace {

using rules::BackOff;
using rules::Cut;
using rules::Fault;
using rules::Iteration;
using rules::Limits;
using ::testing::ElementsAre;

enum Op : uint8_t { kLeaf, kNumber, kNegate, kAdd, kMultiply, kChoose, kCost, kOps };

Rule Commute(uint32_t op) {
  RuleBuilder rule;
  const Variable a = rule.New();
  const Variable b = rule.New();
  const Variable sum = rule.Row(op, {a, b});
  rule.Then().Union(sum, rule.Row(op, {b, a}));
  return rule.rule;
}

Rule Associate(uint32_t op) {
  RuleBuilder rule;
  const Variable a = rule.New();
  const Variable b = rule.New();
  const Variable c = rule.New();
  const Variable sum = rule.Row(op, {a, rule.Row(op, {b, c})});
  rule.Then();
  rule.Union(sum, rule.Row(op, {rule.Row(op, {a, b}), c}));
  return rule.rule;
}

RuleBuilder Block() { return RuleBuilder().Then(); }

class EngineTest : public KernelTest {
 protected:
  void SetUp() override {
    KernelTest::SetUp();
    Reset();
  }

  void TearDown() override {
    Close();
    KernelTest::TearDown();
  }

  void Close() {
    engine_.reset();
    database_.reset();
    egraph_ = {};
    rules_.clear();
  }

  void Reset() {
    Close();
    database_ = std::make_unique<rules::Database>(host_budget_);
    Reopen();
  }

  void Reopen() { engine_ = Unwrap(rules::Engine::Open(*device_, egraph_, *database_)); }

  void DeclareCost(std::optional<Primitive> merge) {
    RuleBuilder rule = Block();
    const std::vector<Variable> both = {rule.New(Type::kI64), rule.New(Type::kI64)};
    rule.rule.outputs = {merge ? rule.Call(*merge, both) : both[1]};
    database_->functions.push_back(std::make_shared<rules::Function>(kCost, Type::kI64, true, rule.rule));
  }

  void AddRule(Rule rule) { rules_.push_back({std::make_shared<Rule>(std::move(rule))}); }

  std::vector<uint64_t> Execute(const RuleBuilder& block) {
    const rules::Executed executed = Unwrap(engine_->Execute(block.rule));
    EXPECT_FALSE(executed.fault);
    return executed.values;
  }

  void ExpectSound() {
    EXPECT_OK(On(*device_, [&](auto& device) { return CheckInvariants(device, egraph_); }));
  }

  Iteration Iterate(const Limits& limits = {}, const std::optional<BackOff>& back_off = std::nullopt) {
    std::vector<rules::RuleState*> rules;
    rules.reserve(rules_.size());
    for (rules::RuleState& rule : rules_) rules.push_back(&rule);
    Iteration iteration = Unwrap(engine_->Iterate(rules, limits, back_off));
    ExpectSound();
    EXPECT_EQ(egraph_.extent.duplicates, 0);
    return iteration;
  }

  void Saturate() {
    for (bool changed = true; changed;) changed = Iterate().changed;
  }

  std::vector<int64_t> Costs() {
    RuleBuilder query;
    query.rule.outputs = {query.Row(kCost, {query.New()}, query.New(Type::kI64))};
    const std::vector<uint64_t> bits = Down(Unwrap(engine_->Search(query.rule, UINT64_MAX, {})).values);
    std::vector<int64_t> values(bits.begin(), bits.end());
    std::ranges::sort(values);
    return values;
  }

  void StartSum(uint32_t terms) {
    RuleBuilder block = Block();
    Variable sum = block.Row(kNumber, {block.Literal(0)});
    for (uint32_t i = 1; i < terms; ++i) sum = block.Row(kAdd, {block.Row(kNumber, {block.Literal(i)}), sum});
    Execute(block);
    AddRule(Commute(kAdd));
    AddRule(Associate(kAdd));
  }

  void ExpectAllSums(uint32_t terms) {
    EXPECT_EQ(engine_->size().classes, (1U << terms) - 1);
    EXPECT_EQ(engine_->size().rows, std::pow(3, terms) - (2 << terms) + 1 + terms);
  }

  template <typename T>
  T AnyOf(const std::vector<T>& items) {
    return items[Below(items.size())];
  }

  struct Pool {
    std::vector<Variable> classes;
    std::vector<Variable> numbers;
  };

  // In a query, a column may be a new variable.
  Variable RandomColumn(RuleBuilder& rule, Pool& pool, Type type, bool may_be_new) {
    std::vector<Variable>& known = type == Type::kClass ? pool.classes : pool.numbers;
    if (!known.empty() && (!may_be_new || Below(5) < 2)) return AnyOf(known);
    if (type == Type::kI64 && (!may_be_new || Below(4) == 0)) return rule.Literal(Below(4));
    return known.emplace_back(may_be_new ? rule.New(type) : rule.Row(kLeaf, {}));
  }

  Variable RandomRow(RuleBuilder& rule, Pool& pool, bool in_query) {
    const Op op = AnyOf<Op>({kLeaf, kNumber, kNumber, kNegate, kNegate, kAdd, kAdd, kAdd, kMultiply, kChoose});
    std::vector<Variable> children(op == kLeaf ? 0 : op <= kNegate ? 1 : op == kChoose ? 3 : 2);
    for (Variable& child : children)
      child = RandomColumn(rule, pool, op == kNumber ? Type::kI64 : Type::kClass, in_query);
    if (in_query) return rule.Row(op, children, RandomColumn(rule, pool, Type::kClass, true));
    return pool.classes.emplace_back(rule.Row(op, children));
  }

  void RandomActions(RuleBuilder& rule, Pool& pool, uint32_t count, uint32_t rows_per_union) {
    for (uint32_t i = 0; i < count; ++i) {
      const Variable made = RandomRow(rule, pool, false);
      if (Below(rows_per_union) == 0) rule.Union(AnyOf(pool.classes), made);
      if (Below(3) != 0) continue;
      const Variable sum =
          rule.Call(Primitive::kAdd, {RandomColumn(rule, pool, Type::kI64, false), rule.Literal(Below(3))});
      pool.numbers.push_back(rule.Call(Primitive::kMin, {sum, rule.Literal(6)}));
      rule.Add(Kind::kSet, kCost, {AnyOf(pool.classes), pool.numbers.back()});
    }
  }

  Rule RandomRule() {
    RuleBuilder rule;
    Pool pool;
    if (Below(5) == 0) pool.classes.push_back(rule.Add(Kind::kGlobal, 0, {}, rule.New()));
    for (uint32_t rows = 1 + Below(3); rows > 0; --rows) RandomRow(rule, pool, true);
    if (Below(3) == 0) {
      const Variable cost = pool.numbers.emplace_back(rule.New(Type::kI64));
      rule.Row(kCost, {AnyOf(pool.classes)}, cost);
      if (Below(2) == 0) rule.RequireLess(cost, rule.Literal(4));
    }
    RandomActions(rule.Then(), pool, 1 + Below(3), 3);
    rule.rule.naive = Below(4) == 0;
    return rule.rule;
  }

  MemoryBudget host_budget_{1 << 30, ""};
  egraph::EGraph egraph_;
  std::unique_ptr<rules::Database> database_;
  std::unique_ptr<rules::Engine> engine_;
  std::vector<rules::RuleState> rules_;
};

TEST_P(EngineTest, RandomRulesAgreeWithTheReferenceAfterEveryIteration) {
  uint64_t matches = 0;
  for (uint32_t trial = 0; trial < Scaled(150, 6); ++trial) {
    SCOPED_TRACE(trial);
    Reset();
    DeclareCost(Primitive::kMin);
    ReferenceEngine reference;
    reference.DeclareFunction(kCost);
    const auto insert_terms = [&](uint32_t count) {
      RuleBuilder block = Block();
      Pool pool;
      RandomActions(block, pool, count, 12);
      block.Add(Kind::kDefineGlobal, 0, {AnyOf(pool.classes)});
      Execute(block);
      reference.Iterate({block.rule});
    };
    insert_terms(25);
    std::vector<Rule> rules(2 + Below(5));
    for (Rule& rule : rules) AddRule(rule = RandomRule());
    for (uint32_t step = 0; step < 8 && engine_->size().rows < 60; ++step) {
      const Iteration iteration = Iterate();
      const std::vector<uint64_t> expected = reference.Iterate(rules);
      for (size_t i = 0; i < rules.size(); ++i) {
        EXPECT_LE(iteration.rules[i].matches, expected[i]);
        if (step == 0 || rules[i].naive) {
          EXPECT_EQ(iteration.rules[i].matches, expected[i]);
        }
        matches += iteration.rules[i].matches;
      }
      ASSERT_EQ(Unwrap(engine_->CountRows(kOps)), reference.CountRows(kOps)) << "after " << step + 1;
      ASSERT_EQ(engine_->size().classes, reference.CountClasses()) << "after " << step + 1;
      ASSERT_EQ(Costs(), reference.ValuesOf(kCost)) << "after " << step + 1;
      if (Below(3) == 0) insert_terms(3);
      if (Below(4) == 0) Reopen();
    }
  }
  EXPECT_GT(matches, Scaled(10000, 50));
}

TEST_P(EngineTest, SumsSaturateAtTheKnownSize) {
  const uint32_t terms = Scaled(9, 5);
  StartSum(terms);
  Saturate();
  ExpectAllSums(terms);
  EXPECT_EQ(Iterate().rules[1].matches, 0);
}

TEST_P(EngineTest, EveryMatchFiresOnceOverManySmallIterations) {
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
  AddRule(extend.rule);
  uint64_t matches = 0;
  for (uint32_t i = 0; i <= length; ++i) matches += Iterate().rules[0].matches;
  EXPECT_EQ(Unwrap(engine_->CountRows(kOps))[kAdd], (length + 1) * (length + 2) / 2);
  EXPECT_EQ(matches, length * (length + 1) / 2);
}

TEST_P(EngineTest, ResultsAreThoseOfOneCpuThread) {
  RuleBuilder query;
  query.rule.outputs = {query.New(), query.New(), query.New()};
  query.Row(kAdd, {0, 1}, 2);
  const auto saturated_rows = [&] {
    Reset();
    StartSum(Scaled(8, 5));
    Saturate();
    EXPECT_EQ(Unwrap(engine_->Search(query.rule, 7, {})).count, 7);
    std::vector<uint64_t> rows = Down(Unwrap(engine_->Search(query.rule, UINT64_MAX, {})).values);
    Close();
    return rows;
  };
  const std::vector<uint64_t> rows = saturated_rows();
  const std::unique_ptr<Backend> serial = Unwrap(NewCpuBackend({.threads = 1}));
  std::unique_ptr<AnyDevice> tested = std::exchange(device_, serial->NewDevice(nullptr));
  EXPECT_EQ(rows, saturated_rows());
  device_ = std::move(tested);
}

TEST_P(EngineTest, LimitsHoldInsideAnIterationAndLoseNothing) {
  const uint32_t terms = Scaled(7, 5);
  StartSum(terms);
  EXPECT_EQ(Iterate({.deadline = absl::Now()}).cut, Cut::kTime);
  EXPECT_EQ(Iterate({.bytes = 1}).cut, Cut::kMemory);
  EXPECT_EQ(engine_->size().rows, 2 * terms - 1);
  for (const uint64_t rows : {15, 40, 100}) {
    Iteration iteration;
    while ((iteration = Iterate({.rows = rows})).cut == Cut::kNone) ASSERT_TRUE(iteration.changed);
    EXPECT_EQ(iteration.cut, Cut::kRows);
    EXPECT_LE(engine_->size().rows, rows);
    EXPECT_GT(engine_->size().rows, rows / 2);
  }
  Saturate();
  ExpectAllSums(terms);
}

TEST_P(EngineTest, TheMemoryLimitBoundsThePeak) {
  StartSum(30);
  const uint64_t bytes = Scaled(8 << 20, 200 << 10);
  Iteration iteration;
  while ((iteration = Iterate({.bytes = bytes})).cut == Cut::kNone) ASSERT_TRUE(iteration.changed);
  EXPECT_EQ(iteration.cut, Cut::kMemory);
  EXPECT_LE(backend_->budget().peak(), bytes);
  EXPECT_GT(backend_->budget().peak(), bytes / 8);
}

TEST_P(EngineTest, BackOffBansAndStillSaturates) {
  StartSum(4);
  uint32_t bans = 0;
  for (Iteration iteration; (iteration = Iterate({}, BackOff{4, 2})).changed;) {
    for (size_t i = 0; i < rules_.size(); ++i) {
      bans += iteration.rules[i].banned;
      EXPECT_LE(iteration.rules[i].matches, iteration.rules[i].banned ? 0 : 4U << rules_[i].bans);
    }
  }
  EXPECT_GT(bans, 2);
  ExpectAllSums(4);
}

TEST_P(EngineTest, ACutIterationSetsNothingTwice) {
  DeclareCost(Primitive::kAdd);
  StartSum(6);
  rules_.clear();
  RuleBuilder count;
  const Variable sum = count.Row(kAdd, {count.New(), count.New()});
  count.Then().Add(Kind::kSet, kCost, {count.Row(kLeaf, {}), count.Literal(1)});
  count.Row(kNegate, {sum});
  AddRule(count.rule);
  EXPECT_EQ(Iterate({.rows = 15}).cut, Cut::kRows);
  EXPECT_THAT(Costs(), ElementsAre());
  Saturate();
  EXPECT_THAT(Costs(), ElementsAre(5));
}

TEST_P(EngineTest, ValuesMergeInOrderAndWhenRowsCollapse) {
  DeclareCost(Primitive::kSubtract);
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
  ExpectSound();
}

TEST_P(EngineTest, ADeletionComesBeforeASet) {
  DeclareCost(Primitive::kMin);
  RuleBuilder block = Block();
  block.Add(Kind::kSet, kCost, {block.Row(kLeaf, {}), block.Literal(1)});
  block.Add(Kind::kSet, kCost, {block.Row(kNegate, {block.Row(kLeaf, {})}), block.Literal(2)});
  Execute(block);
  RuleBuilder rule;
  const Variable key = rule.New();
  rule.Row(kCost, {key}, rule.New(Type::kI64));
  rule.Then().Add(Kind::kSet, kCost, {rule.Row(kLeaf, {}), rule.Literal(9)});
  rule.Add(Kind::kDelete, kCost, {key});
  AddRule(rule.rule);
  EXPECT_TRUE(Iterate().changed);
  EXPECT_THAT(Costs(), ElementsAre(9));
}

TEST_P(EngineTest, SubsumedRowsMatchOnlyOnRequest) {
  RuleBuilder block = Block();
  block.Add(Kind::kSubsume, kNegate, {block.Row(kLeaf, {})});
  Execute(block);
  RuleBuilder query;
  query.Row(kNegate, {query.New()});
  EXPECT_EQ(Unwrap(engine_->Search(query.rule, 5, {})).count, 0);
  query.rule.matches_subsumed = true;
  EXPECT_EQ(Unwrap(engine_->Search(query.rule, 5, {})).count, 1);
}

TEST_P(EngineTest, FaultsNameTheirPlace) {
  database_->functions.push_back(std::make_shared<rules::Function>(kCost, Type::kI64));
  RuleBuilder block = Block();
  for (const int value : {1, 1, 2}) block.Add(Kind::kSet, kCost, {block.Row(kLeaf, {}), block.Literal(value)});
  EXPECT_EQ(Unwrap(engine_->Execute(block.rule)).fault.value_or(Fault{}).kind, Fault::Kind::kConflict);

  AddRule(Commute(kAdd));
  RuleBuilder rule;
  const Variable leaf = rule.Row(kLeaf, {});
  rule.Then();
  rule.Row(kCost, {rule.Row(kNegate, {leaf})}, rule.New(Type::kI64));
  AddRule(rule.rule);
  const Fault fault = Iterate().fault.value_or(Fault{});
  EXPECT_EQ(std::tuple(fault.kind, fault.index, fault.site), std::tuple(Fault::Kind::kStep, 1, 1));
}

TEST_P(EngineTest, ADeepTermTakesTurnsAndFewWaits) {
  const uint32_t depth = Scaled(100000, 17000);
  RuleBuilder block = Block();
  Variable term = block.Row(kLeaf, {});
  for (uint32_t i = 0; i < depth; ++i) term = block.Row(kNegate, {term});
  block.rule.outputs = {term};
  const uint64_t waits = device_->counters().host_waits;
  EXPECT_THAT(Execute(block), ElementsAre(depth));
  std::swap(block.rule.query, block.rule.actions);
  EXPECT_THAT(Down(Unwrap(engine_->Search(block.rule, 1, {})).values), ElementsAre(depth));
  EXPECT_LT(device_->counters().host_waits - waits, 100);
}

TEST_P(EngineTest, NewClassesFollowSparseIds) {
  engine_.reset();
  egraph::Additions contents;
  contents.rows.eclass = Up<uint32_t>({70, 900, 5000, 6000});
  contents.rows.op = Up<uint32_t>({kLeaf, kNegate, kAdd, kAdd});
  contents.rows.children_len = Up<uint32_t>({0, 1, 2, 2});
  contents.rows.children = Up<uint32_t>({70, 70, 900, 70, 900});
  contents.rows.cost = Up<double>({1, 2, 3, 4});
  egraph_ = Unwrap(On(*device_, [&](auto& device) { return egraph::Create(device, std::move(contents)); }));
  Reopen();
  EXPECT_EQ(engine_->size().rows, 3);
  RuleBuilder rule;
  const Variable sum = rule.Row(kAdd, {rule.New(), rule.New()});
  rule.Then().Row(kNegate, {sum});
  AddRule(rule.rule);
  Saturate();
  const auto found = On(*device_, [&](auto& device) {
    return egraph::FindRepresentatives(device, egraph_, {"ids", Up<uint32_t>({6000, 6001})});
  });
  ASSERT_OK(found.status());
  EXPECT_THAT(Down(*found), ElementsAre(5000, 6001));
}

TEST_P(EngineTest, AStopAtAnyPointIsReported) {
  DeclareCost(Primitive::kMin);
  StartSum(3);
  RuleBuilder rule;
  const Variable sum = rule.Row(kAdd, {rule.New(), rule.New()});
  rule.Then().Add(Kind::kSet, kCost, {sum, rule.Call(Primitive::kCountMatches, {rule.String("aa"), rule.String("a")})});
  AddRule(rule.rule);
  Iterate();
  uint64_t stops = 0;
  for (uint64_t poll = 0;; poll += Scaled(1, 17), ++stops) {
    egraph::EGraph egraph = Unwrap(egraph::Clone(*device_, egraph_));
    rules::Database database = Unwrap(rules::Clone(*device_, *database_));
    std::vector<rules::RuleState> states = rules_;
    const std::unique_ptr<AnyDevice> device = DeviceThatStopsAt(poll);
    const auto engine = rules::Engine::Open(*device, egraph, database);
    const std::vector<rules::RuleState*> rules = {&states[0], &states[1], &states[2]};
    const absl::Status status = engine.ok() ? (*engine)->Iterate(rules, {}, BackOff{}).status() : engine.status();
    if (status.ok()) break;
    ASSERT_EQ(status.code(), absl::StatusCode::kCancelled);
  }
  EXPECT_GT(stops, 5);
}

TEST_P(EngineTest, IntegersFailExactlyWhenTheyOverflow) {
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
    EXPECT_EQ(Down(Unwrap(engine_->Search(query.rule, UINT64_MAX, {})).values), expected);
  }
}

TEST_P(EngineTest, TranscendentalsGiveTheNearestDouble) {
  RuleBuilder block = Block();
  std::vector<uint64_t> expected;
  const auto expect = [&](Primitive primitive, const std::vector<double>& operands, double nearest) {
    std::vector<Variable> arguments;
    arguments.reserve(operands.size());
    for (const double operand : operands) arguments.push_back(block.Literal(egraph::BitsOf(operand), Type::kF64));
    block.rule.outputs.push_back(block.Call(primitive, arguments, Type::kF64));
    expected.push_back(egraph::BitsOf(nearest));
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

TEST_P(EngineTest, StringsAreMadeOnTheHost) {
  RuleBuilder block = Block();
  const Variable joined =
      block.Call(Primitive::kConcatenate,
                 {block.String("é-"), block.Call(Primitive::kIntegerToString, {block.Literal(-12)}, Type::kString)},
                 Type::kString);
  block.rule.outputs = {block.Call(Primitive::kReplace, {joined, block.String("-"), block.String("+-")}, Type::kString),
                        block.Call(Primitive::kReplace, {joined, block.String(""), block.String(".")}, Type::kString)};
  for (const double value : {3.0, 1e16, 1.5e-7, 0.0001}) {
    block.rule.outputs.push_back(
        block.Call(Primitive::kFloatToString, {block.Literal(egraph::BitsOf(value), Type::kF64)}, Type::kString));
  }
  std::vector<std::string> texts;
  for (const uint64_t number : Execute(block)) texts.push_back((*database_->strings)[number]);
  EXPECT_THAT(texts, ElementsAre("é+-+-12", ".é.-.-.1.2.", "3.0", "1e16", "1.5e-7", "0.0001"));
}

KNASTER_KERNEL_SUITE(EngineTest);

}  // namespace
}  // namespace knaster::testing
