// Checks a history against a daemon that does one thing at a time.
#pragma once

#include "tests/faults/history.h"

namespace knaster::faults {

// OK when each answered call can be given a moment between its beginning and its end at which the model would answer
// the same. An unanswered change happens whole at some moment before the next crash, or never. A crash removes the
// images that are not durable, and nothing else. Otherwise it names the first call that no order explains.
absl::Status CheckAgainstSerialModel(const History& history);

}  // namespace knaster::faults
