// Concurrent clients, deadlines, cancellation and the memory limit.
#include <atomic>
#include <csignal>
#include <thread>

#include "client/cpp/program_builder.h"
#include "tests/server/harness.h"

namespace knaster::test {
namespace {

class JobsTest : public ServiceTest {
 protected:
  // Merging the leaves takes minutes: every round changes a child of every wide row.
  void UploadSlowEGraph() {
    const uint32_t depth = OnCuda() ? 30'000 : 60'000;
    client::EGraph egraph = TwoChains(depth);
    for (uint32_t wide = 0; wide < 16; ++wide) {
      egraph.rows.eclass.push_back(2 * depth + 2 + wide);
      egraph.rows.op.push_back(3 + wide);
      egraph.rows.children_len.push_back(depth);
      for (uint32_t id = 0; id < depth; ++id) egraph.rows.children.push_back(id);
    }
    Must(knaster().UploadEGraph("slow", egraph));
  }

  absl::Status MergeLeaves(const client::CallOptions& call) {
    return knaster().Canonicalize("slow", {.merges = {{kZero}, {kOne}}, .call = call}).status();
  }

  // On the CPU, each launch holds every thread for a long time.
  std::jthread StartEndlessJob(client::Cancellation& cancellation) {
    client::ProgramBuilder b(32);
    const auto x = b.InOut<uint32_t>("x");
    const auto i = b.InvocationId();
    b.For(0, OnCuda() ? 1U : 1'000'000U, [&](const client::Value<uint32_t>& round) { x.Store(i, x[i] * 3U + round); });
    return std::jthread([&client = knaster(), &cancellation, step = client::DispatchStep{b.Build()}] {
      const Ids values(OnCuda() ? 32 : 1 << 16);
      const auto result = client.Dispatch({step}, {{"x", client::Inline(values)}},
                                          {.max_passes = UINT64_MAX, .call = {.cancellation = &cancellation}});
      EXPECT_THAT(result, FailsWith(Code::kCancelled, ""));
    });
  }

  bool JobsBecome(uint32_t running, uint32_t queued) {
    return Eventually([&] {
      const client::DaemonInfo info = Must(knaster().GetInfo());
      return info.running_jobs == running && info.queued_jobs == queued;
    });
  }

  void ExpectUnmerged() {
    const auto equal = Must(knaster().TestEquality("slow", {{kZero}, {kOne}}));
    EXPECT_EQ(equal.equal, Bytes{0});
    EXPECT_EQ(equal.image.version, 1);
  }
};

TEST_F(JobsTest, ADeadlineStopsTheWorkAndRollsItBack) {
  UploadSlowEGraph();
  EXPECT_EQ(MergeLeaves({.timeout = absl::Milliseconds(100)}).code(), Code::kDeadlineExceeded);
  EXPECT_TRUE(JobsBecome(0, 0));
  ExpectUnmerged();
}

TEST_F(JobsTest, CancellingStopsRunningAndPausedWork) {
  Start({.flags = {"--max-jobs", "1"}});
  UploadSlowEGraph();
  client::Cancellation merging, dispatching;
  std::jthread first([&] { EXPECT_EQ(MergeLeaves({.cancellation = &merging}).code(), Code::kCancelled); });
  EXPECT_TRUE(JobsBecome(1, 0));
  const std::jthread second = StartEndlessJob(dispatching);
  EXPECT_TRUE(JobsBecome(1, 1));
  merging.Cancel();
  EXPECT_TRUE(JobsBecome(1, 0));
  dispatching.Cancel();
  EXPECT_TRUE(JobsBecome(0, 0));
  ExpectUnmerged();
}

TEST_F(JobsTest, OtherJobsEndBesideMoreEndlessOnesThanThereAreTurns) {
  Start({.flags = {"--max-jobs", "1"}});
  client::Cancellation endless;
  const std::array jobs = {StartEndlessJob(endless), StartEndlessJob(endless), StartEndlessJob(endless)};
  EXPECT_TRUE(JobsBecome(1, 2));
  // On the CPU the larger graph takes launches of several threads, and more than a slice of time.
  for (const uint32_t edges : {10U, OnCuda() ? 100U : 1'000'000U}) {
    Must(knaster().UploadGraph("g", Chain(edges)));
    EXPECT_EQ(Must(knaster().Reach("g", {Ids{edges}}, {.backward = true})).node_count, edges + 1);
  }
  EXPECT_TRUE(JobsBecome(1, 2));
  endless.Cancel();
  EXPECT_TRUE(JobsBecome(0, 0));
}

TEST_F(JobsTest, SigtermEndsTheDaemonCleanlyDuringAJob) {
  UploadSlowEGraph();
  std::jthread job([&] { EXPECT_FALSE(MergeLeaves({}).ok()); });
  EXPECT_TRUE(JobsBecome(1, 0));
  ASSERT_EQ(kill(daemon_->pid(), SIGTERM), 0);
}

// Every change adds one row, so a reader that saw half of one would find a count that does not fit its version.
TEST_F(JobsTest, ConcurrentClientsSeeWholeVersions) {
  Must(knaster().UploadEGraph("e", TwoChains(0)));
  Must(knaster().UploadGraph("g", Chain(500)));
  constexpr uint32_t kClients = 6;
  const uint32_t changes = OnCuda() ? 8 : 40;
  std::vector<std::jthread> threads;
  threads.reserve(kClients);
  for (uint32_t thread = 0; thread < kClients; ++thread) {
    threads.emplace_back([&, thread] {
      const client::Client own = Must(client::Client::Connect({daemon_->address()}));
      for (uint32_t i = 0; i < changes; ++i) {
        const Ids id = {2 + thread * changes + i};
        const client::EGraph row{.rows = {.eclass = id, .op = id, .children_len = {1}, .children = id}};
        Must(own.Canonicalize("e", {.additions = row, .merges = {{id}, {kOne}}}));
        const auto seen = Must(own.DownloadEGraph("e"));
        EXPECT_EQ(seen.egraph.rows.eclass.size(), seen.image.version + 1);
        EXPECT_EQ(std::ranges::count(seen.egraph.rows.eclass, 1), seen.image.version);
        Must(own.Step("g", {id}, {.keep = {"all"}, .accumulate = true}));
        EXPECT_EQ(Must(own.Reach("g", {id}, {.backward = true})).node_count, id[0] + 1);
        const std::string copy = "copy" + std::to_string(thread);
        Must(own.ForkImage("e", copy));
        Must(own.DeleteImage(copy));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(Must(knaster().GetImage("e")).version, 1 + kClients * changes);
  EXPECT_EQ(Must(knaster().Reach("g", {.buffer = "all"}, {.max_depth = 0})).node_count, kClients * changes);
}

TEST_F(JobsTest, TheMemoryLimitRefusesCleanlyAndEvictsCachesFirst) {
  Start({.flags = {"--memory-limit", "4MiB"}});
  EXPECT_THAT(knaster().UploadBuffer("b", Bytes(64 << 20)), FailsWith(Code::kResourceExhausted, "--memory-limit"));
  EXPECT_THAT(knaster().UploadEGraph("e", TwoChains(60'000)), FailsWith(Code::kResourceExhausted, "memory limit"));
  EXPECT_THAT(knaster().Explode({1000, 1000, 1000}), FailsWith(Code::kResourceExhausted, "memory limit"));
  EXPECT_EQ(ImageNames(), Names{});
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));

  Must(knaster().Explode({10, 100, 100}, {.omit_csr = true}));
  EXPECT_GT(MemoryUsed(), 800'000);
  Must(knaster().UploadBuffer("b", Bytes(4 << 20)));
  const client::DaemonInfo info = Must(knaster().GetInfo());
  EXPECT_EQ(info.caches.at(0).evictions, 1);
  EXPECT_EQ(info.devices.at(0).memory_peak_bytes, 4 << 20);
  Must(knaster().DeleteImage("b"));
  EXPECT_EQ(MemoryUsed(), 0);
}

}  // namespace
}  // namespace knaster::test
