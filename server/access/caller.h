#pragma once

#include <string>

namespace knaster::server {

// Whoever was let into a workspace. They may read it.
struct Caller {
  std::string workspace;
  bool may_write = false;
  // Only such a caller learns figures that cover the whole daemon.
  bool reads_every_workspace = false;
  // What the call asks to run on, or empty.
  std::string device;
};

}  // namespace knaster::server
