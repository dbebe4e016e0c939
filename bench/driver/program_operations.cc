#include "bench/driver/operations.h"
#include "bench/workloads/loops.h"
#include "client/cpp/program_builder.h"

namespace knaster::bench {
namespace {

using U32 = client::Value<uint32_t>;

v1::Program ProgramFor(Kernel kernel) {
  client::ProgramBuilder b;
  const U32 i = b.InvocationId();
  if (kernel == Kernel::kSaxpy) {
    const auto y = b.InOut<float>("y");
    y.Store(i, kSaxpyFactor * b.Input<float>("x")[i] + y[i]);
    return b.Build();
  }
  const auto x = b.Input<uint32_t>("x");
  const auto y = b.InOut<uint32_t>("y");
  auto value = b.Var(kernel == Kernel::kHash ? x[i] ^ y[i] : y[i]);
  if (kernel == Kernel::kHash) {
    b.For(0, kHashRounds, [&](const U32& round) { value = (value ^ value >> 13) * kHashFactor + round; });
  } else {
    const auto offsets = b.Input<uint32_t>("offsets");
    const auto picks = b.Input<uint32_t>("picks");
    b.For(offsets[i], offsets[i + 1], [&](const U32& at) { value += x[picks[at]]; });
  }
  y.Store(i, value);
  return b.Build();
}

}  // namespace

void Dispatch(const Run& run) {
  std::vector<client::DispatchBuffer> buffers;
  for (const char* column : {"x", "y", "offsets", "picks"}) {
    OrExit(run.client.UploadBuffer(column, run.workload.Read<uint8_t>(column)));
    buffers.push_back({column, client::Resident{column}});
  }
  const client::DispatchStep step = {ProgramFor(static_cast<Kernel>(run.workload.Read("kernel").at(0)))};
  const auto dispatch = [&] { return run.client.Dispatch({&step, 1}, buffers, {.in_place = true}); };
  QCHECK_EQ(Timed("first_seconds", dispatch).statistics.cache_hits, 0U);
  ReportAnswer(0, Digest().Add(OrExit(run.client.DownloadBuffer("y")).data));
  run.Repeat([&](int /*pass*/) {
    for (int sample = 0; sample < kSamplesPerPass; ++sample) {
      const auto result = Timed("seconds", dispatch);
      QCHECK_EQ(result.statistics.cache_hits, 1U);
      run.ReportDeviceTime(result.statistics);
    }
  });
  run.ReportDevicePeak();
}

void MergeRegions(const Run& run) {
  const client::Regions regions = {run.workload.Read("pattern"), run.workload.Read("start"), run.workload.Read("end")};
  Timed("load_seconds", [&] { return run.client.UploadRegions(kImage, regions); });
  run.ReportImageBytes();
  const client::Resident image{std::string(kImage)};
  run.Repeat([&](int /*pass*/) {
    const auto result = Timed("seconds", [&] { return run.client.MergeRegions(image); });
    run.ReportDeviceTime(result.statistics);
    ReportAnswer(0, Digest().Add(result.regions.pattern).Add(result.regions.start).Add(result.regions.end));
    if (!run.measures_resident()) return;
    const auto kept = OrExit(run.client.MergeRegions(image, {.keep = {"merged"}, .omit_regions = true}));
    run.ReportDeviceTime(kept.statistics, "resident_seconds");
  });
  run.ReportDevicePeak();
}

}  // namespace knaster::bench
