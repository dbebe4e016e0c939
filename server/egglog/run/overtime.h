// How a time limit covers checks and extractions. The limit itself stops the rules, and these get some time beyond it,
// so that a program can still print the best term so far. Neither has a partial result, so to run out is an error.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace knaster::egglog {

class Overtime {
 public:
  // Never ends.
  Overtime() = default;

  // Lasts for `allowance` from the deadline of the rules, or from now if that has passed.
  Overtime(absl::Time deadline, absl::Duration allowance);

  absl::Time end() const { return end_; }

  // Error() from the end on.
  absl::Status Check(std::string_view field = "") const;
  // RESOURCE_EXHAUSTED. The message begins with `field`, if there is one.
  absl::Status Error(std::string_view field = "") const;

  // Whether a status came from Error.
  static bool RanOut(const absl::Status& status);

 private:
  absl::Time end_ = absl::InfiniteFuture();
  absl::Duration allowance_;
};

}  // namespace knaster::egglog
