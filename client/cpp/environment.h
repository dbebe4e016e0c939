#pragma once

#include <cstdlib>
#include <string>

namespace knaster::client {

// Empty when it is not set.
inline std::string FromVariable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library never sets one.
  return value == nullptr ? "" : value;
}

}  // namespace knaster::client
