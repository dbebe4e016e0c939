#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace knaster::server {

// Limits by workspace. That of the empty name is for each workspace that has none of its own.
struct QuotaOptions {
  std::map<std::string, uint64_t> images;
  std::map<std::string, uint64_t> bytes;
  // As MemoryArbiter takes them.
  std::map<std::string, uint64_t> scratch_shares;
};

}  // namespace knaster::server
