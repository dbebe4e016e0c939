// Assertions on absl::Status and absl::StatusOr.
#pragma once

#include <string>
#include <utility>

#include "absl/log/check.h"
#include "absl/status/statusor.h"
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

MATCHER_P2(FailsWith, code, text, absl::StatusCodeToString(code) + " with \"" + text + "\"") {
  const absl::Status status = StatusOf(arg);
  *result_listener << "is " << status;
  return status.code() == code && status.message().find(text) != std::string::npos;
}

}  // namespace knaster::test
