#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/driver/run.h"

namespace knaster::bench {

// The times that calls took.
class Latencies {
 public:
  void Add(double seconds) { seconds_.push_back(seconds); }
  void Add(const Latencies& more) { seconds_.insert(seconds_.end(), more.seconds_.begin(), more.seconds_.end()); }

  // As `NAME:calls`, `NAME:p50` and `NAME:p99`, if there were any.
  void ReportAs(std::string_view name) {
    if (seconds_.empty()) return;
    Report(absl::StrCat(name, ":calls"), static_cast<double>(seconds_.size()));
    Report(absl::StrCat(name, ":p50"), Percentile(50));
    Report(absl::StrCat(name, ":p99"), Percentile(99));
  }

  double Percentile(size_t percent) {
    const auto at = seconds_.begin() + static_cast<ptrdiff_t>(seconds_.size() * percent / 100);
    std::ranges::nth_element(seconds_, at);
    return *at;
  }

 private:
  std::vector<double> seconds_;
};

}  // namespace knaster::bench
