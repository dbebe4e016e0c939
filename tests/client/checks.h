// Assertions on statuses, and on what takes a moment.
#pragma once

#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/log/check.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace knaster::test {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// The value. An error ends the test program with its message, since nothing sensible can follow.
template <typename T>
T Must(absl::StatusOr<T> result) {
  CHECK_OK(result.status());
  return *std::move(result);
}

// Polls for something that happens soon but not at once, such as a free after a reply.
inline bool Eventually(absl::FunctionRef<bool()> holds) {
  const absl::Time end = absl::Now() + absl::Minutes(1);
  while (!holds()) {
    if (absl::Now() > end) return false;
    absl::SleepFor(absl::Milliseconds(2));
  }
  return true;
}

MATCHER_P2(FailsWith, code, text, absl::StatusCodeToString(code) + " with \"" + text + "\"") {
  const absl::Status status = StatusOf(arg);
  *result_listener << "is " << status;
  return status.code() == code && status.message().find(text) != std::string::npos;
}

}  // namespace knaster::test
