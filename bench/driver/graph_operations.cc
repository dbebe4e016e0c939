#include <string>
#include <vector>

#include "bench/driver/operations.h"

namespace knaster::bench {
namespace {

Digest DepthOfEveryNode(const client::ReachResult& result, size_t nodes) {
  std::vector<uint32_t> depths(nodes, kUnreached);
  size_t reached = 0;
  for (size_t node = 0; node < nodes; ++node) {
    if (result.nodes.bitset.at(node / 32) >> (node % 32) & 1) depths[node] = result.depths.at(reached++);
  }
  QCHECK_EQ(reached, result.depths.size());
  return Digest().Add(depths);
}

}  // namespace

void Reach(const Run& run) {
  const client::Graph graph{.offsets = run.workload.Read<uint64_t>("offsets"), .targets = run.workload.Read("targets")};
  const std::vector<uint32_t> sources = run.workload.Read("sources");
  const auto search = [&](size_t query, const client::ReachOptions& options) {
    return run.client.Reach(kImage, {.ids = {&sources[query], 1}}, options);
  };
  const client::ReachOptions returned{.with_depths = true, .format = client::NodeSetFormat::kBitset};
  const client::ReachOptions resident{.format = client::NodeSetFormat::kNone, .keep = {.name = "reached"}};

  Timed("load_seconds", [&] { return run.client.UploadGraph(kImage, graph); });
  // Apart from the samples, because it may build the reverse adjacency, which the peers are given.
  Timed("first_seconds", [&] { return search(0, returned); });
  run.Repeat([&](int /*pass*/) {
    for (size_t query = 0; query < sources.size(); ++query) {
      const auto result = Timed("seconds", [&] { return search(query, returned); });
      run.ReportDeviceTime(result.statistics);
      Report("levels", result.max_depth);
      ReportAnswer(query, DepthOfEveryNode(result, graph.offsets.size() - 1));
      if (!run.measures_resident()) continue;
      const auto kept = OrExit(search(query, resident));
      QCHECK_EQ(kept.node_count, result.node_count);
      run.ReportDeviceTime(kept.statistics, "resident_seconds");
    }
  });
  run.ReportDevicePeak();
}

void Explode(const Run& run) {
  const std::vector<uint32_t> dimensions = run.workload.Read("dimensions");
  const client::ExplodeRules rules{.num_procs = dimensions.at(0),
                                   .blocks_per_proc = dimensions.at(1),
                                   .facts_per_proc = dimensions.at(2),
                                   .intra_edges = run.workload.Read("intra_edges"),
                                   .inter_edges = run.workload.Read("inter_edges"),
                                   .flow_gen = run.workload.Read("flow_gen"),
                                   .flow_kill = run.workload.Read("flow_kill")};
  const client::ExplodeOptions options{.keep = {.name = std::string(kImage)}, .omit_csr = true};
  run.Repeat([&](int pass) {
    if (pass > 0) OrExit(run.client.DeleteImage(kImage));
    const auto result = Timed("seconds", [&] { return run.client.Explode(rules, options); });
    QCHECK_EQ(result.statistics.cache_hits, 0u) << "the cache was not cold";
    run.ReportDeviceTime(result.statistics);
    const uint64_t csr_bytes = (result.node_count + 1) * sizeof(uint64_t) + result.edge_count * sizeof(uint32_t);
    Report("bytes", static_cast<double>(csr_bytes));
  });
  run.ReportDevicePeak();
  const client::Graph graph = OrExit(run.client.DownloadGraph(kImage)).graph;
  ReportAnswer(0, Digest().Add(graph.offsets).Add(graph.targets));
}

}  // namespace knaster::bench
