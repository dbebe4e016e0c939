// The library against a real daemon: that every argument arrives and every result comes back.
#include "client/cpp/client.h"

#include <csignal>
#include <numeric>
#include <thread>

#include "absl/strings/str_cat.h"
#include "client/cpp/exchange.h"
#include "knaster/v1/egraph.pb.h"
#include "knaster/v1/images.pb.h"
#include "tests/client/test_daemon.h"

namespace knaster::client {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::Must;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<uint8_t> PatternedBytes(size_t size) {
  std::vector<uint8_t> bytes(size);
  for (size_t i = 0; i < size; ++i) bytes[i] = (i * 2654435761U) >> 13;
  return bytes;
}

std::vector<uint32_t> Range(uint32_t first, size_t count) {
  std::vector<uint32_t> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// a, b, f(a), f(b), and a second f(b) in a class of its own.
EGraph SmallEGraph() {
  return {.rows = {.eclass = {0, 1, 2, 3, 4},
                   .op = {0, 1, 2, 2, 2},
                   .children_len = {0, 0, 1, 1, 1},
                   .children = {0, 1, 1},
                   .cost = {1, 2, 3, 4, 5},
                   .subsumed = {0, 0, 0, 0, 1},
                   .names = {"n0", "n1", "n2", "n3", "n4"}},
          .roots = {3},
          .op_names = {"a", "b", "f"},
          .classes = {.names = {"A", "B", "FA", "FB", "FB2"}, .data = {"", "data", "", "", ""}}};
}

// a -> b -> c by kind x, and a -> c by kind y.
Graph Triangle() {
  return {.node_count = 3,
          .offsets = {0, 2, 3, 3},
          .targets = {1, 2, 2},
          .kinds = {1, 2, 1},
          .sites = {1, 0, -1},
          .node_names = {"a", "b", "c"},
          .kind_names = {"x", "y"},
          .site_names = {"s"}};
}

class ClientTest : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(daemon_.process->Stop(), absl::OkStatus()); }

  test::TestDaemon daemon_;
  const Client& client_ = daemon_.client;
};

TEST_F(ClientTest, MovesABufferFarAboveTheMessageLimit) {
  const std::vector<uint8_t> data = PatternedBytes((48 << 20) + 3);
  std::vector<Progress> seen;
  const CallOptions watch{.on_progress = [&](const Progress& progress) { seen.push_back(progress); }};
  EXPECT_EQ(Must(client_.UploadBuffer("b", data, {.call = watch})).image.buffer.value_or(BufferInfo()).length_bytes,
            data.size());
  ASSERT_GE(seen.size(), 48);
  EXPECT_EQ(seen.back().bytes_done, seen.back().bytes_total);
  EXPECT_TRUE(Must(client_.DownloadBuffer("b", watch)).data == data);
  EXPECT_EQ(seen.back().direction, Progress::Direction::kReceiving);
  EXPECT_EQ(seen.back().bytes_done, data.size());

  std::vector<uint8_t> destination(data.size());
  Must(client_.DownloadBufferInto("b", absl::MakeSpan(destination)));
  EXPECT_TRUE(destination == data);
  EXPECT_THAT(client_.DownloadBufferInto("b", absl::MakeSpan(destination).subspan(1)),
              FailsWith(StatusCode::kOutOfRange, "longer"));
  EXPECT_THAT(client_.StreamBuffer("b", [](auto) { return absl::AbortedError("enough"); }),
              FailsWith(StatusCode::kAborted, "enough"));
}

TEST_F(ClientTest, CutsColumnsAndNamesIntoParts) {
  constexpr uint32_t kNodes = 300'000;
  Graph star = {
      .node_count = kNodes, .offsets = std::vector<uint64_t>(kNodes + 1, kNodes), .targets = Range(0, kNodes)};
  star.offsets[0] = 0;
  for (uint32_t node = 0; node < kNodes; ++node) star.node_names.push_back(absl::StrCat("a rather long name ", node));
  Must(client_.UploadGraph("star", star));
  EXPECT_TRUE(Must(client_.DownloadGraph("star")).graph == star);
  EXPECT_TRUE(Must(client_.Step("star", {.names = star.node_names}, {.format = NodeSetFormat::kNames})).nodes.names ==
              star.node_names);
}

TEST_F(ClientTest, ExchangeCutsRepeatedNumbersAndJoinsColumns) {
  constexpr uint32_t kPairs = 600'000;
  v1::CompactUnionsRequest request;
  for (uint32_t i = 0; i < kPairs; ++i) {
    request.mutable_pairs()->mutable_left()->add_values(4'000'000'000U - 2 * i);
    request.mutable_pairs()->mutable_right()->add_values(4'000'000'001U - 2 * i);
  }
  v1::CompactUnionsResponse reply;
  ASSERT_EQ(Exchange(client_.connection(), "/knaster.v1.EGraphService/CompactUnions", std::move(request), reply),
            absl::OkStatus());
  EXPECT_EQ(reply.affected().packed().size(), sizeof(uint32_t) * 2 * kPairs);
  EXPECT_FALSE(reply.has_framing());
}

TEST_F(ClientTest, WidensDepthsOfEveryWidth) {
  for (const uint32_t length : {200, 300, 70'000}) {
    Must(client_.UploadGraph("chain", {.sources = Range(0, length), .targets = Range(1, length)}));
    const ReachResult result = Must(client_.Reach("chain", {.ids = {0}}, {.with_depths = true}));
    EXPECT_TRUE(result.depths == Range(0, length + 1)) << length;
    EXPECT_EQ(result.max_depth, length);
  }
}

TEST_F(ClientTest, QueriesAnEGraph) {
  Must(client_.UploadEGraph("e", SmallEGraph()));
  const EGraph downloaded = Must(client_.DownloadEGraph("e", {.with_signatures = true})).egraph;
  Rows expected = SmallEGraph().rows;
  expected.signature = downloaded.rows.signature;
  expected.children_offset = downloaded.rows.children_offset;
  EXPECT_EQ(downloaded.rows, expected);
  EXPECT_EQ(downloaded.rows.signature.size(), 5);
  EXPECT_EQ(downloaded.classes.data, SmallEGraph().classes.data);
  EXPECT_EQ(Must(client_.FindEquivalences("e", {.as_names = true})).equivalences,
            (ClassPairs{{.names = {"FB"}}, {.names = {"FB2"}}}));
  const LookUpRowsResult found = Must(client_.LookUpRows("e", {.names = {"f", "f"}}, {1, 1}, {.ids = {2, 0}}));
  EXPECT_THAT(found.found, ElementsAre(0, 1));
  EXPECT_THAT(found.classes.ids, ElementsAre(2));
  EXPECT_THAT(Must(client_.ListClasses("e", {.names = {"FA"}})).rows.names, ElementsAre("n2"));
}

TEST_F(ClientTest, ChangesAnEGraph) {
  Must(client_.UploadEGraph("e", SmallEGraph()));
  Must(client_.ForkImage("e", "copy"));
  const CanonicalizeResult result = Must(client_.Canonicalize("e", {.merges = {{.names = {"B"}}, {.ids = {0}}}}));
  EXPECT_EQ(result.rewrites, (Rewrites{{.ids = {1, 3, 4}}, {.ids = {0, 2, 2}}}));
  EXPECT_TRUE(result.converged);
  EXPECT_EQ(BackendName(result.statistics.backend), test::TestBackend());
  EXPECT_THAT(Must(client_.FindRepresentatives("e", {.ids = {4}}, {.as_names = true})).representatives.names,
              ElementsAre("FA"));
  EXPECT_THAT(Must(client_.TestEquality("e", {{.ids = {0, 0}}, {.ids = {1, 2}}})).equal, ElementsAre(1, 0));

  EXPECT_FALSE(Must(client_.Canonicalize("copy", {.max_rounds = 0})).converged);
  Must(client_.AddRows("copy", {.rows = {.eclass = {9}, .op = {2}, .children_len = {1}, .children = {1}}}));
  Must(client_.ApplyRewrites("copy", {{.ids = {1}}, {.ids = {0}}}));
  EXPECT_THAT(Must(client_.DownloadEGraph("copy")).egraph.rows.children, ElementsAre(0, 0, 0, 0));
}

TEST_F(ClientTest, CompactsUnions) {
  const CompactUnionsResult result = Must(client_.CompactUnions({{.ids = {9, 5, 7, 9}}, {.ids = {5, 9, 7, 2}}}));
  EXPECT_EQ(result.pairs, (ClassPairs{{.ids = {2, 5}}, {.ids = {9, 9}}}));
  EXPECT_THAT(result.affected.ids, ElementsAre(2, 5, 9));
  EXPECT_EQ(result.rewrites, (Rewrites{{.ids = {5, 9}}, {.ids = {2, 2}}}));
  EXPECT_EQ(result.self_pairs, 1);
  EXPECT_EQ(result.duplicate_pairs, 1);
}

TEST_F(ClientTest, SearchesAGraph) {
  Must(client_.UploadGraph("g", Triangle()));
  EXPECT_EQ(Must(client_.DownloadGraph("g")).graph, Triangle());
  const EdgeFilter only_x{.allow_names = {"x"}};
  const StepResult step =
      Must(client_.Step("g", {.ids = {0}},
                        {.filter = only_x, .dense_threshold_pct = 0, .format = NodeSetFormat::kBitset, .keep = {"f"}}));
  EXPECT_THAT(step.nodes.bitset, ElementsAre(0b010));
  EXPECT_EQ(step.method, StepMethod::kPull);
  EXPECT_TRUE(step.kept.has_value());
  EXPECT_THAT(Must(client_.Step("g", {.buffer = "f"}, {.keep = {"f"}, .accumulate = true})).nodes.ids,
              ElementsAre(1, 2));
  EXPECT_THAT(Must(client_.Step("g", {})).nodes.ids, IsEmpty());
  EXPECT_THAT(
      Must(client_.Reach("g", {.bitset = {0b100}}, {.filter = only_x, .backward = true, .max_depth = 1})).nodes.ids,
      ElementsAre(1, 2));
  EXPECT_THAT(
      Must(client_.FindPath("g", {.ids = {0}}, {.names = {"c"}}, {.filter = only_x, .as_names = true})).nodes.names,
      ElementsAre("a", "b", "c"));
  EXPECT_FALSE(Must(client_.FindPath("g", {.ids = {2}}, {.ids = {0}})).found);
}

TEST_F(ClientTest, Explodes) {
  const ExplodeRules rules = {1, 2, 3, {0, 0, 1}, {0, 1, 0, 0}, {0, 0, 1}, {0, 0, 2}};
  const ExplodeResult result = Must(client_.Explode(rules, {.keep = {"x"}}));
  EXPECT_THAT(result.row_ptr, ElementsAre(0, 2, 3, 3, 4, 5, 6));
  EXPECT_THAT(result.col_idx, ElementsAre(3, 4, 4, 0, 1, 2));
  EXPECT_EQ(Must(client_.DownloadGraph("x")).graph.targets, result.col_idx);
}

TEST_F(ClientTest, ListsOneWorkspace) {
  const Client other = Must(client_.InWorkspace("other"));
  Must(other.UploadBuffer("b", {}));
  EXPECT_EQ(Must(other.ListImages()).size(), 1);
  EXPECT_THAT(Must(client_.ListImages()), IsEmpty());
  EXPECT_THAT(client_.InWorkspace("a\nb"), FailsWith(StatusCode::kInvalidArgument, "printable ASCII"));
}

TEST_F(ClientTest, ChangesCarryTheirVersionAndRequestId) {
  const ChangeOptions once{.change = {.expected_version = 0, .request_id = "first"}};
  EXPECT_FALSE(Must(client_.UploadBuffer("b", {1}, once)).statistics.replayed);
  EXPECT_TRUE(Must(client_.UploadBuffer("b", {1}, once)).statistics.replayed);
  EXPECT_THAT(client_.DeleteImage("b", {.change = {.expected_version = 2}}),
              FailsWith(StatusCode::kAborted, "version"));
  Must(client_.DeleteImage("b", {.change = {.expected_version = 1}}));
  EXPECT_THAT(client_.GetImage("b"), FailsWith(StatusCode::kNotFound, "b"));
}

TEST_F(ClientTest, BadOrUnfinishedUploadsLeaveNoImage) {
  EXPECT_THAT(client_.UploadGraph("g", {.offsets = {0, 1}, .targets = {7}}),
              FailsWith(StatusCode::kInvalidArgument, "targets"));

  v1::UploadBufferRequest part;
  part.set_name("cut");
  part.mutable_framing()->set_more(true);
  Stream stream = client_.connection().Start("/knaster.v1.ImageService/UploadBuffer");
  EXPECT_TRUE(stream.Write(part));
  EXPECT_FALSE(stream.Finish().ok());

  Cancellation cancellation;
  const CallOptions cancel_midway{.cancellation = &cancellation,
                                  .on_progress = [&](const Progress&) { cancellation.Cancel(); }};
  EXPECT_THAT(client_.UploadBuffer("b", PatternedBytes(16 << 20), {.call = cancel_midway}),
              FailsWith(StatusCode::kCancelled, ""));
  EXPECT_THAT(client_.GetInfo({.cancellation = &cancellation}), FailsWith(StatusCode::kCancelled, ""));
  EXPECT_THAT(Must(client_.ListImages()), IsEmpty());
}

TEST_F(ClientTest, DeadlinesAndCancellationEndACallToAStalledDaemon) {
  const std::vector<uint8_t> data(64 << 20);
  Must(client_.UploadBuffer("warm", data));
  ASSERT_EQ(kill(daemon_.process->pid(), SIGSTOP), 0);
  EXPECT_THAT(client_.UploadBuffer("b", data, {.call = {.timeout = absl::Milliseconds(200)}}),
              FailsWith(StatusCode::kDeadlineExceeded, ""));
  Cancellation cancellation;
  std::thread canceller([&] {
    absl::SleepFor(absl::Milliseconds(100));
    cancellation.Cancel();
  });
  EXPECT_FALSE(client_.GetInfo({.cancellation = &cancellation}).ok());
  canceller.join();
  ASSERT_EQ(kill(daemon_.process->pid(), SIGCONT), 0);
  EXPECT_EQ(client_.CheckHealth(), absl::OkStatus());
}

TEST_F(ClientTest, ThreadsShareOneClient) {
  std::vector<std::jthread> threads(4);
  for (size_t index = 0; index < threads.size(); ++index) {
    threads[index] = std::jthread([this, index] {
      const std::vector<uint8_t> data = PatternedBytes((3 << 20) + index);
      Must(client_.UploadBuffer(absl::StrCat(index), data));
      EXPECT_TRUE(Must(client_.DownloadBuffer(absl::StrCat(index))).data == data);
    });
  }
}

TEST(ClientErrors, ARefusalEndsAnUploadEarly) {
  const test::TestDaemon daemon({.flags = {"--memory-limit", "16MiB"}});
  const std::vector<uint8_t> data(256 << 20);
  uint64_t sent = 0;
  const CallOptions watch{.on_progress = [&](const Progress& progress) { sent = progress.bytes_done; }};
  EXPECT_THAT(daemon.client.UploadBuffer("b", data, {.call = watch}), FailsWith(StatusCode::kResourceExhausted, ""));
  EXPECT_LT(sent, data.size() / 2);
}

TEST(ClientErrors, AMissingDaemonIsNamed) {
  const test::TestDaemon daemon;
  EXPECT_EQ(daemon.process->Stop(), absl::OkStatus());
  EXPECT_THAT(daemon.client.GetInfo(), FailsWith(StatusCode::kUnavailable, daemon.process->address()));
}

}  // namespace
}  // namespace knaster::client
