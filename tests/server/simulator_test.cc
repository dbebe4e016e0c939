// What the CUDA simulator counts for itself, apart from the daemon's own statistics, and the faults that it can plant.
// It prints its counters when the daemon exits, so a query's share is the difference between two runs.
#include <sys/wait.h>

#include <fstream>
#include <sstream>

#include "absl/strings/numbers.h"
#include "tests/server/harness.h"

namespace knaster::test {
namespace {

constexpr uint32_t kLevels = 10'000;

class SimulatorTest : public ServiceTest {
 protected:
  void SetUp() override { ASSERT_TRUE(OnCuda()) << "these tests need the CUDA simulator"; }

  uint64_t CountIn(const std::string& counter, const std::function<void()>& work) {
    const std::string log = ::testing::TempDir() + "/stats" + std::to_string(runs_++);
    Start({.environment = {{"CUDASIM_STATS", "1"}}, .stderr_path = log});
    work();
    TearDown();
    std::ifstream file(log);
    for (std::string word; file >> word;) {
      uint64_t value = 0;
      if (word.starts_with(counter + "=") && absl::SimpleAtoi(word.substr(counter.size() + 1), &value)) return value;
    }
    ADD_FAILURE() << "the simulator printed no " << counter;
    return 0;
  }

  // What `query` adds to a counter after `prepare`.
  uint64_t ShareOf(const std::string& counter, const std::function<void()>& prepare,
                   const std::function<void()>& query) {
    const uint64_t without = CountIn(counter, prepare);
    const uint64_t share = CountIn(counter, [&] { prepare(), query(); }) - without;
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
  EXPECT_TRUE(Eventually([&] {
    siginfo_t ended{};
    return waitid(P_PID, daemon_->pid(), &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0;
  }));
  EXPECT_THAT(std::exchange(daemon_, nullptr)->Stop(), FailsWith(Code::kInternal, "exited with status 3"));
}

}  // namespace
}  // namespace knaster::test
