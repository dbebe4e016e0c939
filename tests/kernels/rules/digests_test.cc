// Whole e-graphs, after every turn. One CPU thread must equal the reference but for ids and the order of rows, and
// every other setting and back end must equal one CPU thread in those too.
#include <gmock/gmock.h>

#include <functional>
#include <map>

#include "absl/strings/str_cat.h"
#include "tests/kernels/rules/shared_steps.h"

namespace knaster::testing {
namespace {

constexpr uint64_t kMostRowsToUndo = 2000;

// For each turn, the exact digest and then each rule's matches.
using Transcript = std::vector<std::vector<uint64_t>>;

void ExpectAsInTheReference(const Script::Turn& turn, TestedEGraph& egraph) {
  ASSERT_EQ(egraph.CountRows(kOps), turn.rows_by_op);
  // An engine may forget a class that a deletion has left without a mention.
  if (turn.fates.deleted + turn.fates.moved == 0) {
    ASSERT_EQ(egraph.classes(), turn.classes);
  }
  ASSERT_EQ(IdFreeDigest(egraph.Read()), turn.id_free_digest);
}

// A join that adds facts counts the witnesses that its plan has taken, so their number has only a least value.
void ExpectAsInTheReference(const Script::Turn& before, const Script::Turn& turn, const Iteration& iteration,
                            bool has_facts) {
  for (size_t i = 0; i < turn.rules.size(); ++i) {
    SCOPED_TRACE(absl::StrCat("rule ", turn.rules[i]));
    const ReferenceEngine::Fired& fired = turn.fired[i];
    const uint64_t matches = iteration.rules[i].matches;
    if (has_facts && fired.distinct < fired.matches) {
      ASSERT_GE(matches, fired.is_exact ? fired.distinct : 0);
    } else if (fired.is_exact) {
      ASSERT_THAT(matches, ::testing::AnyOf(fired.matches, fired.distinct));
    } else {
      ASSERT_LE(matches, fired.matches);
    }
  }
  const auto deletions = [](const ReferenceEngine::Fates& fates) {
    return fates.deleted + fates.moved + fates.replaced;
  };
  if (deletions(turn.fates) == deletions(before.fates)) {
    ASSERT_EQ(iteration.changed, turn.id_free_digest != before.id_free_digest);
  }
}

Transcript Replay(const Script& script, AnyDevice& device, bool beside_reference) {
  TestedEGraph egraph(device);
  for (const rules::Function& function : script.functions) egraph.Declare(function);
  for (const rules::Function& function : script.functions) {
    if (script.has_facts) egraph.DeclareFacts({function.op, 1, {Type::kClass, function.value}});
  }
  for (const Rule& rule : script.rules) egraph.AddRule(rule);
  Transcript transcript;
  for (size_t i = 0; i < script.turns.size() && !::testing::Test::HasFailure(); ++i) {
    SCOPED_TRACE(absl::StrCat("turn ", i));
    const Script::Turn& turn = script.turns[i];
    if (turn.begins_request) egraph.Reopen();
    // Only the other runs take this detour, so it must leave no trace in any later id.
    if (!beside_reference && i % 3 == 2 && egraph.rows() < kMostRowsToUndo) {
      EXPECT_OK(egraph.TryIteration(device));
    }
    const Iteration iteration =
        turn.block ? Iteration{.fault = egraph.Execute(*turn.block).fault} : egraph.IterateOnly(turn.rules);
    EXPECT_FALSE(iteration.fault);
    if (turn.block) egraph.ExpectSound();
    if (beside_reference && !turn.block) ExpectAsInTheReference(script.turns[i - 1], turn, iteration, script.has_facts);
    if (beside_reference) ExpectAsInTheReference(turn, egraph);
    transcript.push_back({egraph.ExactDigest()});
    for (const auto& report : iteration.rules)
      transcript.back().push_back(script.has_facts ? report.matches > 0 : report.matches);
  }
  return transcript;
}

// Runs a FoldingScript.
Iteration RunFolding(const Script& script, TestedEGraph& egraph, const Limits& limits) {
  for (const rules::Function& function : script.functions) egraph.Declare(function);
  for (const Rule& rule : script.rules) egraph.AddRule(rule);
  for (const Script::Turn& turn : script.turns) {
    if (turn.block) egraph.Execute(*turn.block);
  }
  return egraph.Iterate(limits);
}

class DigestsTest : public SharedSteps {
 protected:
  struct Judged {
    Script script;
    Transcript transcript;
  };

  // The reference and the serial run are made once for all settings, unless they disagree.
  ReferenceEngine::Fates Judge(const std::string& name, const std::function<Script()>& write) {
    SCOPED_TRACE(name);
    static std::map<std::string, Judged> agreed;
    if (!agreed.contains(name)) {
      Judged judged{write()};
      judged.transcript = Replay(judged.script, *serial_->NewDevice(nullptr), true);
      if (HasFailure()) return {};
      agreed[name] = std::move(judged);
    }
    const auto& [script, transcript] = agreed.at(name);
    EXPECT_EQ(Replay(script, *device_, false), transcript);
    return script.turns.back().fates;
  }

  ReferenceEngine::Fates JudgeRandomScripts(Powers powers) {
    // Many small e-graphs meet the rare cases, and a few large ones outgrow their first plans and indexes.
    const std::map<uint32_t, uint32_t> counts = {
        {40, UnlessSimulated(100, 20)}, {300, UnlessSimulated(25, 6)}, {3000, UnlessSimulated(5, 2)}};
    ReferenceEngine::Fates all;
    for (const auto& [terms, count] : counts) {
      for (uint64_t seed = terms; seed < terms + count && !HasFailure(); ++seed) {
        const auto fates =
            Judge(absl::StrCat("unites ", powers.unites, ", deletes ", powers.deletes, ", seed ", seed), [&] {
              Script script = RandomScript(seed, powers, terms);
              script.has_facts = seed % 2 == 1;
              return script;
            });
        all = {all.deleted + fates.deleted, all.subsumed + fates.subsumed, all.collapsed + fates.collapsed,
               all.moved + fates.moved, all.replaced + fates.replaced};
      }
    }
    return all;
  }

  // How many rows must meet a fate for the random rules to count as having tried it.
  uint32_t Enough() const { return UnlessSimulated(500, 50); }

  std::unique_ptr<Backend> serial_ = Unwrap(NewCpuBackend({.threads = 1}));
};

TEST_P(DigestsTest, RandomRulesThatUnite) {
  const ReferenceEngine::Fates fates = JudgeRandomScripts({.unites = true, .deletes = false});
  EXPECT_GE(std::min(fates.collapsed, fates.subsumed), Enough());
}

TEST_P(DigestsTest, RandomRulesThatDelete) {
  const ReferenceEngine::Fates fates = JudgeRandomScripts({.unites = false, .deletes = true});
  EXPECT_GE(std::min({fates.deleted, fates.replaced, fates.subsumed}), Enough());
}

TEST_P(DigestsTest, RandomRulesThatUniteAndDelete) {
  const ReferenceEngine::Fates fates = JudgeRandomScripts({.unites = true, .deletes = true});
  EXPECT_GE(std::min({fates.collapsed, fates.deleted, fates.moved, fates.replaced, fates.subsumed}), Enough());
}

// 520 squared is more than two batches of 2^17 matches, and 370 squared more than one.
TEST_P(DigestsTest, IterationsOfSeveralBatches) {
  const uint32_t side = UnlessSimulated(520, 370);
  const ReferenceEngine::Fates fates = Judge("wide", [&] { return WideScript(side); });
  EXPECT_GE(std::min({fates.collapsed, fates.deleted, fates.moved, fates.subsumed}), side * side / 10);
}

// The smaller side's matches can all be deferred, and the larger one's cannot.
TEST_P(DigestsTest, RewritesUniteOldClassesBeforeTheyMakeRows) {
  for (const uint32_t side : {150U, 300U}) {
    Script script = FoldingScript(side);
    Judge(absl::StrCat("folding ", side), [&] { return script; });
    TestedEGraph egraph(*device_);
    EXPECT_FALSE(RunFolding(script, egraph, {}).fault);
    EXPECT_LT(egraph.dead_rows(), 10) << "rows were made in vain";
  }
}

// The largest side has so many matches that the iteration ends before their end.
TEST_P(DigestsTest, TheLimitOnRowsCutsRewritesAlikeEverywhere) {
  for (const uint32_t side : {150U, 300U, UnlessSimulated(1100, 320)}) {
    Script script = FoldingScript(kResidues);
    script.turns[0].block = NumbersBelow(side);
    const auto cut = [&](AnyDevice& device) {
      TestedEGraph egraph(device);
      const Iteration iteration = RunFolding(script, egraph, {.rows = side + 60});
      EXPECT_EQ(iteration.cut, Cut::kRows);
      EXPECT_LE(egraph.rows(), side + 60);
      return std::pair(egraph.ExactDigest(), iteration.rules[1].matches);
    };
    EXPECT_EQ(cut(*device_), cut(*serial_->NewDevice(nullptr))) << side;
  }
}

// Ten terms have about a million matches.
TEST_P(DigestsTest, SumsAndTheOrderOfTheirMatches) {
  const uint32_t terms = UnlessSimulated(10, 8);
  const auto saturate = [&](AnyDevice& device) {
    egraph_ = std::make_unique<TestedEGraph>(device);
    StartSum(terms);
    std::vector<uint64_t> digests;
    while (egraph_->Iterate().changed) digests.push_back(egraph_->ExactDigest());
    ExpectAllSums(terms);
    RuleBuilder query;
    query.rule.outputs = {query.New(), query.New(), query.New()};
    query.Row(kAdd, {0, 1}, 2);
    EXPECT_EQ(egraph_->Search(query.rule, 7).count, 7);
    std::pair result(digests, egraph_->Search(query.rule).values);
    egraph_.reset();
    return result;
  };
  static const auto serial = saturate(*serial_->NewDevice(nullptr));
  EXPECT_EQ(saturate(*device_), serial);
}

TEST_P(DigestsTest, OnlyTheExactDigestSeesIdsAndOrder) {
  const auto digests = [&](const std::vector<TestedEGraph::PlainRow>& rows) {
    TestedEGraph egraph(*device_, rows);
    return std::pair(IdFreeDigest(egraph.Read()), egraph.ExactDigest());
  };
  const auto first = digests({{1, kLeaf, {}, 1}, {2, kNegate, {1}, 1}});
  for (const auto& other :
       {digests({{2, kLeaf, {}, 1}, {1, kNegate, {2}, 1}}), digests({{2, kNegate, {1}, 1}, {1, kLeaf, {}, 1}})}) {
    EXPECT_EQ(other.first, first.first);
    EXPECT_NE(other.second, first.second);
  }
}

KNASTER_KERNEL_SUITE(DigestsTest);

TEST(IdFreeDigestTest, SeesEveryOtherDifference) {
  Contents sums = AllSums(5);
  sums.roots = {Class(31), Class(3)};
  const std::vector<std::function<void(Contents&)>> changes = {
      [](Contents& changed) { changed.rows.pop_back(); },
      [](Contents& changed) { changed.rows.back().op = kMultiply; },
      [](Contents& changed) { changed.rows.back().subsumed = true; },
      [](Contents& changed) { changed.rows.back().value = Class(32); },
      [](Contents& changed) { changed.rows.front().children = {Integer(5)}; },
      [](Contents& changed) { std::swap(changed.roots[0], changed.roots[1]); },
      // Every class keeps its numbers of rows and of uses.
      [](Contents& changed) { std::swap(changed.rows[5].value, changed.rows[7].value); },
  };
  for (size_t i = 0; i < changes.size(); ++i) {
    Contents changed = sums;
    changes[i](changed);
    EXPECT_NE(IdFreeDigest(changed), IdFreeDigest(sums)) << "change " << i;
  }
}

}  // namespace
}  // namespace knaster::testing
