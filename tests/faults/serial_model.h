// Checks a history against a daemon that does one thing at a time.
#pragma once

#include "tests/faults/history.h"

namespace knaster::faults {

// OK when each answered call can be given a moment between its beginning and its end at which the model would answer
// the same. Otherwise it names the first call that no order explains. The time is linear in the length of the history.
//
// - An unanswered change happens whole at some moment before the next crash, or never.
// - A request id is applied once. A retry is told so, and any other request with that id is INVALID_ARGUMENT.
// - A name that is made again begins above every version that it has had.
// - A crash removes the images that are not durable, and may lose the ids of their changes. It loses nothing else.
absl::Status CheckAgainstSerialModel(const History& history);

}  // namespace knaster::faults
