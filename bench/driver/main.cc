// Knaster's contender in the benchmark: a client of a daemon that is already running.

#include <iostream>
#include <map>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "bench/driver/operations.h"

namespace knaster::bench {
namespace {

// It cuts no search short, but makes a batch go level by level instead of sharing what one hub reaches.
constexpr uint32_t kAmpleDepth = 1000;

int Usage() {
  std::cerr << "usage: driver ADDRESS BACKEND describe\n"
               "       driver ADDRESS BACKEND OPERATION FOLDER REPETITIONS BUDGET_SECONDS THREADS\n";
  return 2;
}

int Main(int argc, char** argv) {
  if (argc != 4 && argc != 8) return Usage();
  const client::Client client = OrExit(client::Client::Connect({.address = argv[1]}));
  const client::DaemonInfo info = OrExit(client.GetInfo());
  const client::DeviceInfo& device = info.devices.at(0);
  QCHECK_EQ(std::string_view(client::BackendName(device.backend)), argv[2]) << "the daemon took another back end";

  const std::string_view operation = argv[3];
  if (operation == "describe") {
    absl::PrintF("{\"version\": \"%s\", \"device\": \"%s\"}\n", info.version, device.name);
    return 0;
  }
  const std::map<std::string_view, void (*)(const Run&)> operations = {
      {"rebuild", Rebuild},
      {"edit", Edit},
      {"saturate", Saturate},
      {"saturate-batch", SaturateBatch},
      {"run-program", RunProgram},
      {"run-on-facts", RunOnFacts},
      {"small-calls", [](const Run& run) { SmallCalls(run, false); }},
      {"durable-small-calls", [](const Run& run) { SmallCalls(run, true); }},
      {"extract", ExtractSaturated},
      {"extract-uploaded", ExtractUploaded},
      {"reach", Reach},
      {"batch", [](const Run& run) { ReachInBatch(run, std::nullopt); }},
      {"batch-singly", [](const Run& run) { ReachSingly(run, std::nullopt); }},
      {"limited-batch", [](const Run& run) { ReachInBatch(run, kAmpleDepth); }},
      {"limited-batch-singly", [](const Run& run) { ReachSingly(run, kAmpleDepth); }},
      {"solve", Solve},
      {"explode", Explode},
      {"upload", Upload},
      {"download", Download},
      {"empty-call", EmptyCall},
      {"dispatch", Dispatch},
      {"merge-regions", MergeRegions},
      {"soak", Soak},
      {"query-beside-long-jobs", QueryBesideLongJobs},
      {"store-large-image", StoreLargeImage},
      {"fetch-large-image", FetchLargeImage},
  };
  int repetitions = 0;
  double budget_seconds = 0;
  uint32_t threads = 0;
  if (argc != 8 || !operations.contains(operation) || !absl::SimpleAtoi(argv[5], &repetitions) ||
      !absl::SimpleAtod(argv[6], &budget_seconds) || !absl::SimpleAtoi(argv[7], &threads)) {
    return Usage();
  }
  if (device.backend == client::Backend::kCpu) QCHECK_EQ(device.processors, threads) << "the daemon's thread count";
  // A daemon may serve several workloads in turn. Only the one that follows a restart wants what is there.
  if (operation != "fetch-large-image") client.DeleteImage(kImage).IgnoreError();
  operations.at(operation)({client, device.backend, Folder(argv[4]), repetitions, budget_seconds, argv[1]});
  return 0;
}

}  // namespace
}  // namespace knaster::bench

int main(int argc, char** argv) { return knaster::bench::Main(argc, argv); }
