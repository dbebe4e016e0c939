#include "bench/driver/run.h"

#include "absl/strings/str_format.h"

namespace knaster::bench {

void Run::Repeat(absl::FunctionRef<void(int)> pass) const {
  const Stopwatch stopwatch;
  for (int number = 0; number < repetitions; ++number) {
    pass(number);
    if (stopwatch.Seconds() >= budget_seconds) return;
  }
}

void Run::ReportDeviceTime(const client::Statistics& statistics, std::string_view quantity) const {
  QCHECK(statistics.backend == backend) << "the call ran on the back end " << client::BackendName(statistics.backend);
  Report(quantity, statistics.run_seconds);
}

void Run::ReportDevicePeak() const {
  Report("device_peak_bytes", static_cast<double>(OrExit(client.GetInfo()).devices.at(0).memory_peak_bytes));
}

void Run::ReportImageBytes() const {
  Report("image_bytes", static_cast<double>(OrExit(client.GetImage(kImage)).size_bytes));
}

void Report(std::string_view quantity, double value) { absl::PrintF("{\"%s\": %.12g}\n", quantity, value); }

void ReportAnswer(size_t query, const Digest& answer) {
  absl::PrintF("{\"query\": %d, \"answer\": \"%s\"}\n", query, answer.Hex());
}

}  // namespace knaster::bench
