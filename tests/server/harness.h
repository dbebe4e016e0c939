// Starts a real knasterd on a Unix socket, on the back end that KNASTER_TEST_BACKEND names (cpu when unset).
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "client/cpp/client.h"
#include "client/cpp/local_daemon.h"
#include "tests/client/checks.h"

namespace knaster::test {

using Code = absl::StatusCode;
using Ids = std::vector<uint32_t>;

inline constexpr std::array<uint32_t, 1> kZero = {0};
inline constexpr std::array<uint32_t, 1> kOne = {1};
using Names = std::vector<std::string>;
using Bytes = std::vector<uint8_t>;

bool OnCuda();

// Classes 0 and 1 are leaves, and each later class is f of the class two before it.
client::EGraph TwoChains(uint32_t depth);

// Node i leads to node i + 1.
client::Graph Chain(uint32_t edges);

class ServiceTest : public ::testing::Test {
 protected:
  void Start(client::LocalDaemonOptions options = {});
  // Fails the test unless the daemon exits cleanly.
  void TearDown() override;

  const client::Client& knaster();
  uint64_t MemoryUsed() { return Must(knaster().GetInfo()).devices.at(0).memory_used_bytes; }
  Names ImageNames();

  std::unique_ptr<client::LocalDaemon> daemon_;

 private:
  std::optional<client::Client> client_;
};

}  // namespace knaster::test
