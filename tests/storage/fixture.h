// A daemon with a data directory, which a test may kill and start again.
#pragma once

#include <sys/resource.h>

#include <filesystem>

#include "tests/server/harness.h"

namespace knaster::test {

inline client::ChangeOptions NotDurable() { return {{.retention = {.durable = false}}}; }

// No two of its pages are alike.
Bytes Noise(uint32_t seed, size_t size);

// Changes one bit of a file.
void Flip(const std::filesystem::path& path, uint64_t place);
// The same, and surely in a later tick of the file system's clock than the file's last change.
void FlipLater(const std::filesystem::path& path, uint64_t place);

class StorageTest : public ServiceTest {
 protected:
  void TearDown() override;

  // After a kill -9 of the daemon, if there is one.
  void Restart(std::vector<std::string> flags = {});
  void Kill();
  // As a full disk does, it fails each write beyond that place.
  void LimitFiles(rlim_t bytes);

  client::StorageInfo Storage() { return Must(knaster().GetInfo()).storage; }
  // Those of one folder of the data directory, in order.
  std::vector<std::filesystem::path> Files(const char* folder = "images") const;
  // Of the current daemon.
  std::string Log() const;

  const std::filesystem::path folder_ = ::testing::TempDir() + "/storage";
  const std::filesystem::path data_ = folder_ / "data";
};

}  // namespace knaster::test
