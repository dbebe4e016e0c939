// SaturateBatch, against Saturate on each problem alone.
#include <random>

#include "absl/strings/str_cat.h"
#include "tests/server/harness.h"
#include "tests/server/rules.h"

namespace knaster::test {
namespace {

std::string RandomRingTerm(std::mt19937& random, uint32_t leaves) {
  if (leaves == 1) return absl::StrCat("x", random() % 4);
  const uint32_t left = 1 + random() % (leaves - 1);
  return absl::StrCat(random() % 2 == 0 ? "(Add " : "(Mul ", RandomRingTerm(random, left), " ",
                      RandomRingTerm(random, leaves - left), ")");
}

std::vector<client::BatchProblem> RandomProblems(uint32_t count, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<client::BatchProblem> problems(count);
  for (client::BatchProblem& problem : problems) {
    problem.terms = TermsOf({RandomRingTerm(random, 1 + random() % 7), RandomRingTerm(random, 2)});
    problem.limits.max_iterations = random() % 6;
    if (random() % 2 == 0) problem.limits.max_rows = 10 + random() % 60;
    if (random() % 4 == 0) problem.until = PatternOf("(Mul (Mul ?a x1) x0)");
  }
  return problems;
}

auto Comparable(const client::SaturationSummary& summary, const client::Extraction& extraction) {
  const client::TermDag& terms = extraction.terms;
  return std::tuple(summary.stop_reason, summary.iterations, summary.rows, summary.classes, extraction.roots.names,
                    extraction.costs, extraction.nodes, extraction.variant_counts, extraction.total_cost,
                    terms.eclass.names, terms.op.names, terms.children_len, terms.children, terms.literals);
}

class BatchTest : public ServiceTest {
 protected:
  // Adds up the statistics of the single calls.
  client::Statistics ExpectEachAsAlone(const client::SaturateBatchResult& batch,
                                       const std::vector<client::BatchProblem>& problems,
                                       const std::vector<client::Rule>& rules,
                                       const client::SaturateBatchOptions& options = {}) {
    client::Statistics sums;
    EXPECT_EQ(batch.results.size(), problems.size());
    for (size_t i = 0; i < problems.size(); ++i) {
      const auto alone = Must(knaster().Saturate("", problems[i].terms, rules,
                                                 {.until = problems[i].until,
                                                  .limits = problems[i].limits,
                                                  .back_off = options.back_off,
                                                  .extract = options.extract,
                                                  .as_names = true}));
      const client::BatchResult& result = batch.results.at(i);
      EXPECT_EQ(result.status, absl::OkStatus()) << i;
      EXPECT_EQ(Comparable(result.summary, result.extraction), Comparable(alone.summary, alone.extraction)) << i;
      sums.launches += alone.statistics.launches;
      sums.host_waits += alone.statistics.host_waits;
    }
    return sums;
  }
};

TEST_F(BatchTest, EachProblemGetsWhatItWouldAlone) {
  const std::vector<client::SaturateBatchOptions> settings = {
      {},
      {.back_off = client::BackOff{.match_limit = 6, .ban_length = 1}, .extract = {.variants = 3}},
      {.extract = {.model = client::CostModel::kDag, .op_costs = {{"Mul", 3}}}}};
  std::set<client::StopReason> reasons;
  for (uint32_t seed = 0; seed < settings.size(); ++seed) {
    const auto problems = RandomProblems(OnCuda() ? 12 : 200, seed);
    const auto batch = Must(knaster().SaturateBatch("", problems, RingRules(), settings[seed]));
    ExpectEachAsAlone(batch, problems, RingRules(), settings[seed]);
    for (const client::BatchResult& result : batch.results) reasons.insert(result.summary.stop_reason);
  }
  using enum client::StopReason;
  EXPECT_THAT(reasons, ::testing::IsSupersetOf({kSaturated, kRowLimit, kIterationLimit}));
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));
}

TEST_F(BatchTest, MoreProblemsThanMembersShareTheLaunchesOfAGpu) {
  std::vector<client::BatchProblem> problems(272);  // A GPU's crew has 256.
  for (size_t i = 0; i < problems.size(); ++i) problems[i].terms = TermsOf({SumOf(2 + static_cast<int>(i % 3))});
  const auto batch = Must(knaster().SaturateBatch("", problems, AcRules()));
  const client::Statistics alone = ExpectEachAsAlone(batch, problems, AcRules());
  RecordProperty("launches", absl::StrCat(batch.statistics.launches, " of ", alone.launches));
  RecordProperty("host_waits", absl::StrCat(batch.statistics.host_waits, " of ", alone.host_waits));
  if (OnCuda()) {
    EXPECT_LT(batch.statistics.launches, alone.launches / 2);
    EXPECT_LT(batch.statistics.host_waits, alone.host_waits / 8);
  } else {
    EXPECT_GT(batch.statistics.launches, alone.launches / 2);
  }
}

TEST_F(BatchTest, AProblemFailsAloneAndABadRuleFailsTheCall) {
  Must(knaster().RunEgglog("e", "(datatype E (Num i64) (Inverse E)) (rewrite (Inverse (Num n)) (Num (/ 12 n)))",
                           {.change = Creating()}));
  const std::vector<client::BatchProblem> problems = {{TermsOf({"(Inverse (Num 4))"})},
                                                      {TermsOf({"(Inverse (Num 0))"})},
                                                      {TermsOf({"(Unknown)"})},
                                                      {TermsOf({"(Inverse (Num 6))"})}};
  const auto batch = Must(knaster().SaturateBatch("e", problems, {}, {.rulesets = {""}}));
  const auto text = [&](size_t i) {
    return TextOf(batch.results.at(i).extraction.terms, batch.results.at(i).extraction.nodes.at(0));
  };
  EXPECT_EQ(text(0), "(Num 3)");
  EXPECT_THAT(batch.results[1].status, FailsWith(Code::kFailedPrecondition, "(/ 12 n)"));
  EXPECT_THAT(batch.results[2].status, FailsWith(Code::kInvalidArgument, "Unknown"));
  EXPECT_EQ(text(3), "(Num 2)");
  EXPECT_EQ(InfoOf(Must(knaster().GetImage("e"))).rows, InfoOf(batch.image).rows);

  EXPECT_THAT(knaster().SaturateBatch("", problems, {Rewrite("unbound", "(f ?x)", "?y")}),
              FailsWith(Code::kInvalidArgument, "rules[0]"));
  EXPECT_THAT(knaster().SaturateBatch("absent", problems, {}), FailsWith(Code::kNotFound, "absent"));
  Must(knaster().UploadGraph("graph", Chain(1)));
  EXPECT_THAT(knaster().SaturateBatch("graph", problems, {}), FailsWith(Code::kFailedPrecondition, "graph"));
  EXPECT_TRUE(Must(knaster().SaturateBatch("", {}, AcRules())).results.empty());
}

TEST_F(BatchTest, LongListsComeInPartsAndAResultTooLongForOneIsRefused) {
  const auto leaves = [](uint32_t count) {
    client::BatchProblem problem;
    for (uint32_t i = 0; i < count; ++i) {
      problem.terms.nodes.push_back({client::Op{std::string(700'000, static_cast<char>('a' + i))}});
      problem.terms.roots.push_back(i);
    }
    return problem;
  };
  std::vector<client::BatchProblem> problems(12, leaves(1));
  // With the one before it, this would overfill a part of the request.
  problems[5] = leaves(23);
  const auto batch = Must(knaster().SaturateBatch("", problems, {}));
  ASSERT_EQ(batch.results.size(), 12);
  EXPECT_THAT(batch.results[5].status, FailsWith(Code::kResourceExhausted, "send this problem to Saturate"));
  EXPECT_EQ(batch.results[11].extraction.terms.op.names.at(0).size(), 700'000);
}

TEST_F(BatchTest, ADeadlineStopsEveryProblem) {
  const std::vector<client::BatchProblem> endless(5, {TermsOf({"(f z)"})});
  EXPECT_EQ(
      knaster().SaturateBatch("", endless, Counting(), {.call = {.timeout = absl::Milliseconds(300)}}).status().code(),
      Code::kDeadlineExceeded);
  EXPECT_TRUE(Eventually([&] { return Must(knaster().GetInfo()).running_jobs == 0 && MemoryUsed() == 0; }));
}

TEST_F(BatchTest, ProblemsThatFitOnlyAloneStillSucceed) {
  const std::vector<client::BatchProblem> problems(6, {TermsOf({SumOf(OnCuda() ? 5 : 8)})});
  Must(knaster().Saturate("", problems[0].terms, AcRules(), {.extract = client::ExtractionOptions()}));
  const uint64_t alone = Must(knaster().GetInfo()).devices.at(0).memory_peak_bytes;
  Start({.flags = {"--threads", "4", "--memory-limit", absl::StrCat(alone * 3 / 2)}});
  ExpectEachAsAlone(Must(knaster().SaturateBatch("", problems, AcRules())), problems, AcRules());
}

}  // namespace
}  // namespace knaster::test
