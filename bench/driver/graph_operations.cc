#include <optional>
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

client::Graph ReadGraph(const Run& run) {
  return {.offsets = run.workload.Read<uint64_t>("offsets"), .targets = run.workload.Read("targets")};
}

// Uploads the graph, and returns the sources.
std::vector<uint32_t> LoadBatch(const Run& run) {
  const client::Graph graph = ReadGraph(run);
  Timed("load_seconds", [&] { return run.client.UploadGraph(kImage, graph); });
  return run.workload.Read("sources");
}

client::DataflowProblem ReadProblem(const Folder& workload) {
  return {.global_count = workload.Read("global_count").at(0),
          .node_counts = workload.Read("node_counts"),
          .local_fact_counts = workload.Read("local_fact_counts"),
          .entries = workload.Read("entries"),
          .exits = workload.Read("exits"),
          .edges = workload.Read("edges"),
          .calls = workload.Read("calls"),
          .flows = workload.Read("flows"),
          .kills = workload.Read("kills"),
          .seeds = workload.Read("seeds")};
}

}  // namespace

void Reach(const Run& run) {
  const client::Graph graph = ReadGraph(run);
  const std::vector<uint32_t> sources = run.workload.Read("sources");
  const auto search = [&](size_t query, const client::ReachOptions& options) {
    return run.client.Reach(kImage, {.ids = {&sources[query], 1}}, options);
  };
  const client::ReachOptions returned{.with_depths = true, .format = client::NodeSetFormat::kBitset};
  const client::ReachOptions resident{.format = client::NodeSetFormat::kNone, .keep = {.name = "reached"}};

  Timed("load_seconds", [&] { return run.client.UploadGraph(kImage, graph); });
  run.ReportImageBytes();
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

void ReachInBatch(const Run& run, std::optional<uint32_t> max_depth) {
  const std::vector<uint32_t> sources = LoadBatch(run);
  const auto search = [&](client::NodeSetFormat format) {
    return run.client.BatchReach(kImage, {.ids = sources}, {.max_depth = max_depth, .format = format});
  };
  Timed("first_seconds", [&] { return search(client::NodeSetFormat::kBitset); });
  run.Repeat([&](int /*pass*/) {
    const auto result = Timed("seconds", [&] { return search(client::NodeSetFormat::kBitset); });
    run.ReportDeviceTime(result.statistics);
    ReportAnswer(0, Digest().Add(result.table));
    if (!run.measures_resident()) return;
    run.ReportDeviceTime(OrExit(search(client::NodeSetFormat::kNone)).statistics, "resident_seconds");
  });
  run.ReportDevicePeak();
}

void ReachSingly(const Run& run, std::optional<uint32_t> max_depth) {
  const std::vector<uint32_t> sources = LoadBatch(run);
  const auto search = [&](const uint32_t& source) {
    return run.client.Reach(kImage, {.ids = {&source, 1}},
                            {.max_depth = max_depth, .format = client::NodeSetFormat::kBitset});
  };
  Timed("first_seconds", [&] { return search(sources.at(0)); });
  run.Repeat([&](int /*pass*/) {
    double seconds = 0, device_seconds = 0;
    Digest answer;
    for (const uint32_t source : sources) {
      const Stopwatch stopwatch;
      const auto result = OrExit(search(source));
      seconds += stopwatch.Seconds();
      device_seconds += result.statistics.run_seconds;
      answer.Add(result.nodes.bitset);
    }
    Report("seconds", seconds);
    Report("device_seconds", device_seconds);
    ReportAnswer(0, answer);
  });
  run.ReportDevicePeak();
}

void Solve(const Run& run) {
  const client::DataflowProblem problem = ReadProblem(run.workload);
  const auto solve = [&] {
    return run.client.Solve(kImage, {.with_zero = true, .format = client::SolutionFormat::kRows});
  };
  const auto image_bytes = [&] { return static_cast<double>(OrExit(run.client.GetImage(kImage)).size_bytes); };
  run.Repeat([&](int pass) {
    if (pass > 0) OrExit(run.client.DeleteImage(kImage));
    Timed("load_seconds", [&] { return run.client.UploadProblem(kImage, problem); });
    const double problem_bytes = image_bytes();
    run.ReportImageBytes();

    const auto first = Timed("seconds", solve);
    QCHECK_EQ(first.statistics.cache_hits, 0u) << "the image had summaries";
    run.ReportDeviceTime(first.statistics);
    ReportAnswer(0, Digest().Add(first.rows));
    Report("contexts", static_cast<double>(first.reached_contexts));
    Report("summary_bytes", image_bytes() - problem_bytes);

    const auto second = Timed("again_seconds", solve);
    ReportAnswer(0, Digest().Add(second.rows));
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
    run.ReportImageBytes();
    const uint64_t csr_bytes = (result.node_count + 1) * sizeof(uint64_t) + result.edge_count * sizeof(uint32_t);
    Report("bytes", static_cast<double>(csr_bytes));
  });
  run.ReportDevicePeak();
  const client::Graph graph = OrExit(run.client.DownloadGraph(kImage)).graph;
  ReportAnswer(0, Digest().Add(graph.offsets).Add(graph.targets));
}

}  // namespace knaster::bench
