// A daemon with a data directory, which a test may kill and start again.
#pragma once

#include <filesystem>

#include "tests/server/harness.h"

namespace knaster::test {

inline client::ChangeOptions Durable() { return {{.retention = {.durable = true}}}; }

// No two of its pages are alike.
Bytes Noise(uint32_t seed, size_t size);

class StorageTest : public ServiceTest {
 protected:
  void TearDown() override;

  // After a kill -9 of the daemon, if there is one.
  void Restart(std::vector<std::string> flags = {});
  void Kill();

  client::StorageInfo Storage() { return Must(knaster().GetInfo()).storage; }
  // Those of one folder of the data directory, in order.
  std::vector<std::filesystem::path> Files(const char* folder = "images") const;
  // Of the current daemon.
  std::string Log() const;

  const std::filesystem::path folder_ = ::testing::TempDir() + "/storage";
  const std::filesystem::path data_ = folder_ / "data";
};

}  // namespace knaster::test
