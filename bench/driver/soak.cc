// Many clients with a mix of calls, on more images than the daemon's memory limit holds.
#include <array>
#include <deque>
#include <thread>

#include "absl/synchronization/notification.h"
#include "bench/driver/latencies.h"
#include "bench/driver/operations.h"
#include "bench/driver/service_calls.h"

namespace knaster::bench {
namespace {

constexpr uint32_t kClients = 64;
constexpr uint32_t kWorkspaces = 8;
// Together twice the limit that bench/harness/service.py sets.
constexpr uint32_t kBuffersPerClient = 8;
constexpr size_t kBufferBytes = size_t{512} << 10;
constexpr size_t kDurableBytes = size_t{16} << 10;
constexpr uint32_t kChainDepth = 100;
constexpr uint32_t kVariables = 4;
// More than the connection takes in unread.
constexpr size_t kStalledBytes = size_t{32} << 20;
// Longer than the daemon's idle timeout, so that the daemon has to end the call.
constexpr absl::Duration kStall = absl::Seconds(70);

class SoakClient {
 public:
  struct Kind {
    std::string_view name;
    uint32_t percent;
    void (SoakClient::*call)();
  };
  static const std::array<Kind, 7> kKinds;

  SoakClient(const std::string& address, uint32_t number)
      : client_(OrExit(client::Client::Connect({address, absl::StrCat("team", number % kWorkspaces)}))),
        prefix_(absl::StrCat("client", number, "-")),
        random_(number) {
    if (number < kWorkspaces) UploadSmallGraph(client_);
    for (uint32_t buffer = 0; buffer < kBuffersPerClient; ++buffer) Write(buffer);
  }

  void RunUntil(const absl::Notification& end) {
    do {
      size_t kind = 0;
      for (uint32_t draw = random_.Below(100); draw >= kKinds[kind].percent; ++kind) draw -= kKinds[kind].percent;
      const Stopwatch stopwatch;
      (this->*kKinds[kind].call)();
      latencies_[kind].Add(stopwatch.Seconds());
    } while (!end.HasBeenNotified());
  }

  const Latencies& latencies(size_t kind) const { return latencies_[kind]; }

 private:
  void Write(uint32_t buffer) {
    seeds_[buffer] = random_.Bits();
    OrExit(client_.UploadBuffer(absl::StrCat(prefix_, buffer), Noise(seeds_[buffer], kBufferBytes), InMemory()));
  }

  void Query() { SmallQuery(client_, random_); }
  void Saturate() { SaturateSum(client_, kVariables); }
  void Upload() { Write(random_.Below(kBuffersPerClient)); }

  void Download() {
    const uint32_t buffer = random_.Below(kBuffersPerClient);
    QCHECK(OrExit(client_.DownloadBuffer(absl::StrCat(prefix_, buffer))).data == Noise(seeds_[buffer], kBufferBytes));
  }

  void ChangeDurably() {
    const client::Change change{.expected_version = durable_version_,
                                .request_id = absl::StrCat(prefix_, durable_version_),
                                .retention = {.durable = true}};
    const auto result =
        OrExit(client_.UploadBuffer(prefix_ + "durable", Noise(random_.Bits(), kDurableBytes), {change}));
    QCHECK_EQ(result.image.version, ++durable_version_);
  }

  // Under a name that is never used again. Merging the leaves of two chains merges every level.
  void UploadRebuildAndDelete() {
    client::EGraph chains;
    for (uint32_t id = 0; id < 2 * kChainDepth; ++id) {
      chains.rows.eclass.push_back(id);
      chains.rows.op.push_back(std::min(id, 2U));
      chains.rows.children_len.push_back(id >= 2);
      if (id >= 2) chains.rows.children.push_back(id - 2);
    }
    const std::string name = absl::StrCat(prefix_, "chains", random_.Bits());
    const std::vector<uint32_t> zero = {0}, one = {1};
    OrExit(client_.UploadEGraph(name, chains, InMemory()));
    OrExit(client_.Canonicalize(name, {.merges = {{zero}, {one}}}));
    QCHECK_EQ(OrExit(client_.DownloadEGraph(name)).egraph.rows.eclass.size(), kChainDepth + 1);
    OrExit(client_.DeleteImage(name));
  }

  void List() { QCHECK_GE(OrExit(client_.ListImages({.prefix = prefix_})).size(), kBuffersPerClient); }

  const client::Client client_;
  const std::string prefix_;
  Random random_;
  std::array<uint64_t, kBuffersPerClient> seeds_ = {};
  uint64_t durable_version_ = 0;
  std::array<Latencies, std::tuple_size_v<decltype(kKinds)>> latencies_;
};

const std::array<SoakClient::Kind, 7> SoakClient::kKinds = {{
    {"small query", 50, &SoakClient::Query},
    {"saturation", 10, &SoakClient::Saturate},
    {"e-graph's life", 10, &SoakClient::UploadRebuildAndDelete},
    {"download", 10, &SoakClient::Download},
    {"upload", 5, &SoakClient::Upload},
    {"durable change", 10, &SoakClient::ChangeDurably},
    {"listing", 5, &SoakClient::List},
}};

void StallUntil(const client::Client& client, const absl::Notification& end) {
  const auto stall = [&](absl::Span<const uint8_t> /*part*/) {
    end.WaitForNotificationWithTimeout(kStall);
    return absl::AbortedError("stalled");
  };
  while (!end.HasBeenNotified()) {
    const absl::Status status = client.StreamBuffer(kImage, stall).status();
    QCHECK(absl::IsAborted(status)) << status;
  }
}

}  // namespace

void Soak(const Run& run) {
  OrExit(run.client.UploadBuffer(kImage, Noise(0, kStalledBytes), {{.retention = {.durable = false, .pinned = true}}}));
  std::deque<SoakClient> clients;
  for (uint32_t number = 0; number < kClients; ++number) clients.emplace_back(run.address, number);

  absl::Notification end;
  const Stopwatch stopwatch;
  {
    std::vector<std::jthread> threads;
    threads.emplace_back([&] { StallUntil(run.client, end); });
    for (SoakClient& client : clients) threads.emplace_back([&] { client.RunUntil(end); });
    absl::SleepFor(absl::Seconds(run.workload.Read("size").at(0)));
    end.Notify();
  }
  Report("seconds", stopwatch.Seconds());

  Latencies all;
  for (size_t kind = 0; kind < SoakClient::kKinds.size(); ++kind) {
    Latencies of_kind;
    for (const SoakClient& client : clients) of_kind.Add(client.latencies(kind));
    of_kind.ReportAs(SoakClient::kKinds[kind].name);
    all.Add(of_kind);
  }
  all.ReportAs("all");
  const client::StorageInfo storage = OrExit(run.client.GetInfo()).storage;
  QCHECK_GT(storage.evictions, 0U) << "the images all fit";
  Report("evictions", static_cast<double>(storage.evictions));
  Report("loads", static_cast<double>(storage.loads));
  run.ReportDevicePeak();
}

}  // namespace knaster::bench
