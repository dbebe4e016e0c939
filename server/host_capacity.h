// How much memory the host lets this process have.
#pragma once

#include <cstdint>
#include <filesystem>

namespace knaster::server {

struct HostCapacity {
  // `root` is where /proc and /sys are.
  static HostCapacity Read(const std::filesystem::path& root = "/");

  // The machine's, or the lowest limit of the process's control group and of those above it.
  uint64_t total = UINT64_MAX;
  // What could be had now without swapping, and no more than `total`.
  uint64_t available = UINT64_MAX;
};

}  // namespace knaster::server
