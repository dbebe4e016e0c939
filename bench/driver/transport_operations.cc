#include <vector>

#include "bench/driver/operations.h"

namespace knaster::bench {
namespace {

void ReportResidentBytesAsAnswer(const Run& run) {
  Digest digest;
  OrExit(run.client.StreamBuffer(kImage, [&](absl::Span<const uint8_t> part) {
    digest.Add(std::string_view(reinterpret_cast<const char*>(part.data()), part.size()));
    return absl::OkStatus();
  }));
  ReportAnswer(0, digest);
}

// Reports the mean time of a call, and returns how many succeeded.
uint32_t TimeCalls(std::string_view quantity, uint32_t calls, absl::FunctionRef<bool()> call) {
  uint32_t answered = 0;
  const Stopwatch stopwatch;
  for (uint32_t i = 0; i < calls; ++i) answered += call();
  Report(quantity, stopwatch.Seconds() / calls);
  return answered;
}

}  // namespace

void Upload(const Run& run) {
  const std::vector<uint8_t> data = run.workload.Read<uint8_t>("data");
  run.Repeat([&](int pass) {
    if (pass > 0) OrExit(run.client.DeleteImage(kImage));
    Timed("seconds", [&] { return run.client.UploadBuffer(kImage, data); });
    Report("bytes", static_cast<double>(data.size()));
  });
  run.ReportDevicePeak();
  ReportResidentBytesAsAnswer(run);
}

void Download(const Run& run) {
  OrExit(run.client.UploadBuffer(kImage, run.workload.Read<uint8_t>("data")));
  run.Repeat([&](int /*pass*/) {
    size_t received = 0;
    const auto count = [&](absl::Span<const uint8_t> part) {
      received += part.size();
      return absl::OkStatus();
    };
    Timed("seconds", [&] { return run.client.StreamBuffer(kImage, count); });
    Report("bytes", static_cast<double>(received));
  });
  run.ReportDevicePeak();
  ReportResidentBytesAsAnswer(run);
}

void EmptyCall(const Run& run) {
  const uint32_t calls = run.workload.Read("calls").at(0);
  run.Repeat([&](int /*pass*/) {
    ReportAnswer(0, Digest().AddCount(TimeCalls("seconds", calls, [&] { return run.client.GetInfo().ok(); })));
    const auto check_health = [&] { return run.client.CheckHealth().ok(); };
    ReportAnswer(0, Digest().AddCount(TimeCalls("health_check_seconds", calls, check_health)));
  });
}

}  // namespace knaster::bench
