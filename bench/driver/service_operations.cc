#include <atomic>
#include <thread>

#include "bench/driver/latencies.h"
#include "bench/driver/operations.h"
#include "bench/driver/service_calls.h"

namespace knaster::bench {
namespace {

// It outlasts several slices of time, and uses all cores.
constexpr uint32_t kLongJobVariables = 11;
// More than the default of --max-jobs.
constexpr uint32_t kManyLongJobs = 12;
// Queries sent back to back would keep a processor to themselves.
constexpr absl::Duration kPause = absl::Milliseconds(1);
constexpr uint64_t kLargeSeed = 1;

Latencies QueriesBeside(const Run& run, uint32_t long_jobs) {
  const absl::Duration span = absl::Milliseconds(run.workload.Read("size").at(0));
  client::Cancellation cancellation;
  std::atomic<bool> ended = false;
  std::vector<std::jthread> threads(long_jobs);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const client::Client own = OrExit(client::Client::Connect({run.address}));
      while (!ended) SaturateSum(own, kLongJobVariables, &cancellation);
    });
  }
  // The long jobs begin as fresh ones.
  absl::SleepFor(span / 10);
  Latencies latencies;
  Random random(long_jobs);
  const absl::Time end = absl::Now() + span;
  do {
    absl::SleepFor(kPause);
    const Stopwatch stopwatch;
    SmallQuery(run.client, random);
    latencies.Add(stopwatch.Seconds());
  } while (absl::Now() < end);
  ended = true;
  cancellation.Cancel();
  return latencies;
}

std::vector<uint8_t> LargeImage(const Run& run) {
  return Noise(kLargeSeed, size_t{run.workload.Read("size").at(0)} << 20);
}

void DownloadAndCompare(const Run& run, const std::vector<uint8_t>& expected) {
  size_t received = 0;
  const auto compare = [&](absl::Span<const uint8_t> part) {
    QCHECK(part == absl::MakeSpan(expected).subspan(received, part.size())) << "wrong bytes after " << received;
    received += part.size();
    return absl::OkStatus();
  };
  Timed("seconds", [&] { return run.client.StreamBuffer(kImage, compare); });
  QCHECK_EQ(received, expected.size());
  Report("bytes", static_cast<double>(received));
}

}  // namespace

void QueryBesideLongJobs(const Run& run) {
  UploadSmallGraph(run.client);
  QueriesBeside(run, 0).ReportAs("idle");
  Latencies beside_one = QueriesBeside(run, 1);
  beside_one.ReportAs("beside a long job");
  Report("seconds", beside_one.Percentile(50));
  QueriesBeside(run, kManyLongJobs).ReportAs(absl::StrCat("beside ", kManyLongJobs, " long jobs"));
}

void StoreLargeImage(const Run& run) {
  const std::vector<uint8_t> data = LargeImage(run);
  Timed("load_seconds", [&] { return run.client.UploadBuffer(kImage, data, {{.retention = {.durable = true}}}); });
  DownloadAndCompare(run, data);
}

void FetchLargeImage(const Run& run) { DownloadAndCompare(run, LargeImage(run)); }

}  // namespace knaster::bench
