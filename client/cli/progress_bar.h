// One line on standard error that shows how far the work is. It appears only for work that takes a while.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace knaster::cli {

class ProgressBar {
 public:
  // It stays silent unless it is `wanted` and standard error is a terminal.
  explicit ProgressBar(bool wanted);

  bool enabled() const { return enabled_; }

  // `total` is 0 when unknown.
  void Update(std::string_view label, uint64_t done, uint64_t total);
  // For work whose end is not known.
  void Show(std::string_view status);
  // Call it before printing anything else.
  void Clear();

 private:
  bool Due();

  bool enabled_;
  bool visible_ = false;
  absl::Time next_draw_;
};

// As in "1.5 MiB".
std::string HumanBytes(uint64_t bytes);

}  // namespace knaster::cli
