// Region operations, as docs/semantics.md defines them. Reach them with On(device, ...).
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "kernels/device/device.h"

namespace knaster::regions {

// A row's place must fit the permutation's u32.
inline constexpr uint64_t kMostRows = uint64_t{1} << 32;

// Columns on the device that someone else owns.
struct Rows {
  const uint32_t* pattern;
  const uint32_t* start;
  const uint32_t* end;
  uint64_t count;
};

// How many bits each field of any row needs, at most. `start` is wide enough for an end too.
struct Widths {
  uint32_t total() const { return pattern + start + length; }

  uint32_t pattern;
  uint32_t start;
  uint32_t length;
};

struct Table {
  Rows rows() const { return {pattern.data(), start.data(), end.data(), pattern.size()}; }
  uint64_t allocated_bytes() const {
    return pattern.allocated_bytes() + start.allocated_bytes() + end.allocated_bytes();
  }

  Buffer<uint32_t> pattern;
  Buffer<uint32_t> start;
  Buffer<uint32_t> end;
};

struct Sorted {
  Table table;
  Buffer<uint32_t> permutation;
};

struct Clusters {
  Buffer<uint8_t> survivor;
  Buffer<uint32_t> merged_end;
  uint64_t count = 0;
};

// INVALID_ARGUMENT names the first row of `field` whose start is past its end. The others need rows that passed this.
template <typename Device>
absl::StatusOr<Widths> Check(Device& device, Rows rows, const std::string& field);

template <typename Device>
absl::StatusOr<Sorted> Sort(Device& device, Rows rows, Widths widths, bool with_permutation);

// INVALID_ARGUMENT names the first row that is out of order by pattern and start.
template <typename Device>
absl::StatusOr<Clusters> Cluster(Device& device, Rows rows, const std::string& field);

template <typename Device>
absl::StatusOr<Table> Merge(Device& device, Rows rows, Widths widths);

}  // namespace knaster::regions
