#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace knaster::server {

// Each includes those before it.
enum class Right : uint8_t { kNone, kRead, kWrite };

// Whoever was let into a workspace. They may read it.
struct Caller {
  std::string workspace;
  bool may_write = false;
  // Only such a caller learns figures that cover the whole daemon.
  bool reads_every_workspace = false;
  // What the call asks to run on, or empty.
  std::string device;
  // The caller's right to any workspace.
  std::function<Right(std::string_view workspace)> right_to = [](std::string_view) { return Right::kWrite; };
  // Tells one token from another within this process, and is 0 without tokens.
  size_t token_hash = 0;
};

}  // namespace knaster::server
