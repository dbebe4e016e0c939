// One call cannot starve the rest of memory or of an image, and an operator can see it and stop it.
#include <filesystem>
#include <thread>

#include "absl/strings/str_cat.h"
#include "knaster/v1/images.pb.h"
#include "tests/server/harness.h"
#include "tests/server/rules.h"

namespace knaster::test {
namespace {

using client::Client;
using ::testing::IsEmpty;

constexpr uint64_t kMiB = 1 << 20;

// Takes no more memory as it goes on.
constexpr char kEndless[] = R"((function Count () i64 :merge new) (set (Count) 0)
                               (rule ((= n (Count))) ((set (Count) (% (+ n 1) 2))))
                               (run-schedule (saturate (run))))";

constexpr char kRunaway[] = R"((datatype M (N i64) (A M M)) (A (N 1) (N 2))
                               (rule ((= a (A x y))) ((A a x) (A y a)))
                               (run-schedule (saturate (run))))";

// Prints before and after it takes memory in proportion to `facts`.
std::string Doubling(uint64_t facts) {
  return absl::StrCat("(datatype Number (N i64)) (N 1) (print-size N) (rule ((N n) (< n ", facts / 2,
                      ")) ((N (* 2 n)) (N (+ 1 (* 2 n))))) (run 40) (print-size N)");
}

class FairnessTest : public ServiceTest {
 protected:
  void TearDown() override {
    ServiceTest::TearDown();
    std::filesystem::remove_all(data_);
  }

  uint64_t Peak() { return Must(knaster().GetInfo()).devices.at(0).memory_peak_bytes; }

  // Starts a daemon in which three such jobs fit, and sends many more at once. Returns how often they began again.
  uint64_t RunTogether(int jobs, const std::function<client::Statistics(const Client&, int)>& job, int workspaces = 1) {
    job(knaster(), -1);
    Start({.flags = {"--memory-limit", absl::StrCat(3 * Peak())}});
    std::atomic<uint64_t> restarts = 0;
    {
      std::vector<std::jthread> threads;
      threads.reserve(jobs);
      for (int index = 0; index < jobs; ++index) {
        threads.emplace_back([&, index] {
          restarts += job(Must(knaster().InWorkspace(absl::StrCat("w", index % workspaces))), index).restarts;
        });
      }
    }
    return restarts;
  }

  // Waits for the only call that has run rules.
  client::CallInfo RulesInProgress() {
    client::CallInfo found;
    EXPECT_TRUE(Eventually([&] {
      for (const client::CallInfo& call : Must(knaster().ListCalls())) {
        if (call.iterations > 2) found = call;
      }
      return !found.id.empty();
    }));
    return found;
  }

  // Holds that much memory, and waits for the rest of a request that never comes.
  client::Stream Occupy(const Client& client, uint64_t bytes) {
    v1::UploadBufferRequest part;
    part.set_name("occupied");
    part.mutable_framing()->set_more(true);
    (*part.mutable_framing()->mutable_column_bytes())["data"] = bytes;
    client::Stream stream = client.connection().Start("/knaster.v1.ImageService/UploadBuffer");
    stream.Write(part);
    EXPECT_TRUE(Eventually([&] { return MemoryUsed() >= bytes; }));
    return stream;
  }

  const std::string data_ = ::testing::TempDir() + "/fairness";
};

TEST_F(FairnessTest, JobsThatEachFitAllSucceedAndPrintOnce) {
  const uint64_t facts = OnCuda() ? 1 << 12 : 1 << 18;
  const auto job = [&](const Client& client, int /*index*/) {
    const auto result = client.RunEgglog("", Doubling(facts));
    EXPECT_EQ(result.status(), absl::OkStatus());
    if (!result.ok()) return client::Statistics();
    EXPECT_EQ(result->output, absl::StrCat("1\n", facts - 1, "\n"));
    return result->statistics;
  };
  RunTogether(OnCuda() ? 8 : 40, job, /*workspaces=*/3);
  EXPECT_TRUE(Eventually([&] { return MemoryUsed() == 0; }));
}

TEST_F(FairnessTest, SoDoJobsWithRequestsOfManyParts) {
  const uint32_t rows = OnCuda() ? 20'000 : 400'000;
  client::Regions regions;
  for (uint32_t row = 0; row < rows; ++row) {
    regions.pattern.push_back(0);
    regions.start.push_back(4 * (rows - row));
    regions.end.push_back(4 * (rows - row) + 1);
  }
  RunTogether(OnCuda() ? 8 : 24, [&](const Client& client, int /*index*/) {
    const auto result = client.MergeRegions(regions);
    EXPECT_EQ(result.status(), absl::OkStatus());
    if (!result.ok()) return client::Statistics();
    EXPECT_EQ(result->regions.start.size(), rows);
    return result->statistics;
  });
}

TEST_F(FairnessTest, AYoungerCallWaitsForMemoryAndBeginsAgain) {
  Start({.flags = {"--memory-limit", "16MiB"}});
  client::Stream older = Occupy(knaster(), 15 * kMiB);
  Must(knaster().CreateEGraph("e"));
  std::jthread younger([&] {
    const auto result = knaster().RunEgglog("e", Doubling(1 << 14), {.change = {.request_id = "once"}});
    ASSERT_EQ(result.status(), absl::OkStatus());
    EXPECT_EQ(result->output, "1\n16383\n");
    EXPECT_GT(result->statistics.restarts, 0);
    EXPECT_EQ(result->image.version, 2);
  });
  EXPECT_TRUE(Eventually([&] { return Must(knaster().ListCalls()).back().phase == "waiting for memory"; }));
  older.Cancel();
}

TEST_F(FairnessTest, ARunawayRuleEvictsNoOtherWorkspacesImages) {
  const uint64_t limit = OnCuda() ? 8 * kMiB : 128 * kMiB;
  Start({.flags = {"--memory-limit", absl::StrCat(limit), "--data-dir", data_}});
  for (const char* name : {"a", "b", "c", "d"}) Must(knaster().UploadBuffer(name, Bytes(limit / 6)));
  const Client other = Must(knaster().InWorkspace("other"));
  EXPECT_THAT(other.RunEgglog("", kRunaway), FailsWith(Code::kResourceExhausted, "past its --scratch-share"));
  EXPECT_EQ(Must(knaster().GetInfo()).storage.evictions, 0);

  // An image is no scratch, however large.
  Must(other.UploadBuffer("large", Bytes(limit / 4 * 3)));
  EXPECT_GT(Must(knaster().GetInfo()).storage.evictions, 0);
}

TEST_F(FairnessTest, AWorkspacePastItsShareYieldsToAnothersUpload) {
  const uint64_t limit = 64 * kMiB;
  Start({.flags = {"--memory-limit", absl::StrCat(limit), "--scratch-share", "other=64KiB"}});
  const std::jthread borrower([&, other = Must(knaster().InWorkspace("other"))] {
    EXPECT_THAT(other.RunEgglog("", Doubling(1 << 12) + kEndless), FailsWith(Code::kResourceExhausted, "memory limit"));
  });
  EXPECT_TRUE(Eventually([&] { return RulesInProgress().rows > 4000; }));
  // It fits only without the borrower, which then finds no room to begin again.
  Must(knaster().UploadBuffer("b", Bytes(limit - (32 << 10)), {{.retention = {.pinned = true}}}));
}

TEST_F(FairnessTest, ASlowReaderAndAnEditHoldUpNoOtherReader) {
  const uint32_t depth = OnCuda() ? 100 : 500'000;
  client::EGraph egraph = TwoChains(depth);
  // Long enough that flow control holds the export back.
  for (uint32_t op = 0; op < 64; ++op) egraph.op_names.push_back(absl::StrCat(std::string(kMiB - 2, 'x'), op));
  Must(knaster().UploadEGraph("e", egraph));
  const Bytes before = Must(knaster().ExportImage("e")).data;

  Bytes exported;
  Must(knaster().StreamExport("e", [&](absl::Span<const uint8_t> piece) {
    if (exported.empty()) {
      const client::ClassPairs last = {{.ids = {2 * depth}}, {.ids = {2 * depth + 1}}};
      EXPECT_EQ(Must(knaster().ListCalls()).at(0).phase, "sending");
      EXPECT_EQ(Must(knaster().Canonicalize("e", {.merges = last})).image.version, 2);
      EXPECT_EQ(Must(knaster().TestEquality("e", last)).equal, Bytes{1});
    }
    exported.insert(exported.end(), piece.begin(), piece.end());
    return absl::OkStatus();
  }));
  EXPECT_TRUE(exported == before);
}

TEST_F(FairnessTest, AnEditWithoutRoomForACopyWaitsAndLetsReadersPass) {
  Start({.flags = {"--host-memory-limit", "256MiB"}});
  client::EGraph egraph = TwoChains(3);
  for (uint32_t op = 0; op < 64; ++op) egraph.op_names.push_back(absl::StrCat(std::string(kMiB - 2, 'x'), op));
  Must(knaster().UploadEGraph("e", egraph));
  Must(Must(knaster().OnDevice("cpu")).UploadBuffer("ballast", Bytes(160 * kMiB)));
  const client::ClassPairs leaves = {{.ids = {0}}, {.ids = {1}}};
  std::jthread edit;
  Must(knaster().StreamExport("e", [&](absl::Span<const uint8_t>) {
    if (edit.joinable()) return absl::OkStatus();
    edit = std::jthread([&] { EXPECT_EQ(Must(knaster().Canonicalize("e", {.merges = leaves})).image.version, 2); });
    EXPECT_TRUE(Eventually([&] { return Must(knaster().ListCalls()).back().age_seconds > 0.2; }));
    EXPECT_TRUE(Eventually([&] { return Must(knaster().ListCalls()).size() == 2; }));
    EXPECT_EQ(Must(knaster().TestEquality("e", leaves)).equal, Bytes{0});
    return absl::OkStatus();
  }));
}

TEST_F(FairnessTest, ALongRunLetsReadersInWhenMemoryIsFull) {
  const auto make = [&] { return Must(knaster().RunEgglog("e", Doubling(1 << 14), {.change = Creating()})).image; };
  const uint64_t size = make().size_bytes;
  const uint64_t limit = Peak() + size;
  for (const bool is_pinned : {false, true}) {
    Start({.flags = {"--memory-limit", absl::StrCat(limit), "--data-dir", data_ + (is_pinned ? "/pinned" : "/idle")}});
    make();
    // What is left is enough for the run, but not for a copy.
    Must(knaster().UploadBuffer("ballast", Bytes(limit - MemoryUsed() - size / 4),
                                {{.retention = {.pinned = is_pinned}}}));
    client::Cancellation cancellation;
    // An idle image leaves for the copy. Where none can, a dry run ends.
    std::jthread run([&] {
      const auto ran = knaster().RunEgglog("e",
                                           "(ruleset endless) (function Count () i64 :merge new) (set (Count) 0)"
                                           "(rule ((= n (Count))) ((set (Count) (% (+ n 1) 2))) :ruleset endless)"
                                           "(run-schedule (saturate endless))",
                                           {.dry_run = is_pinned, .call = {.cancellation = &cancellation}});
      EXPECT_THAT(
          ran, is_pinned ? FailsWith(Code::kResourceExhausted, "no room for a copy") : FailsWith(Code::kCancelled, ""));
    });
    RulesInProgress();
    EXPECT_EQ(Must(knaster().RunEgglog("e", "(print-size N)")).output, "16383\n");
    if (!is_pinned) cancellation.Cancel();
  }
}

TEST_F(FairnessTest, AnOperatorSeesACallAndCancelsIt) {
  Must(knaster().CreateEGraph("e"));
  std::jthread job([&] {
    EXPECT_THAT(knaster().RunEgglog("e", kEndless), FailsWith(Code::kCancelled, "cancelled by an operator"));
  });
  const client::CallInfo call = RulesInProgress();
  EXPECT_EQ(call.method, "SaturationService/RunEgglog");
  EXPECT_EQ(call.workspace, "default");
  EXPECT_EQ(call.phase, "running");
  EXPECT_GT(call.age_seconds, 0);
  EXPECT_GT(call.memory_bytes, 0);
  EXPECT_EQ(call.rows, 1);
  EXPECT_EQ(knaster().CancelCall(call.id), absl::OkStatus());
  job.join();
  EXPECT_THAT(Must(knaster().ListCalls()), IsEmpty());
  EXPECT_THAT(knaster().CancelCall(call.id), FailsWith(Code::kNotFound, "no call in progress"));
  EXPECT_THAT(knaster().CancelCall("nonsense"), FailsWith(Code::kNotFound, "no call in progress"));
  EXPECT_EQ(Must(knaster().GetImage("e")).version, 1);

  client::Stream stalled = Occupy(knaster(), kMiB);
  const client::CallInfo upload = Must(knaster().ListCalls()).at(0);
  EXPECT_EQ(upload.phase, "receiving");
  EXPECT_EQ(knaster().CancelCall(upload.id), absl::OkStatus());
  v1::UploadBufferResponse none;
  EXPECT_FALSE(stalled.Read(none));
  EXPECT_THAT(stalled.Finish(), FailsWith(Code::kCancelled, "cancelled by an operator"));
}

TEST_F(FairnessTest, NoCallOutlastsTheLongestTime) {
  Start({.flags = {"--max-call-seconds", "1"}});
  EXPECT_THAT(knaster().RunEgglog("", kEndless), FailsWith(Code::kDeadlineExceeded, "--max-call-seconds"));
}

}  // namespace
}  // namespace knaster::test
