#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"

namespace knaster::bench {

// In an answer, the depth of a node that the search does not reach.
inline constexpr uint32_t kUnreached = UINT32_MAX;

// The form in which answers are compared: the CRC-32 of their little-endian bytes, which every peer's language has.
class Digest {
 public:
  Digest& Add(std::string_view bytes) {
    // zlib takes a null pointer as a request to start again.
    if (!bytes.empty()) crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    return *this;
  }

  template <typename T>
  Digest& Add(const std::vector<T>& column) {
    return Add(std::string_view(reinterpret_cast<const char*>(column.data()), column.size() * sizeof(T)));
  }

  Digest& AddCount(uint64_t count) { return Add(std::vector{count}); }

  std::string Hex() const { return absl::StrFormat("%08x", crc_); }

 private:
  uLong crc_ = 0;
};

}  // namespace knaster::bench
