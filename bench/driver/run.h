// What the driver's operations share. bench/harness/measurement.py describes the output.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/log/check.h"
#include "absl/status/statusor.h"
#include "bench/workloads/digest.h"
#include "bench/workloads/folder.h"
#include "client/cpp/client.h"

namespace knaster::bench {

// The name of the one image that an operation works on.
inline constexpr std::string_view kImage = "bench";

struct Run {
  client::Client client;
  client::Backend backend;
  Folder workload;
  int repetitions;
  double budget_seconds;
  // For further connections.
  std::string address;

  // Calls `pass` with 0, 1 and so on, until the repetitions or the budget are used up.
  void Repeat(absl::FunctionRef<void(int)> pass) const;
  // On a GPU the targets are for device time with the result left there, which takes calls of its own.
  bool measures_resident() const { return backend == client::Backend::kCuda; }
  // Reports the device time of a call, which must have run on the back end that was asked for.
  void ReportDeviceTime(const client::Statistics& statistics, std::string_view quantity = "device_seconds") const;
  void ReportDevicePeak() const;
  void ReportImageBytes() const;
};

void Report(std::string_view quantity, double value);
void ReportAnswer(size_t query, const Digest& answer);

// A failed call ends the driver.
template <typename T>
T OrExit(absl::StatusOr<T> result) {
  QCHECK_OK(result.status());
  return *std::move(result);
}

class Stopwatch {
 public:
  double Seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Reports how long the client waits for `call`, and returns its result.
template <typename Call>
auto Timed(std::string_view quantity, Call call) {
  const Stopwatch stopwatch;
  auto result = call();
  Report(quantity, stopwatch.Seconds());
  return OrExit(std::move(result));
}

}  // namespace knaster::bench
