// Files that are packed with gzip, bzip2, xz or zstd, and zips of one file.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/input.h"

struct archive;

namespace knaster::formats {

// The path less a last extension such as ".gz" or ".ZIP".
std::string_view WithoutCompressionSuffix(std::string_view path);

struct Unpacked {
  std::string bytes;
  // The name of a zip's file, and otherwise empty.
  std::string member;
};

// Nothing when `bytes` are not packed. Data that would unpack past the limit of docs/formats.md is RESOURCE_EXHAUSTED,
// before it is held in memory. `name` is for messages.
absl::StatusOr<std::optional<Unpacked>> Unpack(std::string_view bytes, const std::string& name,
                                               const InputOptions& options);

// Packs what is written to a file. Each method that fails returns false or null, and sets errno.
class Packer {
 public:
  // The extension of `path` chooses the compression, and must be one.
  static std::unique_ptr<Packer> Open(int descriptor, std::string_view path);

  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;
  ~Packer();

  bool Write(std::string_view bytes);
  // Leaves the descriptor open.
  bool Finish();

 private:
  Packer();

  bool Check(bool ok);

  archive* archive_;
};

}  // namespace knaster::formats
