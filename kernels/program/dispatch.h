// Runs compiled programs in sequence, once or until a flag is zero. Reach it with On(device, ...).
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/program/executable.h"

namespace knaster::program {

using DeviceBytes = std::span<uint8_t>;

struct Step {
  const Executable* executable;
  Arguments arguments;
  // Set to zeros before each launch.
  std::vector<DeviceBytes> cleared;
};

struct Repeat {
  // Without it, only `max_passes` ends the passes.
  std::optional<DeviceBytes> until_zero;
  uint64_t max_passes = 1;
};

struct Exhaustion {
  uint32_t step;
  uint32_t instruction;
};

struct Outcome {
  uint64_t passes = 0;
  bool flag_is_zero = false;
  // Where the loop budget ran out. The buffers then hold garbage.
  std::optional<Exhaustion> exhaustion;
};

template <typename Device>
absl::StatusOr<Outcome> Dispatch(Device& device, std::span<const Step> steps, Repeat repeat);

// A column that an image leaves out because all its entries are `value`.
template <typename Device>
absl::StatusOr<Buffer<uint32_t>> ConstantColumn(Device& device, uint64_t length, uint32_t value);

}  // namespace knaster::program
