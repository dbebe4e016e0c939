// Runs a kernel test on the back end that KNASTER_TEST_BACKEND names (cpu when unset), under several settings. The
// small blocks and waves make small inputs take the paths that only large ones take by default.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "kernels/device/device.h"

namespace knaster::testing {

struct Setting {
  std::string name;
  BackendOptions options;
};

inline void PrintTo(const Setting& setting, std::ostream* out) { *out << setting.name; }

BackendKind WantedBackend();
std::vector<Setting> Settings();
absl::StatusOr<std::unique_ptr<Backend>> NewWantedBackend(const BackendOptions& options);

// The size for the CPU, or a smaller one for CUDA, which is usually simulated.
inline uint32_t Scaled(uint32_t on_cpu, uint32_t on_cuda) {
  return WantedBackend() == BackendKind::kCpu ? on_cpu : on_cuda;
}

template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  CHECK_OK(result.status());
  return *std::move(result);
}

// Holds all of the budget but `spare` bytes.
inline Reservation LeaveOnly(MemoryBudget& budget, uint64_t spare) {
  Reservation rest(budget);
  CHECK_OK(rest.Add(budget.limit() - budget.used() - spare));
  return rest;
}

class KernelTest : public ::testing::TestWithParam<Setting> {
 protected:
  void SetUp() override;
  void TearDown() override;

  template <typename T>
  Buffer<T> Up(const std::vector<T>& items) {
    return device_->Upload<T>(items);
  }

  template <size_t kWidth>
  Buffer<uint32_t> Flatten(const std::vector<std::array<uint32_t, kWidth>>& tuples) {
    return Up(tuples).template As<uint32_t>();
  }

  template <typename T>
  std::vector<T> Down(const Buffer<T>& buffer) {
    return device_->Download(buffer);
  }

  // A device that is cancelled at its poll number `poll`, counting from 0. Every allocation and wave polls.
  std::unique_ptr<AnyDevice> DeviceThatStopsAt(uint64_t poll);

  uint32_t Below(uint64_t bound) { return random_() % bound; }

  std::unique_ptr<Backend> backend_;
  std::unique_ptr<AnyDevice> device_;
  std::mt19937_64 random_;
};

}  // namespace knaster::testing

#define KNASTER_KERNEL_SUITE(suite)                                                      \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(::knaster::testing::Settings()), \
                           ::testing::PrintToStringParamName())

#define EXPECT_OK(status) EXPECT_EQ(status, absl::OkStatus())
#define ASSERT_OK(status) ASSERT_EQ(status, absl::OkStatus())

// Expects a failure with this code, whose message has this text.
#define EXPECT_REFUSAL(expression, expected_code, text)                         \
  do {                                                                          \
    const absl::Status refusal = (expression);                                  \
    EXPECT_EQ(refusal.code(), absl::StatusCode::expected_code) << refusal;      \
    EXPECT_NE(refusal.message().find(text), std::string_view::npos) << refusal; \
  } while (false)
