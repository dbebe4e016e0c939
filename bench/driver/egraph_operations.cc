#include <numeric>
#include <string>
#include <vector>

#include "bench/driver/operations.h"

namespace knaster::bench {
namespace {

client::EGraph ReadEGraph(const Folder& workload) {
  client::EGraph egraph{.rows = {.op = workload.Read("op"),
                                 .children_len = workload.Read("children_len"),
                                 .children = workload.Read("children")}};
  egraph.rows.eclass.resize(egraph.rows.op.size());
  std::iota(egraph.rows.eclass.begin(), egraph.rows.eclass.end(), 0);
  return egraph;
}

client::ClassPairs ReadMerges(const Folder& workload) {
  return {.left = {.ids = workload.Read("merge_left")}, .right = {.ids = workload.Read("merge_right")}};
}

void TimeMerges(const Run& run, const client::ClassPairsView& merges, size_t query) {
  const auto result = Timed("seconds", [&] { return run.client.Canonicalize(kImage, {.merges = merges}); });
  run.ReportDeviceTime(result.statistics);
  Report("levels", static_cast<double>(result.rounds));
  const client::EGraphInfo counts = result.image.egraph.value_or(client::EGraphInfo());
  ReportAnswer(query, Digest()
                          .Add(result.rewrites.eclass.ids)
                          .Add(result.rewrites.representative.ids)
                          .AddCount(counts.rows)
                          .AddCount(counts.classes));
}

void TimeExtractions(const Run& run) {
  run.ReportImageBytes();
  run.Repeat([&](int /*pass*/) {
    const auto result = Timed("seconds", [&] { return run.client.Extract(client::Resident{std::string(kImage)}); });
    run.ReportDeviceTime(result.statistics);
    const client::Extraction& best = result.extraction;
    ReportAnswer(0,
                 Digest().AddCount(static_cast<uint64_t>(best.costs.at(0))).AddCount(best.terms.children_len.size()));
  });
  run.ReportDevicePeak();
}

}  // namespace

void Rebuild(const Run& run) {
  const client::EGraph egraph = ReadEGraph(run.workload);
  const client::ClassPairs merges = ReadMerges(run.workload);
  const auto upload = [&] { return run.client.UploadEGraph(kImage, egraph); };
  run.Repeat([&](int /*pass*/) {
    Timed("load_seconds", upload);
    run.ReportImageBytes();
    TimeMerges(run, merges, 0);
    // Deleted rather than replaced, so that the daemon never holds two images.
    OrExit(run.client.DeleteImage(kImage));
    if (!run.measures_resident()) return;
    OrExit(upload());
    const auto result = OrExit(run.client.Canonicalize(kImage, {.merges = merges, .omit_rewrites = true}));
    QCHECK_EQ(2 * result.rewrite_count, egraph.rows.op.size()) << "one copy should have folded onto the other";
    run.ReportDeviceTime(result.statistics, "resident_seconds");
    OrExit(run.client.DeleteImage(kImage));
  });
  run.ReportDevicePeak();
}

void Edit(const Run& run) {
  const client::EGraph egraph = ReadEGraph(run.workload);
  const client::ClassPairs merges = ReadMerges(run.workload);
  Timed("load_seconds", [&] { return run.client.UploadEGraph(kImage, egraph); });
  Timed("first_seconds", [&] { return run.client.Canonicalize(kImage); });
  for (size_t i = 0; i < merges.left.size(); ++i) {
    TimeMerges(run, {.left = {.ids = {&merges.left.ids[i], 1}}, .right = {.ids = {&merges.right.ids[i], 1}}}, i);
  }
  run.ReportDevicePeak();
}

void ExtractSaturated(const Run& run) {
  const std::string program = run.workload.ReadText("program.egg");
  Timed("load_seconds", [&] { return run.client.RunEgglog(kImage, program, {.egraph = client::EGraphView{}}); });
  TimeExtractions(run);
}

void ExtractUploaded(const Run& run) {
  client::EGraph egraph = ReadEGraph(run.workload);
  egraph.roots = {0};
  Timed("load_seconds", [&] { return run.client.UploadEGraph(kImage, egraph); });
  TimeExtractions(run);
}

}  // namespace knaster::bench
