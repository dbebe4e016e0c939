// Has the CUDA simulator fail one allocation or launch of a scenario after another, and compares what is left with a
// run without faults. KNASTER_TEST_STRIDE=1 tries every point.
#include <filesystem>
#include <iostream>
#include <map>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tests/client/test_daemon.h"
#include "tests/faults/scenario.h"

namespace knaster::faults {
namespace {

namespace fs = std::filesystem;
using client::Client;
using test::Eventually;
using test::FailsWith;
using test::Must;

// By name, each image's version and a hash of its contents.
using Snapshot = std::map<std::string, std::pair<uint64_t, size_t>>;

// On the CPU, since a refused allocation evicts images that then cannot go back to the GPU. An e-graph's export also
// holds timings and the balance of its union-find.
size_t HashOf(const Client& client, const client::ImageInfo& image) {
  // One that is still there stays, so that the next step of the scenario runs there.
  const bool is_on_gpu = image.device_id.starts_with("cuda");
  const Client cpu = Must(client.OnDevice("cpu"));
  if (!image.egraph.has_value()) return absl::HashOf(Must((is_on_gpu ? client : cpu).ExportImage(image.name)).data);
  const client::EGraph egraph = Must(cpu.DownloadEGraph(image.name)).egraph;
  return absl::HashOf(egraph.rows.eclass, egraph.rows.op, egraph.rows.children, egraph.roots, egraph.op_names);
}

Snapshot SnapshotOf(const Client& client, bool only_durable) {
  Snapshot snapshot;
  for (const client::ImageInfo& image : Must(client.ListImages())) {
    if (!only_durable || image.retention.durable) snapshot[image.name] = {image.version, HashOf(client, image)};
  }
  return snapshot;
}

class SweepTest : public ::testing::Test {
 protected:
  // What a fault left behind, when the scenario stopped at `step` with `status`.
  using Verify = std::function<void(client::LocalDaemon&, const Client&, size_t step, const absl::Status& status)>;

  void SetUp() override {
    ASSERT_EQ(test::TestBackend(), "cuda") << "these tests need the CUDA simulator";
    const test::TestDaemon daemon({.flags = {"--data-dir", data_}});
    for (size_t step = 0;; ++step) {
      all_.push_back(SnapshotOf(daemon.client, /*only_durable=*/false));
      durable_.push_back(SnapshotOf(daemon.client, /*only_durable=*/true));
      if (step == steps_.size()) break;
      ASSERT_EQ(steps_[step].run(daemon.client), absl::OkStatus()) << steps_[step].name;
    }
  }

  void TearDown() override { fs::remove_all(folder_); }

  // Ends with the first point that lies beyond the scenario.
  void Sweep(const std::string& variable, const char* usual_stride, const Verify& verify) {
    const int stride = std::stoi(test::Setting("KNASTER_TEST_STRIDE", usual_stride));
    std::map<std::string, int> faults;
    for (int point = 0; !HasFailure(); point += stride) {
      SCOPED_TRACE(absl::StrCat(variable, "=", point));
      // The compiled program stays, which saves time.
      fs::remove_all(data_ / "images");
      fs::remove(data_ / "retired");
      const auto daemon =
          client::LocalDaemon::Start(test::TestDaemon::OnTestBackend({.flags = {"--data-dir", data_},
                                                                      .environment = {{variable, absl::StrCat(point)}},
                                                                      .stderr_path = folder_ / "log"}));
      if (!daemon.ok()) {
        EXPECT_THAT(daemon, FailsWith(absl::StatusCode::kUnavailable, "exited with status 1"));
        ++faults["the start"];
        continue;
      }
      const Client client = Must(Client::Connect({.address = (*daemon)->address(), .attempts = 1}));
      size_t step = 0;
      absl::Status status;
      while (step < steps_.size() && (status = steps_[step].run(client)).ok()) ++step;
      if (status.ok()) break;
      SCOPED_TRACE(steps_[step].name);
      verify(**daemon, client, step, status);
      ++faults[steps_[step].name];
    }
    for (const auto& [name, count] : faults) std::cout << count << " in " << name << "\n";
    EXPECT_GE(faults.size(), 5) << "too few steps met a fault";
  }

  static Snapshot AfterRestart(const fs::path& data) {
    const test::TestDaemon daemon({.flags = {"--data-dir", data}, .stderr_path = data.parent_path() / "restart-log"});
    EXPECT_EQ(Must(daemon.client.GetInfo()).storage.damaged_files, 0);
    return SnapshotOf(daemon.client, /*only_durable=*/false);
  }

  const fs::path folder_ = ::testing::TempDir() + "/sweep";
  const fs::path data_ = folder_ / "data";
  const std::vector<ScenarioStep> steps_ = Scenario();
  // Before each step, and after the last.
  std::vector<Snapshot> all_;
  std::vector<Snapshot> durable_;
};

TEST_F(SweepTest, AFailedAllocationFailsOnlyItsRequest) {
  Sweep("CUDASIM_FAIL_ALLOC_AFTER", "23",
        [&](client::LocalDaemon& daemon, const Client& client, size_t step, const absl::Status& status) {
          EXPECT_THAT(status, FailsWith(absl::StatusCode::kResourceExhausted, "cudaErrorMemoryAllocation"));
          EXPECT_EQ(client.CheckHealth(), absl::OkStatus());
          EXPECT_EQ(SnapshotOf(client, /*only_durable=*/false), all_[step]);
          const fs::path copy = folder_ / "copy";
          fs::copy(data_, copy, fs::copy_options::recursive);
          EXPECT_EQ(AfterRestart(copy), durable_[step]);
          fs::remove_all(copy);

          for (const auto& [name, image] : all_[step]) EXPECT_EQ(client.DeleteImage(name).status(), absl::OkStatus());
          EXPECT_TRUE(Eventually([&] {
            const client::DaemonInfo info = Must(client.GetInfo());
            // Only a cached exploded graph may still hold memory.
            const auto cache = std::ranges::find(info.caches, "explode", &client::CacheInfo::name);
            return info.devices.at(0).memory_used_bytes <= (cache == info.caches.end() ? 0 : cache->size_bytes) &&
                   info.running_jobs == 0;
          })) << "memory or a job was left behind";
          EXPECT_EQ(daemon.Stop(), absl::OkStatus());
        });
}

TEST_F(SweepTest, AFailedLaunchEndsTheDaemonAndLosesNoDurableImage) {
  Sweep("CUDASIM_FAIL_LAUNCH_AFTER", "47",
        [&](client::LocalDaemon& daemon, const Client& client, size_t step, const absl::Status& status) {
          EXPECT_THAT(status, FailsWith(absl::StatusCode::kInternal, "cudaErrorLaunchFailure"));
          EXPECT_NE(client.CheckHealth(), absl::OkStatus());
          EXPECT_TRUE(Eventually([&] { return test::HasExited(daemon); }));
          EXPECT_THAT(daemon.Stop(), FailsWith(absl::StatusCode::kInternal, "exited with status 3"));
          EXPECT_THAT(AfterRestart(data_), ::testing::AnyOf(durable_[step], durable_[step + 1]));
        });
}

}  // namespace
}  // namespace knaster::faults
