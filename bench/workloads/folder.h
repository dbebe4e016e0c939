#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bench/workloads/digest.h"

namespace knaster::bench {

// A workload on disk: one file of little-endian values a column, and the file `expected`, which has the digest of the
// right answer to each query on a line of its own. Any I/O error ends the process.
class Folder {
 public:
  explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}

  template <typename T>
  void Write(std::string_view column, const std::vector<T>& values) const {
    WriteBytes(column, std::as_bytes(std::span(values)));
  }

  template <typename T = uint32_t>
  std::vector<T> Read(std::string_view column) const {
    std::vector<T> values(SizeOf(column) / sizeof(T));
    ReadBytes(column, std::as_writable_bytes(std::span(values)));
    return values;
  }

  void WriteText(std::string_view name, std::string_view text) const;
  std::string ReadText(std::string_view name) const;

  const std::filesystem::path& path() const { return path_; }

  void WriteExpected(const std::vector<Digest>& answers) const;

 private:
  size_t SizeOf(std::string_view column) const;
  void WriteBytes(std::string_view column, std::span<const std::byte> bytes) const;
  void ReadBytes(std::string_view column, std::span<std::byte> bytes) const;

  std::filesystem::path path_;
};

}  // namespace knaster::bench
