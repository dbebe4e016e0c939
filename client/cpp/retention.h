// How an image is kept, and where it is.
#pragma once

#include <cstdint>
#include <optional>

namespace knaster::client {

// What a change sets. What it leaves out stays as it was through an edit. A new image is durable if the daemon has a
// data directory, and never expires. A replacement is kept as a new image is, but stays pinned.
struct RetentionChange {
  std::optional<bool> durable;
  std::optional<bool> pinned;
  std::optional<uint32_t> expiry_seconds;

  bool empty() const { return !durable.has_value() && !pinned.has_value() && !expiry_seconds.has_value(); }
};

struct Retention {
  // Each change is on the daemon's disk before it is acknowledged.
  bool durable = false;
  // It is not moved off its device to make room.
  bool pinned = false;
  // It is deleted once no call has read or changed it for this long. 0 means never.
  uint32_t expiry_seconds = 0;

  operator RetentionChange() const { return {durable, pinned, expiry_seconds}; }
  bool operator==(const Retention&) const = default;
};

// In the order of v1::Residence.
enum class Residence : uint8_t { kUnknown, kDevice, kHost, kDisk };

}  // namespace knaster::client
