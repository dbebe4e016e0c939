// What --backend auto does with small data. Without a GPU there is no choice to make, and the statistics report none.
#include "absl/strings/str_cat.h"
#include "tests/server/harness.h"
#include "tests/server/rules.h"

namespace knaster::test {
namespace {

// Has a function with a merge, a global, a literal and a pushed copy, so that every table has to move.
constexpr char kSetUp[] = R"(
  (datatype Sum (Var i64) (Add Sum Sum))
  (function leaves (Sum) i64 :merge (min old new))
  (rewrite (Add a b) (Add b a))
  (rewrite (Add a (Add b c)) (Add (Add a b) c))
  (rule ((= e (Var n))) ((set (leaves e) 1)))
  (rule ((= e (Add a b)) (= m (leaves a)) (= n (leaves b))) ((set (leaves e) (+ m n))))
  (let $sum (Add (Var 0) (Add (Var 1) (Add (Var 2) (Add (Var 3) (Add (Var 4) (Var 5)))))))
  (run 1)
  (push))";

class PlacementTest : public ServiceTest {
 protected:
  void SetUp() override { Start({.flags = {"--backend", OnCuda() ? "auto" : "cpu", "--gpu-from", "16KiB"}}); }

  static std::string Where(const client::Statistics& statistics) {
    return absl::StrCat(client::BackendName(statistics.backend), statistics.chose_cpu ? ", chose the CPU" : "",
                        statistics.moved_to_gpu ? ", moved" : "");
  }
  static std::string IfGpu(const char* where) { return OnCuda() ? where : "cpu"; }

  client::Client OnCpu() { return Must(knaster().OnDevice("cpu")); }

  void ExpectSameRows(const std::string& one, const std::string& other) {
    const auto ours = Must(knaster().DownloadEGraph(one)).egraph.rows;
    const auto theirs = Must(OnCpu().DownloadEGraph(other)).egraph.rows;
    EXPECT_EQ(ours.eclass, theirs.eclass);
    EXPECT_EQ(ours.op, theirs.op);
    EXPECT_EQ(ours.children, theirs.children);
  }
};

TEST_F(PlacementTest, NewImagesGoBySize) {
  EXPECT_EQ(Where(Must(knaster().UploadGraph("small", Chain(10))).statistics), IfGpu("cpu, chose the CPU"));
  EXPECT_EQ(Where(Must(knaster().Reach("small", {.ids = kZero})).statistics), IfGpu("cpu, chose the CPU"));
  EXPECT_EQ(Where(Must(knaster().UploadGraph("large", Chain(2'000))).statistics), IfGpu("cuda"));
  EXPECT_EQ(Where(Must(knaster().Reach("large", {.ids = kZero}, {.max_depth = 2})).statistics), IfGpu("cuda"));
  EXPECT_EQ(Where(Must(knaster().UploadBuffer("buffer", Bytes(4))).statistics), IfGpu("cuda"));
}

TEST_F(PlacementTest, AnExplodedGraphGoesByItsOwnSize) {
  const auto explode = [&](uint32_t facts) {
    return Must(knaster().Explode({.num_procs = 1, .blocks_per_proc = 2, .facts_per_proc = facts})).statistics;
  };
  EXPECT_EQ(Where(explode(4)), IfGpu("cpu, chose the CPU"));
  EXPECT_EQ(Where(explode(4'000)), IfGpu("cuda"));
}

TEST_F(PlacementTest, ABatchGoesByTheEGraphThatItStartsFrom) {
  const std::vector<client::BatchProblem> problems(300, {.terms = TermsOf({SumOf(2)})});
  EXPECT_EQ(Where(Must(knaster().SaturateBatch("", problems, AcRules())).statistics), IfGpu("cpu, chose the CPU"));
  Must(knaster().Saturate("large", TermsOf({SumOf(6)}), AcRules(), {.change = Creating()}));
  EXPECT_EQ(Where(Must(knaster().SaturateBatch("large", {&problems[0], 1}, AcRules())).statistics), IfGpu("cuda"));
}

TEST_F(PlacementTest, ACallersChoiceHoldsAndASmallImageStaysOnTheGpu) {
  const client::Client on_gpu = Must(knaster().OnDevice(OnCuda() ? "cuda" : "cpu"));
  EXPECT_EQ(Where(Must(on_gpu.UploadGraph("small", Chain(10))).statistics), IfGpu("cuda"));
  EXPECT_EQ(Where(Must(knaster().Reach("small", {.ids = kZero})).statistics), IfGpu("cuda"));
  EXPECT_EQ(Where(Must(OnCpu().Saturate("large", TermsOf({SumOf(6)}), AcRules(), {.change = Creating()})).statistics),
            "cpu");
}

TEST_F(PlacementTest, AnEditThatOutgrowsTheCpuMovesItsImage) {
  Must(knaster().UploadEGraph("chains", TwoChains(2)));
  const client::ImageResult grown = Must(knaster().AddRows("chains", TwoChains(500)));
  EXPECT_EQ(Where(grown.statistics), IfGpu("cuda, moved"));
  EXPECT_EQ(Where(Must(knaster().Canonicalize("chains")).statistics), IfGpu("cuda"));
  EXPECT_EQ(InfoOf(Must(knaster().GetImage("chains"))).rows, 1'002);
}

TEST_F(PlacementTest, ASaturationMovesBetweenIterationsAndGivesTheSameResult) {
  const client::SaturateOptions options{.extract = client::ExtractionOptions{}, .change = Creating()};
  const auto moved = Must(knaster().Saturate("moved", TermsOf({SumOf(6)}), AcRules(), options));
  const auto stayed = Must(OnCpu().Saturate("stayed", TermsOf({SumOf(6)}), AcRules(), options));
  EXPECT_EQ(Where(moved.statistics), IfGpu("cuda, chose the CPU, moved"));
  EXPECT_EQ(moved.image.device_id, moved.statistics.device_id);
  EXPECT_EQ(moved.summary.rows, 608);
  EXPECT_EQ(moved.extraction.terms.eclass.ids, stayed.extraction.terms.eclass.ids);
  EXPECT_EQ(moved.extraction.terms.children, stayed.extraction.terms.children);
  ExpectSameRows("moved", "stayed");
}

TEST_F(PlacementTest, AProgramMovesWithItsFunctionsAndWhatItPushed) {
  constexpr char kGrow[] = "(run 20) (check (= (leaves $sum) 6)) (print-size)";
  constexpr char kGoBack[] = "(pop) (print-size) (run 1) (print-size)";
  EXPECT_EQ(Where(Must(knaster().RunEgglog("moved", kSetUp, {.change = Creating()})).statistics),
            IfGpu("cpu, chose the CPU"));
  Must(OnCpu().RunEgglog("stayed", kSetUp, {.change = Creating()}));

  // The image itself stays where it is, and whole.
  EXPECT_THAT(knaster().RunEgglog("moved", "(run 20) (panic \"late\")"), FailsWith(Code::kFailedPrecondition, "late"));
  EXPECT_EQ(Must(knaster().GetImage("moved")).device_id, "cpu");

  const auto grown = Must(knaster().RunEgglog("moved", kGrow));
  EXPECT_EQ(Where(grown.statistics), IfGpu("cuda, chose the CPU, moved"));
  EXPECT_EQ(grown.output, Must(OnCpu().RunEgglog("stayed", kGrow)).output);
  ExpectSameRows("moved", "stayed");
  EXPECT_EQ(Must(knaster().RunEgglog("moved", kGoBack)).output, Must(OnCpu().RunEgglog("stayed", kGoBack)).output);
}

}  // namespace
}  // namespace knaster::test
