// What the CUDA simulator counts for itself, apart from the daemon's own statistics, and the faults that it can plant.
// It prints its counters when the daemon exits, so a query's share is the difference between two runs.
#include <fstream>
#include <map>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/client/test_daemon.h"
#include "tests/server/harness.h"
#include "tests/server/rules.h"

namespace knaster::test {
namespace {

constexpr uint32_t kLevels = 10'000;

class SimulatorTest : public ServiceTest {
 protected:
  void SetUp() override { ASSERT_TRUE(OnCuda()) << "these tests need the CUDA simulator"; }

  // The totals of a daemon that does `work`, by name.
  std::map<std::string, uint64_t> CountsIn(const std::function<void()>& work) {
    const std::string log = ::testing::TempDir() + "/stats" + std::to_string(runs_++);
    Start({.environment = {{"CUDASIM_STATS", "1"}}, .stderr_path = log});
    work();
    TearDown();
    std::map<std::string, uint64_t> counts;
    std::ifstream file(log);
    for (std::string word; file >> word;) {
      const std::pair<std::string, std::string> sides = absl::StrSplit(word, '=');
      if (uint64_t value = 0; absl::SimpleAtoi(sides.second, &value)) counts.emplace(sides.first, value);
    }
    return counts;
  }

  // For a whole job with its upload. Sectors are the 32-byte pieces of global memory that warps touch.
  struct Budget {
    uint64_t launches;
    uint64_t host_syncs;
    uint64_t bytes_copied;
    uint64_t sectors;
  };

  void ExpectWithin(const Budget& budget, const std::function<void()>& work) {
    const std::map<std::string, uint64_t> counts = CountsIn(work);
    for (const auto& [name, value] : counts) RecordProperty(name, std::to_string(value));
    EXPECT_LE(counts.at("launches"), budget.launches);
    EXPECT_LE(counts.at("host_syncs"), budget.host_syncs);
    EXPECT_LE(counts.at("h2d_bytes") + counts.at("d2h_bytes"), budget.bytes_copied);
    EXPECT_LE(counts.at("sectors"), budget.sectors);
  }

  // What `query` adds to a counter after `prepare`.
  uint64_t ShareOf(const std::string& counter, const std::function<void()>& prepare,
                   const std::function<void()>& query) {
    const uint64_t without = CountsIn(prepare).at(counter);
    const uint64_t share = CountsIn([&] { prepare(), query(); }).at(counter) - without;
    RecordProperty(counter, std::to_string(share));
    return share;
  }

  void UploadChain() { Must(knaster().UploadGraph("g", Chain(kLevels))); }
  void UploadChains() { Must(knaster().UploadEGraph("e", TwoChains(kLevels))); }
  void Search() { EXPECT_EQ(Must(knaster().Reach("g", {kZero}, {.with_depths = true})).max_depth, kLevels); }
  void Close() { EXPECT_TRUE(Must(knaster().Canonicalize("e", {.merges = {{kZero}, {kOne}}})).converged); }

 private:
  int runs_ = 0;
};

TEST_F(SimulatorTest, WhenTheAllocatorRefusesAnImageLeavesAndItIsAskedAgain) {
  Start({.flags = {"--memory-limit", "1GiB"}, .environment = {{"CUDASIM_MEMORY_MB", "64"}}});
  for (const char* name : {"a", "b", "c"}) Must(knaster().UploadBuffer(name, Bytes(24 << 20, name[0])));
  EXPECT_EQ(Must(knaster().GetImage("a")).residence, client::Residence::kHost);
  EXPECT_TRUE(Must(knaster().DownloadBuffer("a")).data == Bytes(24 << 20, 'a'));
  EXPECT_THAT(knaster().UploadBuffer("d", Bytes(80 << 20)),
              FailsWith(Code::kResourceExhausted, "cudaErrorMemoryAllocation"));
}

// The images are over 100 kB. What is copied is the query itself and its counters.
TEST_F(SimulatorTest, ASecondSearchCopiesNothingOfTheGraph) {
  EXPECT_LT(ShareOf("h2d_bytes", [&] { UploadChain(), Search(); }, [&] { Search(); }), 256);
}

TEST_F(SimulatorTest, ASecondCanonicalizationCopiesNothingOfTheEGraph) {
  EXPECT_LT(ShareOf("h2d_bytes", [&] { UploadChains(), Close(); }, [&] { Close(); }), 256);
}

TEST_F(SimulatorTest, TenThousandLevelsWaitOnTheHostFewerThan200Times) {
  EXPECT_LT(ShareOf("host_syncs", [&] { UploadChain(); }, [&] { Search(); }), 200);
}

TEST_F(SimulatorTest, TenThousandRoundsWaitOnTheHostFewerThan200Times) {
  EXPECT_LT(ShareOf("host_syncs", [&] { UploadChains(); }, [&] { Close(); }), 200);
}

// One pass over the stamps of the 65,535 rows would touch 8,192 sectors.
TEST_F(SimulatorTest, AnIterationThatAddsARowDoesNotReadTheOthers) {
  const auto count_to = [&](int last) {
    const std::string program = absl::StrCat(R"(
      (relation Idle (i64)) (Idle 1) (ruleset fill)
      (rule ((Idle n) (< n 16384)) ((Idle (* 2 n)) (Idle (+ 1 (* 2 n)))) :ruleset fill)
      (run fill 20)
      (relation N (i64)) (N 0) (rule ((N n)) ((N (+ n 1))))
      (run )",
                                             last, ")");
    return CountsIn([&] { EXPECT_GT(Must(knaster().RunEgglog("", program)).summary.rows, 32'767 + last); });
  };
  EXPECT_LT(count_to(110).at("sectors") - count_to(10).at("sectors"), 100 * 2'000);
}

// These budgets are about a tenth above what the jobs take. Lower them when a change allows it.

TEST_F(SimulatorTest, BudgetOfAWideRebuild) {
  constexpr uint32_t kWidth = 4000, kRows = 10 * kWidth;
  // Two copies of a DAG of five levels, with the rows of one at the even places.
  std::mt19937 random(1);
  client::EGraph egraph;
  Ids left, right;
  for (uint32_t row = 0; row < kRows; row += 2) {
    const uint32_t level = row / (2 * kWidth);
    Ids children(level == 0 ? 0 : 2);
    for (uint32_t& child : children) child = 2 * ((level - 1) * kWidth + static_cast<uint32_t>(random() % kWidth));
    for (const uint32_t copy : {0U, 1U}) {
      egraph.rows.eclass.push_back(row + copy);
      egraph.rows.op.push_back(level == 0 ? 1 + row + copy : 0);
      egraph.rows.children_len.push_back(children.size());
      for (const uint32_t child : children) egraph.rows.children.push_back(child + copy);
      if (level == 0) (copy == 0 ? left : right).push_back(row + copy);
    }
  }
  ExpectWithin({53, 27, 1'020'000, 3'350'000}, [&] {
    Must(knaster().UploadEGraph("e", egraph));
    EXPECT_GE(Must(knaster().Canonicalize("e", {.merges = {{left}, {right}}})).rewrite_count, kRows / 2);
  });
}

TEST_F(SimulatorTest, BudgetOfSaturationAndExtraction) {
  ExpectWithin({230, 153, 35'100, 1'510'000}, [&] {
    const auto result =
        Must(knaster().Saturate("", TermsOf({SumOf(7)}), AcRules(), {.extract = client::ExtractionOptions()}));
    EXPECT_EQ(result.summary.rows, 1939);
  });
}

TEST_F(SimulatorTest, BudgetOfASearch) {
  constexpr uint32_t kNodes = 1 << 15;
  std::mt19937 random(1);
  client::Graph graph;
  for (uint32_t edge = 0; edge < 16 * kNodes; ++edge) {
    graph.sources.push_back(edge / 16);
    graph.targets.push_back(random() % kNodes);
  }
  ExpectWithin({58, 27, 4'800'000, 5'450'000}, [&] {
    Must(knaster().UploadGraph("g", graph));
    EXPECT_EQ(Must(knaster().Reach("g", {kZero}, {.with_depths = true})).node_count, kNodes);
  });
}

TEST_F(SimulatorTest, BudgetOfMergingRegions) {
  std::mt19937 random(1);
  client::Regions regions;
  for (uint32_t span = 0; span < 100'000; ++span) {
    regions.pattern.push_back(random() % 100);
    regions.start.push_back(random() % 200'000);
    regions.end.push_back(regions.start.back() + 1 + random() % 199);
  }
  ExpectWithin({20, 9, 2'120'000, 1'100'000}, [&] {
    Must(knaster().UploadRegions("r", regions));
    Must(knaster().MergeRegions(client::Resident{"r"}));
  });
}

TEST_F(SimulatorTest, AGpuThatRunsOutOfMemoryFailsOnlyThatRequest) {
  Start({.flags = {"--memory-limit", "1GiB"}, .environment = {{"CUDASIM_MEMORY_MB", "16"}}});
  EXPECT_THAT(knaster().Explode({10, 1000, 1000}), FailsWith(Code::kResourceExhausted, "cudaErrorMemoryAllocation"));
  UploadChain();
  Search();
}

TEST_F(SimulatorTest, AStickyErrorFailsItsCallAndHealthAndThenEndsTheDaemon) {
  Start({.environment = {{"CUDASIM_FAIL_LAUNCH_AFTER", "3"}}});
  EXPECT_THAT(knaster().DownloadGraph("g"), FailsWith(Code::kNotFound, "no image"));
  EXPECT_EQ(knaster().CheckHealth(), absl::OkStatus());
  EXPECT_THAT(knaster().UploadGraph("g", Chain(5)), FailsWith(Code::kInternal, "cudaErrorLaunchFailure"));
  EXPECT_NE(knaster().CheckHealth(), absl::OkStatus());
  EXPECT_TRUE(Eventually([&] { return HasExited(*daemon_); }));
  EXPECT_THAT(std::exchange(daemon_, nullptr)->Stop(), FailsWith(Code::kInternal, "exited with status 3"));
}

}  // namespace
}  // namespace knaster::test
