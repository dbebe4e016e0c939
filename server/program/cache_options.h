#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/status.h"

namespace knaster::server {

struct ProgramCacheOptions {
  uint32_t most_programs = 1024;
  // One may take hundreds of MB.
  uint32_t most_compiles = 2;
  // Empty for none.
  std::string data_folder;
  // The program then stays in memory only.
  std::function<void(const absl::Status&)> on_failed_write = [](const absl::Status&) {};
};

}  // namespace knaster::server
