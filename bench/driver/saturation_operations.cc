#include <string>

#include "absl/strings/str_cat.h"
#include "bench/driver/operations.h"

namespace knaster::bench {
namespace {

// Rules are cached by the declarations before them, so a new first one makes each pass compile them as a peer does.
client::RunEgglogResult TimeProgram(const Run& run, const std::string& program, int pass) {
  const std::string text = absl::StrCat("(sort BenchmarkPass", pass, ") ", program);
  client::RunEgglogResult result = Timed("seconds", [&] { return run.client.RunEgglog(kImage, text); });
  QCHECK_EQ(result.statistics.cache_hits, 0u) << "the cache should have been cold";
  run.ReportDeviceTime(result.statistics);
  return result;
}

}  // namespace

void Saturate(const Run& run) {
  const std::string program = run.workload.ReadText("program.egg");
  run.Repeat([&](int pass) {
    const client::SaturationSummary summary = TimeProgram(run, program, pass).summary;
    ReportAnswer(0, Digest().AddCount(summary.rows).AddCount(summary.classes));
    OrExit(run.client.DeleteImage(kImage));
  });
  run.ReportDevicePeak();
}

void RunProgram(const Run& run) {
  const std::string program = run.workload.ReadText("program.egg");
  const std::string question = run.workload.ReadText("question.egg");
  run.Repeat([&](int pass) {
    TimeProgram(run, program, pass);
    ReportAnswer(0, Digest().Add(OrExit(run.client.RunEgglog(kImage, question)).output));
    OrExit(run.client.DeleteImage(kImage));
  });
  run.ReportDevicePeak();
}

}  // namespace knaster::bench
