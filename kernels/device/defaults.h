// What a back end takes for the options that are not set.
#pragma once

#include <cstdint>

namespace knaster {

struct LaunchDefaults {
  uint32_t block_size;
  uint32_t blocks_per_wave;
};

// A block takes some tens of microseconds, which pays for handing it to another thread, and a wave some tens of
// milliseconds.
inline constexpr LaunchDefaults kCpuDefaults = {.block_size = 2048, .blocks_per_wave = 1024};

// A wave is then 16M items: some milliseconds of scattered accesses.
inline constexpr LaunchDefaults kCudaDefaults = {.block_size = 256, .blocks_per_wave = 65536};

// A GPU's memory limit, of what is free there.
inline constexpr uint64_t kGpuMemoryPercent = 90;

}  // namespace knaster
