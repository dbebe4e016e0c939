#pragma once

#include <cstdint>
#include <string>

namespace knaster::server {

struct ProgramCacheOptions {
  uint32_t most_programs = 1024;
  // One may take hundreds of MB.
  uint32_t most_compiles = 2;
  // Empty for none.
  std::string data_folder;
};

}  // namespace knaster::server
